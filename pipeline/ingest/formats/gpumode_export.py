"""The Parquet export of GPU MODE's submissions, as export.py of gpu-mode/kernelbot-data writes it at f33ab18.

A row is one evaluation, such as the tests or the ranked benchmark. A submission's rows on one GPU make one run here.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

import pyarrow as pa

from pipeline.ingest.accounts.account import Account, Exactness, Reading, UnreadableError
from pipeline.ingest.accounts.code import kernel_of
from pipeline.ingest.accounts.values import as_bool, as_dict, as_int, as_text, as_time
from pipeline.ingest.benchmarks import gpumode
from pipeline.ingest.benchmarks.evaluation import claim_of
from pipeline.ingest.reading.decoding import decode
from pipeline.ingest.reading.document import Content, Document
from schemas import Harness, Run
from schemas.ids import content_id
from schemas.traces import ExtraColumn

Row = dict[str, Any]

_LEADERBOARDS = "leaderboards.parquet"
_COLUMNS = {"submission_id", "leaderboard_id", "code", "run_mode", "run_passed"}
_MODES = ("test", "benchmark", "leaderboard")
_TIMED_OUT = 114


def recognises(document: Document) -> bool:
    if not document.head.startswith(b"PAR1"):
        return False
    import pyarrow.parquet as pq

    with suppress(pa.ArrowException, OSError):
        names = set(pq.read_schema(document.file).names)
        return names >= _COLUMNS or (
            document.file.name.lower() == _LEADERBOARDS and names >= {"id", "deadline"}
        )
    return False


def read(document: Document) -> Reading:
    if document.file.name.lower() == _LEADERBOARDS:
        return Reading()
    listed = document.look_for(document.file.parent, _LEADERBOARDS)
    document.listing(document.file.parent)
    names = {row["id"]: row["name"] for row in _rows(Content(listed))} if listed else {}
    groups: defaultdict[tuple[object, str | None], list[Row]] = defaultdict(list)
    for row in _rows(document):
        groups[row["submission_id"], as_text(_object(row.get("run_system_info")).get("gpu"))].append(row)
    notes = set()

    @cache
    def task_named(name: str | None) -> gpumode.Task | None:
        try:
            if not (task := gpumode.task_for(document, name)):
                notes.add(
                    "some tasks were not found; name the folder `problems` of reference-kernels with --problems"
                )
        except UnreadableError as error:
            notes.add(f"some runs are stored without their problem: {error}")
            return None
        return task

    accounts = []
    is_whole = not all(as_bool(row["run_passed"]) for rows in groups.values() for row in rows)
    for (_, gpu), rows in groups.items():
        code = _code(rows[0]["code"])
        name = names.get(rows[0]["leaderboard_id"]) or gpumode.header_of(code).get("leaderboard")
        accounts.append(_account(rows, code, gpu, name, task_named(name), is_whole=is_whole))
    return Reading.of(accounts, note="; ".join(sorted(notes)) or None)


def _account(
    rows: list[Row],
    code: str,
    gpu: str | None,
    name: str | None,
    task: gpumode.Task | None,
    *,
    is_whole: bool,
) -> Account:
    """The account of one submission.

    An export with no failures may have had them removed, so one that has them counts more.
    """
    first, kernel = rows[0], kernel_of(code) if code.strip() else None
    by_mode = {row["run_mode"]: row for row in rows if row["run_mode"] in _MODES}
    timed = by_mode.get("leaderboard") or by_mode.get("benchmark")
    result = {
        key: value for row in (by_mode.get("test"), timed) if row for key, value in _result_of(row).items()
    }
    failed = next((row for row in rows if row["run_mode"] in _MODES and not as_bool(row["run_passed"])), None)
    passed = {**gpumode.result_columns(result), "claimed_outcome": "correct" if by_mode else None}
    extra = {column: first.get(column) for column in ("submission_id", "user_id", "file_name")}
    run = Run(
        run_id=content_id("gpumode", first["leaderboard_id"], first["submission_id"], gpu),
        harness=Harness.GPUMODE,
        problem_name=task.name if task else name or f"leaderboard {first['leaderboard_id']}",
        hardware=gpu,
        started_at=as_time(str(first.get("submission_time"))),
        reference_id=task and task.problem.reference_id,
        final_kernel_id=kernel and kernel.kernel_id,
        extra=[
            ExtraColumn(name=column, value=str(value)) for column, value in extra.items() if value is not None
        ],
    )
    score = timed.get("run_score") if timed else None
    return Account(
        exactness=Exactness.NATIVE if is_whole else Exactness.EXPORT,
        run=run.model_copy(update=_failure(failed) if failed else passed),
        claims=[*gpumode.result_claims(result), *claim_of("score", score and str(score), "s")],
        kernels=[kernel] if kernel else [],
        problem=task and task.problem,
    )


def _failure(row: Row) -> Row:
    built, ran = _object(row.get("run_compilation")), _object(row.get("run_meta"))
    if as_bool(built.get("success")) is False:
        return {"claimed_outcome": "compile_fail", "claimed_error": as_text(built.get("stderr"))}
    error = gpumode.result_columns(_result_of(row)).get("claimed_error") or as_text(ran.get("stderr"))
    timed_out = as_int(ran.get("exit_code")) == _TIMED_OUT
    return {"claimed_outcome": "timeout" if timed_out else "incorrect", "claimed_error": error}


def _result_of(row: Row) -> Row:
    """One row's result. In Parquet, a struct has every key that any row has."""
    return {key: value for key, value in _object(row.get("run_result")).items() if value is not None}


def _rows(content: Content) -> Iterator[Row]:
    import pyarrow.parquet as pq

    for batch in pq.ParquetFile(pa.BufferReader(content.data)).iter_batches(500):
        yield from batch.to_pylist(maps_as_pydicts="lossy")


def _object(value: object) -> Row:
    """A struct, or the JSON text of one."""
    with suppress(ValueError):
        return as_dict(json.loads(value) if isinstance(value, str) else value)
    return {}


def _code(value: object) -> str:
    """A submission's code, which PostgreSQL sometimes prints in hexadecimal."""
    if isinstance(value, str) and value.startswith("\\x"):
        with suppress(ValueError):
            value = bytes.fromhex(value[2:])
    return (decode(value) or "") if isinstance(value, bytes) else str(value or "").replace("\r\n", "\n")
