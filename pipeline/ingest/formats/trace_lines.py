"""The traces of SOL-ExecBench and flashinfer-bench: a line for each evaluation of a solution on a workload.

The lines of one solution on one GPU are a run.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pipeline.ingest.accounts.account import Account, Exactness, Reading, UnreadableError
from pipeline.ingest.accounts.code import kernel_from
from pipeline.ingest.accounts.values import as_dict, as_dicts, as_int, as_text, as_time
from pipeline.ingest.benchmarks.definitions import Definition, WorkloadLine, definition_named, root_of
from pipeline.ingest.benchmarks.records import validated
from pipeline.ingest.benchmarks.solutions import Result, Stated, run_columns, stated_in
from pipeline.ingest.formats.solution_file import run_of
from pipeline.ingest.reading.document import Document
from reverify.contracts.definitions import Foreign
from schemas import Kernel
from schemas.ids import content_id

_MOST_DEPTH = 4


class _Evaluation(Foreign):
    status: str
    log: str | None = None
    timestamp: str | None = None
    environment: dict[str, Any] = {}
    performance: dict[str, Any] | None = None


class _Trace(Foreign):
    definition: str
    solution: str
    workload: WorkloadLine
    evaluation: _Evaluation


def recognises(document: Document) -> bool:
    return any(
        record.keys() >= {"definition", "workload", "evaluation"} for record in document.json.records[:50]
    )


def read(document: Document) -> Reading:
    groups: defaultdict[tuple[str, str], defaultdict[str | None, list[_Trace]]] = defaultdict(
        lambda: defaultdict(list)
    )
    faults = list(filter(None, [document.json.shortfall]))
    for number, record in enumerate(document.json.whole_records, 1):
        try:
            if record.get("evaluation"):
                trace = validated(_Trace, record, f"line {number}")
                hardware = as_text(trace.evaluation.environment.get("hardware"))
                groups[trace.definition, trace.solution][hardware].append(trace)
        except UnreadableError as error:
            faults.append(str(error))
    if faults and not groups:
        raise UnreadableError(faults[0])
    accounts: list[Account] = []
    notes = set()
    for name in dict.fromkeys(definition for definition, _ in groups):
        try:
            if (definition := definition_named(document, name)) is None:
                notes.add(f"the definition {name} was not found; name the folder of problems with --problems")
        except UnreadableError as error:
            definition = None
            notes.add(f"its runs are stored without their problem: {error}")
        of_it = {solution: by_gpu for (other, solution), by_gpu in groups.items() if other == name}
        accounts += _accounts(document, name, definition, of_it)
    if lacking := sum(not account.kernels for account in accounts):
        notes.add(f"the code of {lacking:,} of its {len(accounts):,} solutions was not found")
    shortfall = faults and faults[0] + f", and {len(faults) - 1:,} more lines were left out" * (
        len(faults) > 1
    )
    return Reading.of(accounts, shortfall=shortfall or None, note="; ".join(sorted(notes)) or None)


def _accounts(
    document: Document,
    name: str,
    definition: Definition | None,
    traces: dict[str, defaultdict[str | None, list[_Trace]]],
) -> Iterator[Account]:
    seen = [trace.workload for by_gpu in traces.values() for group in by_gpu.values() for trace in group]
    problem = definition and definition.problem(document, seen)
    solutions, lights = _solutions(document, name, set(traces)), _speeds_of_light(document, definition)
    for solution, by_gpu in traces.items():
        stated, kernel = solutions.get(solution, (None, None))
        run = run_of(name, solution, stated, kernel, problem)
        for position, (hardware, group) in enumerate(by_gpu.items()):
            results = [_result(trace, lights) for trace in group]
            columns = run_columns(results, problem) | {
                "run_id": content_id(run.run_id, hardware) if position else run.run_id,
                "hardware": hardware,
                "started_at": as_time(group[0].evaluation.timestamp),
            }
            yield Account(
                exactness=Exactness.NATIVE,
                run=run.model_copy(update=columns),
                claims=[claim for result in results for claim in result.claims()],
                kernels=[kernel] if kernel else [],
                problem=problem,
            )


def _result(trace: _Trace, lights: dict[str, object]) -> Result:
    said, performance = trace.evaluation, trace.evaluation.performance or {}
    is_anchored = "B200" in str(said.environment.get("hardware")).upper()
    return Result(
        workload_id=trace.workload.uuid,
        status=said.status.strip().upper(),
        log=said.log,
        runtime=performance.get("latency_ms"),
        ref_runtime=performance.get("reference_latency_ms"),
        speedup=performance.get("speedup_factor"),
        speed_of_light=lights.get(trace.workload.uuid) if is_anchored else None,
    )


def _speeds_of_light(document: Document, definition: Definition | None) -> dict[str, object]:
    """SOL-ExecBench's bounds for a B200, by workload, where a file beside the definition has them."""
    if not (definition and (metadata := document.beside(definition.file.parent, "metadata.json"))):
        return {}
    entries = as_dicts(as_dict(metadata.root.get("sol")).get("per_workload"))
    by_index = {as_int(entry.get("index")): entry.get("sol_ms") for entry in entries}
    return {line.uuid: by_index.get(index) for index, line in enumerate(definition.lines)}


def _solutions(document: Document, definition: str, names: set[str]) -> dict[str, tuple[Stated, Kernel]]:
    """Finds the named solutions in the trace set's folder of solutions, or else beside the traces."""
    root, found = root_of(document.file), {}
    shelf = root and document.look_for(root, "solutions")
    for file in (
        _json_files(document, shelf, _MOST_DEPTH) if shelf else _json_files(document, document.file.parent, 0)
    ):
        may_fit = not shelf or file.stem in names or definition in file.parts or file.parent == shelf
        with suppress(UnreadableError):  # the solution's own file reports it
            stated = stated_in(content) if may_fit and (content := document.once(file)) else None
            if stated and stated.definition == definition and stated.name in names:
                found[stated.name] = stated, kernel_from(stated.solution(document, file.parent))
    return found


def _json_files(document: Document, folder: Path, depth: int) -> Iterator[Path]:
    for name, path in document.listing(folder).items():
        if name.endswith(".json"):
            yield path
        elif depth and not name.startswith(".") and path.is_dir():
            yield from _json_files(document, path, depth - 1)
