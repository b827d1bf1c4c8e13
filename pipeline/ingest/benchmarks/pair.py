"""The problem and the solution that `pipeline verify` is given. Each is a file or a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pipeline.errors import UsageError
from pipeline.ingest.accounts.account import UnreadableError
from pipeline.ingest.benchmarks import gpumode
from pipeline.ingest.benchmarks.definitions import definition_at
from pipeline.ingest.benchmarks.kernelbench_com import REFERENCE, files_of, problem_in
from pipeline.ingest.benchmarks.solutions import solution_key, stated_in
from pipeline.ingest.reading.decoding import decode
from pipeline.ingest.reading.document import Content, Document
from pipeline.ingest.reading.options import Options
from pipeline.ingest.reading.walk import Found
from reverify.contracts.definitions import DEFINITION
from schemas import Harness, Problem, Solution, SourceFile

_ENTRIES = ("solution.py", "kernel.py", "model_new.py", "submission.py", "main.py")
_SOURCES = (".py", ".cu", ".cuh", ".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".hh", ".inl", ".inc", ".ptx")
_MOST_FILES = 200


def read_problem(path: Path, harness: Harness | None = None) -> tuple[Problem, Harness | None]:
    """Reads a problem, and tells the harness that its layout shows. `harness` is the one that the user named."""
    folder = path.parent if path.name.lower() in (DEFINITION, gpumode.TASK) else path
    with _as_usage_error(path):
        document = _document(path, harness)
        if folder.is_dir() and (task := gpumode.task_in(document, folder.resolve())):
            return task.problem, Harness.GPUMODE
        defined = document.beside(folder.resolve(), DEFINITION) if folder.is_dir() else None
        if defined or (path.suffix.lower() == ".json" and _text(path)):
            definition = definition_at(document, defined or document)
            if (problem := definition.problem(document)) is None:
                raise UnreadableError("its workloads were not found")
            return problem, definition.harness
        if not path.is_dir():
            return Problem(source=_text(path)), None
        posed = problem_in(lambda name: _text(path / name) if (path / name).exists() else None)
    return (posed, Harness.KERNELBENCH_COM) if posed else (Problem(source=_text(path / REFERENCE)), None)


def read_solution(path: Path) -> Solution:
    stated = [
        file for file in path.glob("*.[jJ][sS][oO][nN]") if solution_key(Content(file).root) is not None
    ]
    if len(stated) > 1:
        raise UsageError(f"{path} holds {len(stated)} solutions. Name one, such as {min(stated).name}.")
    if stated or path.suffix.lower() == ".json":
        with _as_usage_error(file := next(iter(stated), path)):
            if not (solution := stated_in(document := _document(file))):
                raise UnreadableError("it is not a solution, which has `definition`, `spec` and `sources`")
            return solution.solution(document, document.file.parent)
    if not path.is_dir():
        return Solution.of(*files_of(_text(path)))
    found = (file.relative_to(path) for file in path.rglob("*") if file.suffix in _SOURCES and file.is_file())
    names = sorted(str(name) for name in found if not any(part.startswith(".") for part in name.parts))
    if len(names) > _MOST_FILES:
        raise UsageError(f"{path} has {len(names):,} source files. A solution may have {_MOST_FILES}.")
    scripts = [name for name in names if name.endswith(".py") and "/" not in name]
    entry = next((name for name in _ENTRIES if name in scripts), scripts[0] if len(scripts) == 1 else None)
    if entry is None:
        raise UsageError(f"{path} needs one Python file to start from, or one named {', '.join(_ENTRIES)}.")
    return Solution(
        files=tuple(SourceFile(path=name, source=_text(path / name)) for name in names), entry=entry
    )


def _document(path: Path, harness: Harness | None = None) -> Document:
    return Document(
        Found(path.resolve(), str(path)), Options(defaults={"harness": harness} if harness else {})
    )


@contextmanager
def _as_usage_error(path: Path) -> Iterator[None]:
    try:
        yield
    except UnreadableError as error:
        raise UsageError(f"Cannot read {path}: {error}.") from None


def _text(file: Path) -> str:
    try:
        text = decode(file.read_bytes())
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}.") from error
    if text is None:
        raise UsageError(f"{file} is binary data, not source code.")
    return text
