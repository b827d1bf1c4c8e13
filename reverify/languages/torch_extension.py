"""C++ and CUDA through `load_inline` and `load`, which are taken over so that they ask for a build."""

from __future__ import annotations

import ctypes
import importlib.util
import inspect
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reverify.build.client import BuildClient, failure_of
from reverify.build.requests import Built, Extension
from reverify.errors import NotVerifiedError
from reverify.languages.base import Language
from reverify.languages.sources import gather, is_own

if TYPE_CHECKING:
    from reverify.toolchain import Toolchain


class BuildError(RuntimeError):
    """What torch would have raised, so that a kernel's own `except` sees what it expects."""

    def __init__(self, name: str, built: Built) -> None:
        super().__init__(f"Error building extension '{name}': {built.output}")
        self.built = built


class CppExtension(Language):
    """C++ through torch's loader. It has no marks, since a solution can spell that call in any way."""

    name = "cpp"
    title = "C++ kernels"

    def missing(self, toolchain: Toolchain) -> str | None:
        return toolchain.missing(cuda=False)

    def install(self, builds: BuildClient) -> None:
        """Takes over torch's build step. Torch still checks the arguments and writes the sources."""
        from unittest import mock

        from torch.utils import cpp_extension

        signature = inspect.signature(cpp_extension._jit_compile)

        def jit_compile(*arguments: Any, **keywords: Any) -> object:
            call = signature.bind(*arguments, **keywords).arguments
            if (built := builds.get(_extension_of(call))) is None:
                return mock.MagicMock()
            if built.failure:
                raise BuildError(call["name"], built)
            module = _load(built, as_module=call["is_python_module"])
            builds.libraries.append(str(built.library))
            return module

        vars(cpp_extension).update(
            _jit_compile=jit_compile,
            _check_and_build_extension_h_precompiler_headers=lambda *_: None,
            remove_extension_h_precompiler_headers=lambda: None,
        )

    def diagnose(self, error: BaseException) -> NotVerifiedError | None:
        return failure_of(error.built) if isinstance(error, BuildError) else None


class CudaExtension(Language):
    """It is built through the same loader as C++."""

    name = "cuda"
    title = "CUDA kernels"
    marks = r"__global__|cuda_sources"

    def missing(self, toolchain: Toolchain) -> str | None:
        return toolchain.missing(cuda=True)


def _load(built: Built, *, as_module: bool) -> object:
    import torch

    path = str(built.library)
    if not as_module:
        ctypes.CDLL(path)  # torch would hide the linker's message
        torch.ops.load_library(path)
        return path
    spec = importlib.util.spec_from_file_location(built.module_name, path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _extension_of(call: dict[str, Any]) -> Extension:
    sources = {Path(source).name: Path(source).absolute() for source in call["sources"]}
    includes = [Path(path.strip()).absolute() for path in call["extra_include_paths"] or []]
    flags = {
        name: [flag.strip() for flag in call[f"extra_{name}"] or []]
        for name in ("cflags", "cuda_cflags", "ldflags")
    }
    for name in ("cflags", "cuda_cflags"):
        own = [flag for flag in flags[name] if flag.startswith("-I/") and is_own(Path(flag[2:]))]
        includes += [Path(flag[2:]) for flag in own]
        flags[name] = [flag for flag in flags[name] if flag not in own]
    gathered = gather(sources, list(filter(is_own, includes)))
    with_cuda = call["with_cuda"]
    return Extension(
        name=call["name"],
        files=gathered.files,
        sources=list(map(gathered.path_of, sources)),
        include_paths=list(dict.fromkeys(gathered.root if is_own(path) else str(path) for path in includes)),
        with_cuda=any(name.endswith((".cu", ".cuh")) for name in sources)
        if with_cuda is None
        else bool(with_cuda),
        arch_list=os.environ.get("TORCH_CUDA_ARCH_LIST"),
        **flags,
    )
