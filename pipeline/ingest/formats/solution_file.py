"""A solution of SOL-ExecBench or flashinfer-bench, by itself or in an object that has its claims beside it."""

from collections.abc import Iterator
from typing import Any

from pipeline.ingest.accounts.account import Account, Exactness, Reading, UnreadableError
from pipeline.ingest.accounts.code import kernel_from
from pipeline.ingest.accounts.values import as_bool, as_dicts, as_int, as_text
from pipeline.ingest.benchmarks.definitions import definition_named
from pipeline.ingest.benchmarks.evaluation import claim_of
from pipeline.ingest.benchmarks.solutions import PASSED, Result, Stated, run_columns, solution_key, stated_in
from pipeline.ingest.reading.document import Document
from schemas import Kernel, Problem, Run
from schemas.ids import content_id
from schemas.traces import ExtraColumn

_NO_DEFINITION = "its definition and workloads were not found; name the folder of problems with --problems"


def recognises(document: Document) -> bool:
    return len(document.json.values) == 1 and solution_key(document.root) is not None


def read(document: Document) -> Reading:
    stated = stated_in(document)
    assert stated
    kernel = kernel_from(stated.solution(document, document.file.parent))
    try:
        definition = definition_named(document, stated.definition)
        problem = definition and definition.problem(document)
        note = None if problem else _NO_DEFINITION
    except UnreadableError as error:
        problem, note = None, f"it is stored without its problem: {error}"
    said = document.root if solution_key(document.root) else {}
    results = list(_results(said, problem))
    columns = run_columns(results, problem)
    if (correct := as_bool(said.get("correct"))) is not None:
        agrees = bool(results) and correct == (columns["claimed_outcome"] == "correct")
        columns = columns if agrees else {"claimed_outcome": "correct" if correct else "incorrect"}
    columns |= {name: text for name in ("model", "agent", "hardware") if (text := as_text(said.get(name)))}
    account = Account(
        exactness=Exactness.NATIVE,
        run=run_of(stated.definition, stated.name, stated, kernel, problem).model_copy(update=columns),
        claims=[*claim_of("sol_score", said.get("sol_score")), *(c for r in results for c in r.claims())],
        kernels=[kernel],
        problem=problem,
    )
    return Reading.of([account], note=note)


def run_of(
    definition: str, name: str, stated: Stated | None, kernel: Kernel | None, problem: Problem | None
) -> Run:
    """The run of a solution. Its own file and its trace lines give it the same id."""
    return Run(
        run_id=content_id("solution", definition, name, kernel and kernel.kernel_id),
        harness=(problem and problem.contract) or (stated and stated.harness),
        model=stated and stated.author,
        backend=stated and stated.backend,
        problem_name=definition,
        reference_id=problem and problem.reference_id,
        final_kernel_id=kernel and kernel.kernel_id,
        extra=[ExtraColumn(name="solution", value=name)],
    )


def _results(said: dict[str, Any], problem: Problem | None) -> Iterator[Result]:
    """The claimed results. Each names its workload by its `uuid`, or by its position in the problem's file."""
    ids = dict(enumerate(workload.workload_id for workload in problem.all_workloads)) if problem else {}
    for position, entry in enumerate(as_dicts(said.get("per_workload"))):
        index = position if (stated := as_int(entry.get("index"))) is None else stated
        status = as_text(entry.get("status")) or as_text(entry.get("error"))
        yield Result(
            workload_id=as_text(entry.get("uuid")) or ids.get(index, str(index)),
            status=status or (PASSED if as_bool(entry.get("correct")) else "INCORRECT_NUMERICAL"),
            runtime=entry.get("latency_ms"),
            ref_runtime=entry.get("reference_latency_ms"),
            speed_of_light=entry.get("sol_ms"),
            baseline_runtime=entry.get("baseline_latency_ms"),
        )
