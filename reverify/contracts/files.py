"""Putting a problem's or a solution's files in the scratch folder, and running one of them as a module."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from reverify.errors import NotVerifiedError
from reverify.runtime.blame import SUBMITTED_FILES
from reverify.runtime.models import WEIGHT_SEED, seed_all
from schemas import Problem, Reason, Solution, SourceFile

REFERENCE = "reference.py"


def lay_out(problem: Problem) -> Path:
    """Write its files where they can be imported. Returns the reference's."""
    folder = Path.home() / ".problem"  # apart from the solution's files, which may have the same names
    write([*(problem.files or ()), SourceFile(path=REFERENCE, source=problem.source)], folder)
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    return folder / REFERENCE


def enter(solution: Solution) -> Path:
    """Write its files, and make the entry's folder the one to work and import in. Returns the entry."""
    climb = max(Path(os.path.normpath(file.path)).parts.count("..") for file in solution.files)
    root = Path.home().joinpath(*["inside"] * climb)  # so that `../common.cuh` stays in the scratch folder
    write(solution.files, root)
    entry = Path(os.path.normpath(root / solution.entry))
    os.chdir(entry.parent)
    sys.path.insert(0, str(entry.parent))
    return entry


def write(files: Sequence[SourceFile], folder: Path) -> None:
    for file in files:
        path = Path(os.path.normpath(folder / file.path))
        try:
            if not path.is_relative_to(Path.home()):
                raise ValueError("its path must be relative")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(file.source)
        except (OSError, ValueError) as error:
            detail = f"The file {file.path[:200]!r} cannot be written: {error}."
            raise NotVerifiedError(Reason.UNSUPPORTED_PROBLEM, detail) from None
        SUBMITTED_FILES[str(path)] = file.path


def run(file: Path, name: str, inherited: Mapping[str, Any]) -> ModuleType:
    """`inherited` are globals that it starts with."""
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(inherited, __file__=str(file))
    seed_all(WEIGHT_SEED)
    exec(compile(file.read_text(), file, "exec", dont_inherit=True), vars(module))
    return module


def entry_point(module: object, name: str) -> Callable[..., Any]:
    if not callable(function := getattr(module, name, None)):
        raise NotVerifiedError(Reason.NO_MODEL_CLASS, f"It defines no function `{name:.80}`.")
    return function  # type: ignore[no-any-return]
