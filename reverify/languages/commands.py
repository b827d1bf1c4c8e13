"""Code that a solution compiles by starting nvcc or a C compiler itself, usually to load it with ctypes.

Its command is sent to the builder, and a stand-in that only prints the compiler's output is started in its place. So
the solution's own handling of pipes and exit codes works as it did.
"""

from __future__ import annotations

import inspect
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from reverify.build.client import BuildClient, failure_of
from reverify.build.requests import ARTIFACT, Built, Compilation
from reverify.errors import NotVerifiedError
from reverify.languages.base import Language
from reverify.languages.sources import gather, is_own

if TYPE_CHECKING:
    from reverify.toolchain import Toolchain

_COMPILER = re.compile(r"(?:nvcc|g?cc|[gc]\+\+|clang(?:\+\+)?)(?:-\d+)?")
_SOURCES = (".c", ".cc", ".cpp", ".cxx", ".cu")
_SHELL_SYNTAX = re.compile(r"[|&;<>$`*(\n]")
_VARIABLES = ("CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS")


class _Parsed(NamedTuple):
    compilation: Compilation
    output: Path
    names: dict[str, str]
    """The sources' own names, by those that the builder sees."""


class OwnCommands(Language):
    name = "native"
    title = "kernels that start a compiler"
    marks = r"subprocess|os\.system|from os import"

    def __init__(self) -> None:
        self._failed: Built | None = None
        """The last build, if it failed. The solution reports that with an exception of its own choosing."""

    def missing(self, toolchain: Toolchain) -> str | None:
        return None if toolchain.cxx else "No C compiler was found. Install gcc."

    def install(self, builds: BuildClient) -> None:
        start, system, given = subprocess.Popen.__init__, os.system, dict(os.environ)
        signature = inspect.signature(start)

        def stand_in(words: Sequence[str], cwd: Path, environment: Mapping[str, str]) -> list[str] | None:
            changed = {
                name: environment[name]
                for name in _VARIABLES
                if environment.get(name, "") not in ("", given.get(name))
            }
            parsed = _parse(words, cwd, changed) if _is_called_by_the_solution() else None
            return self._build(parsed, builds) if parsed else None

        def popen(process: Any, *arguments: Any, **keywords: Any) -> None:
            process._child_created = False  # `__del__` reads it, and a build may raise first
            call = signature.bind(process, *arguments, **keywords)
            named, command = call.arguments, call.arguments["args"]
            cwd = Path(os.fsdecode(named.get("cwd") or ".")).absolute()
            if replacement := stand_in(_words(command), cwd, named.get("env") or os.environ):
                named.update(args=replacement, shell=False, executable=None)
            start(*call.args, **call.kwargs)
            process.args = command

        def run_in_shell(command: str) -> int:
            replacement = stand_in(_words(command), Path.cwd(), os.environ)
            return system(shlex.join(replacement) if replacement else command)

        subprocess.Popen.__init__ = popen  # type: ignore[assignment]
        vars(os).update(system=run_in_shell)

    def diagnose(self, error: BaseException) -> NotVerifiedError | None:
        telling = isinstance(error, subprocess.SubprocessError | RuntimeError | OSError | AssertionError)
        return failure_of(self._failed) if self._failed and telling else None

    def _build(self, parsed: _Parsed, builds: BuildClient) -> list[str]:
        built = builds.get(parsed.compilation) or Built()
        if built.library:
            shutil.copyfile(built.library, parsed.output)
            parsed.output.chmod(0o755)
        output = built.output
        for stand_in, name in parsed.names.items():
            output = output.replace(stand_in, name)
        self._failed = built.model_copy(update={"output": output}) if built.failure else None
        with tempfile.NamedTemporaryFile("w", delete=False) as printed:
            printed.write(output)
        return ["/bin/sh", "-c", f'cat "$0" >&2; exit {int(bool(built.failure))}', printed.name]


def _is_called_by_the_solution() -> bool:
    """Whether the solution itself starts the command.

    Triton and torch start compilers too, but cache their own results.
    """
    frame = inspect.currentframe()
    while frame and frame.f_code.co_filename in (__file__, subprocess.__file__):
        frame = frame.f_back
    return frame is not None and Path(frame.f_code.co_filename).is_relative_to(Path.home())


def _words(command: Any) -> list[str]:
    """The words of the command line, or none if it needs a shell."""
    if not isinstance(command, str | bytes | os.PathLike):
        return list(map(os.fsdecode, command))
    line = os.fsdecode(command).replace("2>&1", "")
    try:
        return [] if _SHELL_SYNTAX.search(line) else shlex.split(line)
    except ValueError:
        return []


def _parse(words: Sequence[str], cwd: Path, environment: dict[str, str]) -> _Parsed | None:
    """The compilation that the command asks for.

    None for any other command, and for one that links the objects of an earlier step. Those run as they are.
    """
    if not words or not _COMPILER.fullmatch(Path(words[0]).name):
        return None
    arguments = [
        part for word in words[1:] for part in ((word[:2], word[2:]) if word[:2] == "-I" else (word,)) if part
    ]
    output, sources, folders = None, dict[str, Path](), list[Path]()
    places: dict[int, str] = {}
    for index, (flag, word) in enumerate(zip(["", *arguments], arguments, strict=False)):
        path = Path(os.path.normpath(cwd / word))
        if flag in ("-o", "--output-file"):
            output, arguments[index] = path, ARTIFACT
        elif word.startswith("-") or not (is_own(path) and os.path.exists(path)):  # noqa: PTH110 - any word will do
            continue
        elif flag == "-I":
            folders.append(path)
            places[index] = "."
        elif path.suffix in _SOURCES:
            # Temporary files have new names in every process, which would defeat the cache.
            places[index] = f"source_{len(sources)}{path.suffix}"
            sources[places[index]] = path
        else:
            return None
    if output is None or not sources:
        return None
    gathered = gather(sources, folders)
    name = Path(words[0]).name
    compilation = Compilation(
        program=words[0] if Path(words[0]).is_absolute() and Path(words[0]).is_file() else name,
        arguments=[gathered.path_of(places[i]) if i in places else word for i, word in enumerate(arguments)],
        files=gathered.files,
        environment=environment,
        with_cuda=name == "nvcc",
    )
    names = {gathered.path_of(stand_in): path.name for stand_in, path in sources.items()}
    return _Parsed(compilation, output, names)
