"""A run of kernelbench.com, which has two files. Each is read with the other, and with its problem's folder.

public/data/rundetail/GPU/RUN.json          the claims
public/runs/GPU/RUN_solution.py.txt         the solution
benchmarks/BENCH/problems-GPU/PROBLEM/      the problem
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from pipeline.ingest.accounts.account import Account, Exactness, Reading
from pipeline.ingest.accounts.code import kernel_of, problem_of
from pipeline.ingest.accounts.values import (
    as_bool,
    as_dict,
    as_dicts,
    as_float,
    as_int,
    as_text,
    microseconds,
)
from pipeline.ingest.benchmarks.evaluation import claim_of
from pipeline.ingest.benchmarks.kernelbench_com import files_of, problem_in
from pipeline.ingest.reading.document import Content, Document
from schemas import Claim, Harness, Problem, Run
from schemas.ids import text_id
from schemas.traces import ExtraColumn

_SOLUTION = "_solution.py.txt"
_KEYS = {"run_id", "bench", "problem", "shapes"}
_OF_A_SHAPE = {"ms": ("runtime", "ms"), "tflops": ("throughput", "TFLOP/s"), "gbps": ("bandwidth", "GB/s")}


def recognises(document: Document) -> bool:
    is_solution = document.file.name.lower().endswith(_SOLUTION)
    return document.is_text if is_solution else document.root.keys() >= _KEYS


def read(document: Document) -> Reading:
    name, detail, solution = _both_files(document)
    if detail is document and document.json.shortfall:
        return Reading.skipped(
            f"{document.json.shortfall}, so only the solution's own file tells of this run"
        )
    said = detail.root if detail and not detail.json.shortfall else {}
    problem_name, problem = _problem(document, name, said)
    entry, sidecars = files_of(solution.text) if solution else ("", [])
    kernel = kernel_of(entry, files=sidecars) if entry.strip() else None
    stats = as_dict(said.get("stats"))
    tokens = [as_int(stats.get(key)) for key in ("input_tokens", "output_tokens")]
    times_us = [microseconds(as_float(shape.get("ms"))) for shape in as_dicts(said.get("shapes"))]
    has_every_time = (
        times_us and all(times_us) and len(times_us) >= len(problem.all_workloads if problem else ())
    )
    correct, failure = as_bool(said.get("correct")), as_text(said.get("failure_reason"))
    run = Run(
        harness=Harness.KERNELBENCH_COM,
        sweep=as_text(said.get("bench")),
        model=as_text(said.get("model")),
        agent=as_text(said.get("harness")),
        problem_name=problem_name,
        hardware=(as_text(said.get("gpu")) or "").upper() or None,
        tokens_total=sum(filter(None, tokens)) or None,
        wall_s=as_float(stats.get("agent_s")),
        cost_usd=as_float(stats.get("cost_usd")),
        claimed_outcome=None if correct is None else "correct" if correct else _failed_as(failure),
        claimed_error=None if correct else failure,
        claimed_runtime_us=geometric_mean(filter(None, times_us)) if has_every_time else None,
        reference_id=problem and problem.reference_id,
        final_kernel_id=kernel and kernel.kernel_id,
        extra=[ExtraColumn(name="run_name", value=name)],
    )
    account = Account(
        # The two files' accounts share the run's id. Only the one that states the figures is their source.
        exactness=Exactness.NATIVE if detail is document else Exactness.EXPORT,
        run=run.model_copy(update={"run_id": text_id(f"kernelbench.com {name}")}),
        claims=list(_claims(said)) if detail is document else [],
        kernels=[kernel] if kernel else [],
        problem=problem,
    )
    lacks = (
        None if problem else "its problem's folder was not found; name the folder of problems with --problems"
    )
    return Reading.of([account], note=lacks)


def _both_files(document: Document) -> tuple[str, Content | None, Content | None]:
    """The run's name, its claims and its solution. The other file lies in its own place, or beside this one."""
    folder, above = document.file.parent, [*document.file.parents, *[Path("/")] * 4]
    if document.file.name.lower().endswith(_SOLUTION):
        name = document.file.name[: -len(_SOLUTION)]
        there = document.beside(above[2], "data", "rundetail", folder.name, f"{name}.json")
        return name, there or document.beside(folder, f"{name}.json"), document
    name = Path(str(document.root["run_id"])).name
    there = document.beside(above[3], "runs", folder.name, name + _SOLUTION)
    return name, document, there or document.beside(folder, name + _SOLUTION)


def _problem(document: Document, run_name: str, said: dict[str, Any]) -> tuple[str | None, Problem | None]:
    """The run's problem and its name. If no claims state it, it is the one that the run's name ends in."""
    stated = as_text(said.get("problem"))
    gpu = (as_text(said.get("gpu")) or document.file.parent.name).lower()
    for shelf in _shelves(document, gpu, as_text(said.get("bench"))):
        for name, folder in document.listing(shelf).items():
            is_named = name == stated.lower() if stated else run_name.lower().endswith(f"_{name}")
            if is_named and (posed := problem_in(partial(_text, document, folder))):
                return folder.name, problem_of(posed.source, posed=posed)
    return stated, None


def _shelves(document: Document, gpu: str, bench: str | None) -> Iterator[Path]:
    """The folders that may hold problems for this GPU."""
    given = [Path(document.options.problems)] if document.options.problems else []
    yield from given
    for root in given or document.folders_above():
        benchmarks = document.look_for(root, "benchmarks") or (root if given else None)
        for name, folder in document.listing(benchmarks).items() if benchmarks else ():
            if name == (bench or name).lower() and (shelf := document.look_for(folder, f"problems-{gpu}")):
                yield shelf


def _text(document: Document, folder: Path, name: str) -> str | None:
    content = document.beside(folder, name)
    return content.text if content else None


def _failed_as(failure: str | None) -> str:
    return {"timeout": "timeout", "check_timeout": "timeout", "incomplete_session": "error"}.get(
        failure or "", "incorrect"
    )


def _claims(said: dict[str, Any]) -> Iterator[Claim]:
    yield from claim_of("peak_fraction", said.get("peak_fraction"))
    for position, shape in enumerate(as_dicts(said.get("shapes"))):
        workload_id = str(position if as_int(shape.get("idx")) is None else as_int(shape["idx"]))
        for key, (metric, unit) in _OF_A_SHAPE.items():
            yield from claim_of(metric, shape.get(key), unit, workload_id=workload_id)
        yield from claim_of("peak_fraction", shape.get("frac"), workload_id=workload_id)
