"""Noticing that a problem tree is of another version than the one that a run was made with.

KernelBench has kept its problems' numbers while it changed most of their sizes, and what seven of them compute.
"""

import ast
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from pipeline.ingest.accounts.code import squashed

_SIZE = re.compile(r"^([A-Za-z_]\w*) *= *([\d ()*+,-]{1,60}?) *(?:#.*)?$", re.MULTILINE)
_FEWEST_KERNELS = 3


class Versions(NamedTuple):
    name: str
    in_tree: str
    in_prompt: str | None
    kernel: str | None


def version_warning(problems: Sequence[Versions]) -> str | None:
    """A warning if the versions differ.

    A prompt shows the version for certain. Kernels often repeat their problem's sizes, but a few change them.
    """
    prompts, kernels = {}, {}
    for problem in problems:
        if problem.in_prompt:
            prompts[problem.name] = squashed(problem.in_prompt) != squashed(problem.in_tree)
        elif problem.kernel:
            ours, theirs = _sizes(problem.in_tree), _sizes(problem.kernel)
            if shared := ours.keys() & theirs.keys():
                kernels[problem.name] = any(ours[name] != theirs[name] for name in shared)
    opening = "the problem tree seems to be of another version than this run"
    if differing := [name for name, differs in prompts.items() if differs]:
        return (
            f"{opening}: {len(differing)} of {len(prompts)} prompts hold another reference, such as "
            f"{differing[0]}; the prompts' references are used"
        )
    differing = [name for name, differs in kernels.items() if differs]
    if len(differing) >= min(_FEWEST_KERNELS, len(problems)) and len(differing) > len(kernels) / 2:
        return (
            f"{opening}: {len(differing)} of the {len(kernels)} kernels that repeat their problem's sizes have "
            f"others, such as {differing[0]}; give the run's own version with --problems"
        )
    return None


def _sizes(source: str) -> dict[str, str]:
    sizes = {}
    for name, text in _SIZE.findall(source):
        with suppress(SyntaxError):
            sizes[name] = ast.unparse(ast.parse(text))
    return sizes
