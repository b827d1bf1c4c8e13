"""The worker that compiles one thing: an extension with torch's own build, or a solution's own command."""

import os
import re
import subprocess
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from unittest import mock

from torch.utils import cpp_extension

from reverify.build.messages import Compile, Compiled
from reverify.build.requests import ARTIFACT, Compilation, Extension
from reverify.sandbox.channel import Channel, Done

_COUNTED = ("cudaMalloc", "cudaMallocAsync", "cudaFree", "cudaFreeAsync")
_INCLUDING = ("-I", "-isystem")
_JOINED_FOLDER = re.compile(rf"^((?:{'|'.join(_INCLUDING)}) ?)(/.*)")


def compile_one(caller: Channel) -> None:
    """Leaves ARTIFACT in the scratch folder, or answers with the compiler's output."""
    request = caller.receive(Compile)
    output = None
    try:
        if isinstance(request.build, Compilation):
            _run_command(request.build)
        else:
            build_with_torch(_counting(request.build), request.module_name).rename(ARTIFACT)
    except (RuntimeError, OSError) as error:
        output = str(error)
    caller.ask(Compiled(errors=output), Done)


def build_with_torch(extension: Extension, name: str) -> Path:
    _write(extension.files)
    with mock.patch.object(cpp_extension, "_import_module_from_library"):
        cpp_extension.load(
            name,
            [str(Path(source).absolute()) for source in extension.sources],
            extra_cflags=_reachable(extension.cflags),
            extra_cuda_cflags=_reachable(extension.cuda_cflags),
            extra_ldflags=extension.ldflags,
            extra_include_paths=list(map(_or_absent, extension.include_paths)),
            build_directory=str(Path.cwd()),
            with_cuda=extension.with_cuda,
        )
    return Path(f"{name}.so")


def _run_command(compilation: Compilation) -> None:
    _write(compilation.files)
    done = subprocess.run(
        [compilation.program, *_reachable(compilation.arguments)],
        env=os.environ | compilation.environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=False,
    )
    if done.returncode or not Path(ARTIFACT).exists():
        raise RuntimeError(done.stdout.decode(errors="replace"))


def _reachable(flags: Sequence[str]) -> list[str]:
    """The flags, with `_or_absent` applied to each include folder."""
    return [
        _or_absent(flag)
        if before in _INCLUDING
        else _JOINED_FOLDER.sub(lambda m: m[1] + _or_absent(m[2]), flag)
        for before, flag in pairwise(["", *flags])
    ]


def _or_absent(folder: str) -> str:
    """Replaces an include folder that cannot be opened by one that does not exist.

    Solutions name folders in their author's home. A compiler skips an absent folder, but fails on a closed one.
    """
    try:
        if Path(folder).is_dir():
            os.scandir(folder).close()
    except PermissionError:
        return "/nonexistent"
    return folder


def _write(files: dict[str, str]) -> None:
    for path, text in files.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text)


def _counting(extension: Extension) -> Extension:
    """Adds the code that counts the kernel's own device allocations, if it makes any."""
    if not extension.with_cuda or not any("cudaMalloc" in text for text in extension.files.values()):
        return extension
    counter = {"counted_allocations.cpp": Path(__file__).with_name("allocations.cpp").read_text()}
    changes = {
        "files": extension.files | counter,
        "sources": [*extension.sources, *counter],
        "ldflags": [*extension.ldflags, *(f"-Wl,--wrap={function}" for function in _COUNTED)],
    }
    return extension.model_copy(update=changes)
