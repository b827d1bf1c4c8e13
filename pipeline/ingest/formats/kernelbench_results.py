"""KernelBench's `eval_results.json`, with one record or a list of them for each problem."""

from typing import Any

from pipeline.ingest.accounts.account import Account, Reading
from pipeline.ingest.accounts.values import as_dicts, as_float, as_int, microseconds
from pipeline.ingest.benchmarks.baseline_times import BaselineTimes
from pipeline.ingest.benchmarks.evaluation import (
    claim_of,
    evaluation_claims,
    evaluation_error,
    evaluation_hardware,
    evaluation_outcome,
)
from pipeline.ingest.benchmarks.run_folder import RESULTS_FILE, RunFolder
from pipeline.ingest.reading.document import Document


def recognises(document: Document) -> bool:
    first = next(iter(document.root.items()), None)
    return (
        first is not None
        and first[0].isdecimal()
        and any("compiled" in record for record in _listed(first[1]))
    )


def read(document: Document) -> Reading:
    if document.file.name.lower() != RESULTS_FILE and document.look_for(document.file.parent, RESULTS_FILE):
        return Reading.skipped(f"another copy of results, beside the folder's own {RESULTS_FILE}")
    folder, baselines = RunFolder(document), BaselineTimes(document)
    records = [(as_int(key), record) for key, value in document.root.items() for record in _listed(value)]
    if document.json.shortfall:
        records.pop()
    cards = {card for _, record in records if (card := evaluation_hardware(record))}
    only_card = cards.pop() if len(cards) == 1 else None
    latest = {(problem, as_int(r.get("sample_id")) or 0): r for problem, r in records if problem is not None}
    accounts = [
        _account(document, folder, baselines, *sample, record, evaluation_hardware(record) or only_card)
        for sample, record in latest.items()
    ]
    note = "; ".join(filter(None, [folder.version_warning(), *baselines.notes()]))
    return Reading.of(accounts, shortfall=document.json.shortfall, note=note)


def _listed(value: object) -> list[dict[str, Any]]:
    return as_dicts(value if isinstance(value, list) else [value])


def _account(
    document: Document,
    folder: RunFolder,
    baselines: BaselineTimes,
    problem_id: int,
    sample_id: int,
    record: dict[str, Any],
    hardware: str | None,
) -> Account:
    claims, cited = list(evaluation_claims(record)), []
    runtime_us, ref_runtime_us = (
        microseconds(as_float(record.get(key))) for key in ("runtime", "ref_runtime")
    )
    name = folder.problem_name(folder.level, problem_id)
    if not ref_runtime_us and (baseline := baselines.find(folder.level, problem_id, name, hardware)):
        cited = [document.cite(baseline.file)]
        claims += claim_of("ref_runtime", baseline.mean_ms, "ms", source_id=cited[0])
        ref_runtime_us = microseconds(as_float(baseline.mean_ms))
    kernel = folder.kernel_file(folder.level, problem_id, sample_id)
    account = folder.account(
        folder.level,
        problem_id,
        sample_id,
        kernel.text if kernel else None,
        hardware=hardware,
        claimed_outcome=evaluation_outcome(record),
        claimed_error=evaluation_error(record),
        claimed_runtime_us=runtime_us,
        claimed_ref_runtime_us=ref_runtime_us,
        claimed_speedup=ref_runtime_us / runtime_us if runtime_us and ref_runtime_us else None,
    )
    return account.model_copy(update={"claims": claims, "source_ids": [*account.source_ids, *cited]})
