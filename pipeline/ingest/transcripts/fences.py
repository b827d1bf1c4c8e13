"""Telling kernels and references among other code, and finding them in Markdown."""

import re
import textwrap
from collections.abc import Iterator
from itertools import product

from pipeline.syntax import parsed
from reverify.contracts.terms import SOLUTION_CLASS

_FENCE = re.compile(r"^[ \t]*+(`{3,}+|~{3,}+)([^\n`]*+)$", re.MULTILINE)
_MODEL = re.compile(r"^[ \t]*class Model\b", re.MULTILINE)
_SOLUTION = re.compile(rf"^[ \t]*(?:class {SOLUTION_CLASS}\b|{SOLUTION_CLASS}\s*=)", re.MULTILINE)
_CUSTOM_KERNEL = re.compile(r"^(?:def custom_kernel\(|custom_kernel *=)", re.MULTILINE)
_OWN_CODE = ("load_inline", "cpp_extension", "@triton.", "__global__", "@cute.", "tilelang")
# A line at the margin that starts no statement, or an indented sentence that ends in a colon.
_PROSE = re.compile(
    r"(?!(?:import|from|class|def|if|else|elif|for|with|try|except|assert)\b"
    r"|[\w., ]+?(?::.*)?=|[\w.]+\(|[\s#@)\]}\"']|$)"
    r"|\s+[A-Z]\w*(?: \w+){3,}: *$"
)
_MOST_TRIES = 4


def is_kernel(code: str) -> bool:
    """Whether it is the entry of a solution: to a KernelBench problem, or to a GPU MODE task."""
    return bool(
        (SOLUTION_CLASS in code and _SOLUTION.search(code))
        or ("custom_kernel" in code and _CUSTOM_KERNEL.search(code))
        or ("class Model" in code and _MODEL.search(code) and has_device_code(code))
    )


def has_device_code(code: str) -> bool:
    return any(mark in code for mark in _OWN_CODE)


def kernel_in(markdown: str) -> str | None:
    """The last fenced kernel, since drafts come first."""
    if "```" not in markdown and "~~~" not in markdown:
        return None
    return next(filter(is_kernel, reversed(_blocks(markdown))), None)


def code_in(completion: str) -> str | None:
    """What a model answered with, after its thinking: its last kernel, else its last block, else bare code."""
    answer = completion.rpartition("</think>")[2]
    if is_kernel(answer) and parsed(answer):  # any fence in it is inside a string
        return answer
    return (
        kernel_in(answer) or next(reversed(_blocks(answer)), None) or (answer if "def " in answer else None)
    )


def reference_in(prompt: str) -> str | None:
    """The last reference, since a prompt's examples come first. It need not be fenced."""
    if "def get_inputs" not in prompt:
        return None
    last_fence = max((closing.end() for _, closing in _fences(prompt)), default=0)
    fenced = (block for block in reversed(_blocks(prompt)) if is_reference(block))
    return _unfenced_reference(prompt[last_fence:]) or next(map(_without_leading_indent, fenced), None)


def is_reference(code: str) -> bool:
    return bool(_MODEL.search(code)) and "def get_inputs" in code and not is_kernel(code)


def _without_leading_indent(code: str) -> str:
    """A template that is itself indented passes that on to the first line of the code that it quotes."""
    return code if parsed(code) or not parsed(code.lstrip()) else code.lstrip()


def _unfenced_reference(text: str) -> str | None:
    """From the last `class Model`, as far up and down as the lines are Python."""
    lines = text.split("\n")
    classes = [number for number, line in enumerate(lines) if re.match(r"class Model\b", line)]
    if not classes:
        return None
    prose = [number for number, line in enumerate(lines) if _PROSE.match(line)]
    starts = [number + 1 for number in (-1, *prose) if number < classes[-1]][-_MOST_TRIES:]
    ends = [number for number in (*prose, len(lines)) if number > classes[-1]][:_MOST_TRIES]
    # What looks like prose can be a line of a docstring, so the next such lines are tried too.
    for start, end in sorted(product(starts, ends), key=lambda span: span[1] - span[0]):
        code = "\n".join(lines[start:end]).strip() + "\n"
        if is_reference(code) and "import " in code and parsed(code):
            return code
    return None


def _fences(markdown: str) -> Iterator[tuple[re.Match[str], re.Match[str]]]:
    """Each opening fence with the bare one of at least its length that closes it. One that none closes is text."""
    fences = list(_FENCE.finditer(markdown))
    longest_to_come, closable = {"`": 0, "~": 0}, set()
    for fence in reversed(fences):
        mark, length = fence[1][0], len(fence[1])
        if longest_to_come[mark] >= length:
            closable.add(fence.start())
        if not fence[2].strip():
            longest_to_come[mark] = max(longest_to_come[mark], length)
    opening = None
    for fence in fences:
        if opening is None:
            opening = fence if fence.start() in closable else None
        elif fence[1].startswith(opening[1]) and not fence[2].strip():
            yield opening, fence
            opening = None


def _blocks(markdown: str) -> list[str]:
    blocks = (markdown[opening.end() + 1 : closing.start()] for opening, closing in _fences(markdown))
    return [textwrap.dedent(block) if block.startswith((" ", "\t")) else block for block in blocks]
