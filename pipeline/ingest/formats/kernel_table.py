"""Any table of kernels, as CSV, JSON, JSON Lines or Parquet. The user says which column holds what."""

import io
import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from pipeline.ingest.account import Account, Exactness, Reading, UnreadableError
from pipeline.ingest.code import kernel_of, problem_of
from pipeline.ingest.delimited import column_key
from pipeline.ingest.document import Document
from pipeline.ingest.evaluation import claim_of
from pipeline.ingest.mapping import FIELDS, INTEGER_FIELDS, MICROSECONDS_IN, TEXT_FIELDS, TIME_FIELDS
from pipeline.ingest.values import as_bool, as_dicts, as_float, as_int, as_keyword, as_text, measured
from schemas import Claim, Run

Row = dict[str, Any]

_CODE_FIELDS = ("kernel", "kernel_path")
# A quote and a colon follow a key in JSON, which traces are full of.
_KERNEL_HEADING = re.compile(
    r'(?:^|[,;\t|"]) *kernel(?:[\W_]?(?:code|path))? *(?:[,;\t|]|"(?!:)|$)', re.IGNORECASE
)
_MOST_HEADING_CHARS = 8000
_SYNONYMS = {"kernel": "kernel_code", "reference": "reference_code", "model": "model_name"}


def recognises(document: Document) -> bool:
    columns = _columns(document)
    wanted = [_column(document, field, columns) for field in _CODE_FIELDS]
    return any(column in columns for column in wanted)


def read(document: Document) -> Reading:
    rows, shortfall = _rows(document)
    columns = {name for row in rows for name in row} | set(_columns(document))
    for field, column in document.options.columns.items():
        if column_key(column) not in columns:
            raise UnreadableError(
                f"has no column {column!r} for {field}; it has {', '.join(sorted(columns))}"
            )
    for field in TIME_FIELDS:
        if _column(document, field, columns) in columns and not _unit(document, field):
            raise UnreadableError(f"the unit of its {field} is not declared; add --unit {field}=ms, us or s")
    fields = {field: _column(document, field, columns) for field in FIELDS}
    accounts = [
        _account(document, {field: row.get(column) for field, column in fields.items()}, fields)
        for row in rows
    ]
    if rows and not any(account.kernels and "\n" in account.kernels[0].source for account in accounts):
        return Reading.skipped(
            "a table whose kernel column holds no code, or names files that are not beside it"
        )
    return Reading.of(accounts, shortfall=shortfall)


def _column(document: Document, field: str, columns: set[str]) -> str:
    if field in document.options.columns:
        return column_key(document.options.columns[field])
    return field if field in columns else _SYNONYMS.get(field, field)


def _unit(document: Document, field: str) -> str | None:
    return document.options.units.get(field) or document.options.units.get("runtime")


def _columns(document: Document) -> set[str]:
    if document.head.startswith(b"PAR1"):
        return set(_flat(next(iter(_parquet(document, 1)), {})))
    if document.json.values:
        return {name for record in document.json.records[:20] for name in _flat(record)}
    unnamed = document.options.columns.keys().isdisjoint(_CODE_FIELDS)
    lines = (line for line in document.text[:_MOST_HEADING_CHARS].split("\n") if "kernel" in line.lower())
    if unnamed and not any(map(_KERNEL_HEADING.search, lines)):
        return set()  # which spares every trace the search for a separator
    return set(document.table.columns)


def _rows(document: Document) -> tuple[list[Row], str | None]:
    if document.head.startswith(b"PAR1"):
        return list(map(_flat, _parquet(document, None))), None
    if document.json.values:
        return list(map(_flat, as_dicts(document.json.whole_records))), document.json.shortfall
    return list(document.table.rows), document.table.shortfall


def _parquet(document: Document, count: int | None) -> list[Row]:
    import polars as pl

    try:
        return pl.read_parquet(io.BytesIO(document.data), n_rows=count).to_dicts()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise UnreadableError(f"a Parquet file that cannot be read ({str(error).splitlines()[0]})") from error


def _flat(record: Row, prefix: str = "") -> Row:
    """Nested fields get dotted names."""
    flat: Row = {}
    for key, value in record.items():
        name = prefix + column_key(key)
        flat |= _flat(value, f"{name}.") if isinstance(value, dict) else {name: value}
    return flat


def _account(document: Document, row: Row, columns: dict[str, str]) -> Account:
    code, reference = (_code(document, row[field], row[f"{field}_path"]) for field in ("kernel", "reference"))
    kernel, problem = kernel_of(code) if code else None, problem_of(reference) if reference else None
    claims = list(claim_of("speedup", row["speedup"], "x"))
    times: dict[str, float | None] = dict.fromkeys(TIME_FIELDS)
    for field in TIME_FIELDS:
        if unit := _unit(document, field):
            claims += _time_claim(field, row[field], unit, columns[field])
            times[field] = (value := measured(as_float(row[field]))) and round(
                value * MICROSECONDS_IN[unit], 9
            )
    runtime, ref_runtime = times.values()
    stated: Row = {field: as_text(row[field]) for field in TEXT_FIELDS}
    stated |= {field: as_int(row[field]) for field in INTEGER_FIELDS}
    if stated["sweep"] is None and "sweep" not in document.options.defaults:
        stated["sweep"] = (
            document.file.parent.name if document.file.stem.lower() == "results" else document.file.stem
        )
    run = Run(
        **stated,
        wall_s=measured(as_float(row["wall_s"])),
        claimed_outcome=_outcome(row),
        claimed_error=as_text(row["error"]),
        claimed_runtime_us=runtime,
        claimed_ref_runtime_us=ref_runtime,
        claimed_speedup=measured(as_float(row["speedup"]))
        or (ref_runtime / runtime if runtime and ref_runtime else None),
        final_kernel_id=kernel and kernel.kernel_id,
        reference_id=problem and problem.reference_id,
    )
    kernels = [kernel] if kernel else []
    return Account(
        exactness=Exactness.RESULTS_TABLE, run=run, claims=claims, kernels=kernels, problem=problem
    )


def _time_claim(field: str, printed: object, unit: str, column: str) -> Iterator[Claim]:
    """A column whose name gives another unit than the declared one is mislabelled."""
    named = column.rpartition("_")[2]
    labelled, true = (
        name.replace("us", "μs") for name in (named if named in MICROSECONDS_IN else unit, unit)
    )
    return claim_of(field, printed, labelled, true_unit=None if true == labelled else true)


def _outcome(row: Row) -> str | None:
    correct = as_bool(row["correct"])
    if correct is None:
        return as_keyword(row["outcome"]) or None
    return "correct" if correct else "compile_fail" if as_bool(row["compiled"]) is False else "incorrect"


def _code(document: Document, text: object, path: object) -> str | None:
    """A path is often another machine's, so its longest tail that exists under the table's folder is taken."""
    if isinstance(text, str) and text.strip():
        return text.replace("\r\n", "\n")
    parts = PurePosixPath((as_text(path) or "").replace("\\", "/")).parts[-6:]
    for start in range(len(parts)):
        tail = parts[start:]
        plain = not any(part in ("..", "/", "//") or "\0" in part or len(part) > 200 for part in tail)
        if (
            plain
            and tail[-1].lower().endswith(".py")
            and (content := document.beside(document.file.parent, *tail))
        ):
            return content.text
    return None
