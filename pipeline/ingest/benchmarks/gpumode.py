"""GPU MODE's task folders and result keys, as gpu-mode/reference-kernels has them at f83cb92."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from statistics import geometric_mean
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from pipeline.ingest.accounts.account import UnreadableError
from pipeline.ingest.accounts.code import problem_of
from pipeline.ingest.accounts.values import as_dicts, as_float, as_int, as_text, measured
from pipeline.ingest.benchmarks.evaluation import claim_of
from pipeline.ingest.benchmarks.records import located, validated, yaml_in
from pipeline.ingest.reading.document import Document
from reverify.contracts.definitions import Foreign
from schemas import Claim, Harness, Problem, SourceFile, Workload

TASK = "task.yml"
SUBMISSION = re.compile(
    r"^(?:def custom_kernel\(|custom_kernel *=|from \S+ import .*\bcustom_kernel$)", re.MULTILINE
)

_HEADER = re.compile(r"^(?:#|//)!POPCORN +(leaderboard|gpus?) +(\S+)", re.MULTILINE | re.IGNORECASE)
_RESULT = re.compile(r"(test|benchmark)\.(\d+)\.(\w+)")
_TIMES = {"mean": "runtime", "std": "runtime_std", "best": "runtime_min", "worst": "runtime_max"}
_REFERENCE = "reference.py"
_MOST_FOLDERS_UP, _MOST_CASES = 3, 1000

_Cases = Annotated[list[dict[str, bool | int | float | str | list[int]]], Field(max_length=_MOST_CASES)]


class _File(Foreign):
    name: Annotated[str, Field(pattern=r"^[\w+-][\w.+-]*$")]
    source: str


class _Task(Foreign):
    files: list[_File]
    config: dict[str, Any] = {}
    tests: _Cases = []
    benchmarks: _Cases = []


class Task(NamedTuple):
    name: str
    problem: Problem


def task_in(document: Document, folder: Path) -> Task | None:
    """The task in this folder, or None if it is not a task's folder."""
    if (content := document.beside(folder, TASK)) is None:
        return None
    where = "" if content.file == document.file else str(content.file)
    stated = validated(_Task, yaml_in(content.text, where or "it", typed=True), where)
    needed = (
        one for one in stated.files if one.source != "@SUBMISSION@" and one.name != stated.config.get("main")
    )
    texts = {one.name: _text_of(document, folder, one, where) for one in needed}
    cases = {"test": stated.tests, "benchmark": stated.benchmarks}
    workloads = tuple(
        Workload.of(f"{kind}.{number}", axes).model_copy(update={"is_timed": kind == "benchmark"})
        for kind, listed in cases.items()
        for number, axes in enumerate(listed)
    )
    files = tuple(SourceFile(path=name, source=text) for name, text in texts.items() if name != _REFERENCE)
    posed = Problem(source="", contract=Harness.GPUMODE, files=files, workloads=workloads)
    if not (workloads and (problem := problem_of(texts.get(_REFERENCE, ""), posed=posed))):
        lacking = (
            f"files: there is no {_REFERENCE}" if workloads else "tests: there are none, and no benchmarks"
        )
        raise UnreadableError(located(where, lacking))
    names = (name for name, place in _competitions(document, folder.parent.parent) if place == folder)
    return Task(next(names, folder.name), problem)


def task_for(document: Document, name: str | None) -> Task | None:
    """The task whose folder the document lies in, the one that the user gave, or the user's task of that name."""
    given = [Path(document.options.problems)] if document.options.problems else []
    for folder in [*given, *document.folders_above()[:_MOST_FOLDERS_UP]]:
        if task := task_in(document, folder):
            return task
    if not (given and name):
        return None
    root = document.look_for(given[0], "problems") or given[0]
    listed = [place for other, place in _competitions(document, root) if other.lower() == name.lower()]
    shelves = [root, *(path for path in document.listing(root).values() if path.is_dir())]
    named = [place for shelf in shelves if (place := document.look_for(shelf, Path(name).name))]
    return task_in(document, found[0]) if len(found := listed[:1] or named) == 1 else None


def header_of(source: str) -> dict[str, str]:
    """The `leaderboard` and the `gpu` that a submission names for itself."""
    return {key.lower().removesuffix("s"): value for key, value in _HEADER.findall(source)}


def result_claims(result: Mapping[str, object]) -> Iterator[Claim]:
    for key, value in result.items():
        if (match := _RESULT.fullmatch(key)) and value is not None:
            workload_id = f"{match[1]}.{match[2]}"
            if match[3] == "status":
                yield Claim(metric="status", printed=str(value), workload_id=workload_id)
            elif match[3] in _TIMES:
                yield from claim_of(_TIMES[match[3]], value, "ns", workload_id=workload_id)


def result_columns(result: Mapping[str, object]) -> dict[str, Any]:
    """The time is the geometric mean over the benchmarks, as ours is, whatever the task is ranked by."""
    if (check := as_text(result.get("check"))) is None:
        return {}
    if check.lower() != "pass":
        errors = (f"{key}: {value}" for key, value in result.items() if key.endswith(".error") and value)
        return {"claimed_outcome": "incorrect", "claimed_error": next(errors, None)}
    count = min(as_int(result.get("benchmark-count")) or 0, _MOST_CASES)
    means_ns = [measured(as_float(result.get(f"benchmark.{number}.mean"))) for number in range(count)]
    runtime_us = geometric_mean(filter(None, means_ns)) / 1000 if means_ns and all(means_ns) else None
    return {"claimed_outcome": "correct", "claimed_runtime_us": runtime_us}


def _text_of(document: Document, folder: Path, file: _File, where: str) -> str:
    """The text of a task's file. Tasks share files with their competition, and with the competitions beside it."""
    path = (folder / file.source).resolve()
    is_inside = path.is_relative_to(folder.resolve().parent.parent) and not Path(file.source).is_absolute()
    if document.found.root and not path.is_relative_to(document.found.root.resolve()):
        is_inside = is_inside and not folder.is_relative_to(document.found.root)
    if not (is_inside and path.suffix.lower() in (".py", ".h", ".cuh", ".cu")):
        why = "leaves the folder of problems, or is no source file"
    elif document.look_for(path.parent, path.name):
        return content.text if (content := document.beside(path.parent, path.name)) else ""
    else:
        why = "was not found"
    raise UnreadableError(located(where, f"files: {file.source!r:.100} {why}"))


def _competitions(document: Document, root: Path) -> Iterator[tuple[str, Path]]:
    """Each leaderboard's name and its task's folder, from the files that list the competitions."""
    for name, path in document.glance(root).items():
        if name.endswith(".yaml") and (content := document.once(path)) and "directory:" in content.text:
            with suppress(UnreadableError):
                for entry in as_dicts(yaml_in(content.text, name).get("problems")):
                    place = Path(as_text(entry.get("directory")) or "..")
                    if as_text(entry.get("name")) and not place.is_absolute() and ".." not in place.parts:
                        yield entry["name"], root / place
