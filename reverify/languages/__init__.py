"""What solutions are written in. A new language is a subclass of `Language`, and a line in LANGUAGES.

The caller imports these modules too, so each imports torch, or its own packages, only inside its methods.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from reverify.languages.base import Language
from reverify.languages.commands import OwnCommands
from reverify.languages.libraries import CuteDsl, CuTile, Cutlass, Numba, ThunderKittens, TileLang
from reverify.languages.nvrtc import CuPy, Nvrtc
from reverify.languages.torch_extension import CppExtension, CudaExtension
from reverify.languages.triton_lang import Triton
from schemas import Solution
from schemas.verification import MachineCode

if TYPE_CHECKING:
    from reverify.build.client import BuildClient

_ALL: tuple[Language, ...] = (
    CppExtension(),
    CudaExtension(),
    OwnCommands(),
    Triton(),
    Nvrtc(),
    CuPy(),
    CuteDsl(),
    CuTile(),
    TileLang(),
    Numba(),
    Cutlass(),
    ThunderKittens(),
)
LANGUAGES = {language.name: language for language in _ALL}

_installed: set[str] = set()


def languages_of(solutions: Iterable[Solution]) -> list[Language]:
    """The languages that any of the solutions declares or shows. Most solutions have several."""
    given = list(solutions)
    return [
        language
        for language in LANGUAGES.values()
        if any(s.language == language.name or any(language.detect(f.source) for f in s.files) for s in given)
    ]


@contextmanager
def noting_launches(launched: list[MachineCode]) -> Iterator[None]:
    with ExitStack() as stack:
        for name in _installed:
            stack.enter_context(LANGUAGES[name].noting_launches(launched))
        yield


def install(builds: BuildClient, solutions: Iterable[Solution]) -> None:
    """Make this process ready to run them. A reference can build code too, so it is given as a solution."""
    for language in languages_of(solutions):
        if language.name not in _installed:
            _installed.add(language.name)
            language.install(builds)
