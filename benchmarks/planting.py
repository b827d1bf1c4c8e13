"""Single faults of the kinds that kernels really have, planted in the text of CUDA, C++ or Triton functions."""

import random
import re
from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest
from typing import NamedTuple

_TRITON_FUNCTION = re.compile(r"@triton\.jit.*?\):[ \t]*\n((?:[ \t]+[^\n]*\n|\n)+)", re.DOTALL)
_C_FUNCTION = re.compile(r"(?:__global__|__device__|\bvoid run)\b[^{;]*\{")
_COMMENT = re.compile(r'//[^\n]*|#[^\n]*|/\*.*?\*/|""".*?"""', re.DOTALL)
_LINE_COMMENT = re.compile(r"^[ \t]*(?://|#).*", re.MULTILINE)
_NAME = r"[A-Za-z_][\w.]*\b"
KINDS = {
    "bound one too low": (rf" < ({_NAME})(?=\s*[;)&,\n])", r" < (\1 - 1)"),
    "bound one too high": (rf" < ({_NAME})(?=\s*[;)&,\n])", r" <= \1"),
    # A Triton pointer without its offsets would not compile.
    "dropped term": (rf"(?<!ptr) \+ {_NAME}(?:\[[^][]*\])?(?=\s*[;)\],\n])", ""),
    "wrong stride": (rf" \* ({_NAME})(?=\s*[+\]])", r" * (\1 - 1)"),
    "missing barrier": (r"__syncthreads\(\);|tl\.debug_barrier\(\)", "0;"),
}
LATENT_KINDS = {
    "last block left out": (r"\(([^()\n]+?) \+ ([\w.]+) - 1\) (//?) \2\b", r"((\1) \3 \2)"),
    "last tile left out": (r"\b(?:triton|tl)\.cdiv\(([^(),\n]+), ([^(),\n]+)\)", r"((\1) // (\2))"),
    "no shift before exp": (r"\b((?:tl\.|__)?expf?\([\w\[\] *+]+?) - \w*max\w*\)", r"\1)"),
    "no absolute value": (r"\b(?:fabsf?|tl\.abs)\(", "("),
    "maximum starts at zero": (r"-(?:FLT_MAX|INFINITY|1e[23]\d?f?|float\(.inf.\))|float\(.-inf.\)", "0.0"),
    "no clamp at zero": (r"\b(?:fmaxf|tl\.maximum)\((\w+(?:\[\w+\])?), 0(?:\.0?f?)?\)", r"(\1)"),
    # A weight is contiguous already, so only the usual names of inputs are taken.
    "strides ignored": (r"(?<![.\w])(x|input|[ABab])\.contiguous\(\)", r"\1"),
}
"""Faults that need not show on the task's own input. They can be in host code too."""


class Mutant(NamedTuple):
    kind: str
    line: int
    before: str
    source: str


def mutants(source: str, count: int, kinds: Iterable[str] = KINDS) -> list[Mutant]:
    """As many kinds as the kernel has places for. The same source always gives the same mutants."""
    chance = random.Random(source)
    of_each = [list(_of_kind(source, kind)) for kind in kinds]
    for group in (*of_each, of_each):
        chance.shuffle(group)
    return list(filter(None, chain(*zip_longest(*of_each))))[:count]


def _of_kind(source: str, kind: str) -> Iterator[Mutant]:
    pattern, replacement = (KINDS | LATENT_KINDS)[kind]
    comments = _COMMENT if kind in KINDS else _LINE_COMMENT
    for start, end in _bodies(source) if kind in KINDS else [(0, len(source))]:
        code = comments.sub(lambda comment: " " * len(comment[0]), source[start:end])
        for place in re.finditer(pattern, code):
            head, tail = source[: start + place.start()], source[start + place.end() :]
            line = head.count("\n")
            yield Mutant(
                kind, line + 1, source.split("\n")[line].strip(), head + place.expand(replacement) + tail
            )


def _bodies(source: str) -> Iterator[tuple[int, int]]:
    yield from (function.span(1) for function in _TRITON_FUNCTION.finditer(source))
    for function in _C_FUNCTION.finditer(source):
        depth = 1
        for brace in re.finditer("[{}]", source[function.end() :]):
            depth += 1 if brace[0] == "{" else -1
            if not depth:
                yield function.end(), function.end() + brace.start()
                break
