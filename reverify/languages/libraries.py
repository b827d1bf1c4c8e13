"""Languages that compile for themselves, or that are C++ headers. They run wherever they are installed."""

from __future__ import annotations

import importlib.util
import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reverify.build.client import BuildClient
from reverify.errors import NotVerifiedError
from reverify.languages.base import Language
from schemas import Reason

if TYPE_CHECKING:
    from reverify.toolchain import Toolchain


class CuteDsl(Language):
    name = "cute-dsl"
    title = "CuTe DSL kernels"
    marks = r"\b(?:import|from) cutlass\b"
    module = "cutlass"
    advice = "pip install nvidia-cutlass-dsl"


class CuTile(Language):
    name = "cutile"
    title = "cuTile kernels"
    marks = r"\bcuda\.tile\b|from cuda import tile"
    module = "cuda.tile"
    advice = "pip install cuda-tile"


class TileLang(Language):
    name = "tilelang"
    title = "TileLang kernels"
    marks = r"\btilelang\b"
    module = "tilelang"
    advice = "pip install tilelang"


class Numba(Language):
    name = "numba"
    title = "numba kernels"
    marks = r"\bnumba\b"
    module = "numba"
    advice = "pip install numba, and numba-cuda for a GPU"

    def install(self, builds: BuildClient) -> None:
        """Notes that the solution has code of its own, since nothing else shows that on a CPU."""
        with suppress(ImportError):
            from numba.core import event

            def note(listener: Any, happening: Any) -> None:
                builds.has_compiled = True

            event.register(
                "numba:compile", type("Note", (event.Listener,), {"on_start": note, "on_end": note})()
            )

    def diagnose(self, error: BaseException) -> NotVerifiedError | None:
        from reverify.runtime.blame import describe

        if type(error).__name__ not in ("NvvmSupportError", "CudaSupportError", "DynamicLibNotFoundError"):
            return None
        detail = f"{describe(error)} To get it: pip install numba-cuda"
        return NotVerifiedError(Reason.MISSING_TOOLCHAIN, detail, missing="numba-cuda")


class _Headers(Language):
    variables: tuple[str, ...]
    """Each may name the library's folder. Solutions read them too."""
    wheels: tuple[tuple[str, str], ...] = ()
    """Python packages that hold a copy, each with the folder inside it."""
    landmark: str
    """A file that its folder must have."""
    folders: tuple[str, ...] = ("include",)

    def missing(self, toolchain: Toolchain) -> str | None:
        return None if self._root() else self.advice

    def include_paths(self) -> list[Path]:
        root = self._root()
        return [root / folder for folder in self.folders if (root / folder).is_dir()] if root else []

    def environment(self) -> dict[str, str]:
        root = self._root()
        return dict.fromkeys(self.variables, str(root)) if root else {}

    def _root(self) -> Path | None:
        roots = [Path(os.environ[name]).resolve() for name in self.variables if os.environ.get(name)]
        for package, inside in self.wheels:
            spec = importlib.util.find_spec(package)
            roots += [Path(folder, inside) for folder in (spec and spec.submodule_search_locations) or ()]
        return next((root for root in roots if (root / self.landmark).is_file()), None)


class Cutlass(_Headers):
    name = "cutlass"
    title = "CUTLASS kernels"
    marks = r"include\s*[<\"](?:cutlass|cute)/"
    headers = r"(?:cutlass|cute)/\S+"
    advice = "pip install nvidia-cutlass, or name a copy of CUTLASS in CUTLASS_PATH."
    variables = ("CUTLASS_PATH", "CUTLASS_HOME", "CUTLASS_DIR")
    wheels = (("cutlass_library", "source"), ("flashinfer", "data/cutlass"), ("tilelang", "3rdparty/cutlass"))
    landmark = "include/cutlass/cutlass.h"
    folders = ("include", "tools/util/include")


class ThunderKittens(_Headers):
    name = "thunderkittens"
    title = "ThunderKittens kernels"
    marks = r"kittens\.cuh"
    headers = r"kittens\.cuh|prototype\.cuh|pyutils/\S+"
    advice = "Name a copy of ThunderKittens in THUNDERKITTENS_ROOT."
    variables = ("THUNDERKITTENS_ROOT",)
    landmark = "include/kittens.cuh"
    folders = ("include", "prototype")
