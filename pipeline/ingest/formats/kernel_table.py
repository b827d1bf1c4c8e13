"""Any table of kernels. Columns are found by their headings, or as the user maps them."""

import re
from collections.abc import Iterator

from pipeline.ingest.accounts.account import Reading, UnreadableError
from pipeline.ingest.reading.document import Document
from pipeline.ingest.tables.accounts import TableAccounts
from pipeline.ingest.tables.advice import as_options, suggested_columns
from pipeline.ingest.tables.fields import CODE_FIELDS, RESULT_FIELDS, locate
from pipeline.ingest.tables.sheet import Sheet

# A quote and a colon follow a key in JSON, which traces are full of.
_KERNEL_HEADING = re.compile(
    r'(?:^|[,;\t|"])[ *`]*kernel(?:[\W_]?(?:code|source|path|file))?[ *`]*(?:[,;\t|]|"(?!:)|$)', re.IGNORECASE
)
_MOST_HEADING_CHARS = 8000


def recognises(document: Document) -> bool:
    unmapped = document.options.columns.keys().isdisjoint(CODE_FIELDS)
    if unmapped and document.text and not document.json.values:
        lines = (line for line in document.text[:_MOST_HEADING_CHARS].split("\n") if "kernel" in line.lower())
        if not any(map(_KERNEL_HEADING.search, lines)):
            return False  # which spares every trace the search for a separator
    return any(_with_code(document))


def read(document: Document) -> Reading:
    return read_sheets(document, list(_with_code(document)))


def read_sheets(document: Document, sheets: list[Sheet]) -> Reading:
    """Reads every sheet of a workbook, or the first layout that a JSON file fits."""
    accounts, warnings, notes = [], [], []
    for sheet in sheets[: 1 if document.json.values else None]:
        located = locate(sheet.columns, document.options.columns)
        if absent := sorted(document.options.columns.keys() - located.keys()):
            raise UnreadableError(
                f"has no column {document.options.columns[absent[0]]!r} for {absent[0]}; "
                f"it has {', '.join(sorted(sheet.columns))}"
            )
        table = TableAccounts(document, sheet, located)
        accounts += table.accounts
        warnings += table.warnings
        notes += [*table.notes, *_without_an_outcome(table, sheet, located)]
    if not any(a.kernels or a.run.claimed_outcome or a.run.claimed_speedup for a in accounts):
        return Reading.skipped("; ".join(["a table with no kernel and no result in it", *warnings, *notes]))
    return Reading.of(accounts, shortfall="; ".join(warnings), note="; ".join(notes))


def _with_code(document: Document) -> Iterator[Sheet]:
    for sheet in document.sheets:
        if not locate(sheet.columns, document.options.columns).keys().isdisjoint(CODE_FIELDS):
            yield sheet


def _without_an_outcome(table: TableAccounts, sheet: Sheet, located: dict[str, str]) -> Iterator[str]:
    runs = [account.run for account in table.accounts]
    if any(run.claimed_outcome for run in runs):
        return
    guesses = {field: c for field, c in suggested_columns(sheet, located).items() if field in RESULT_FIELDS}
    if guesses.keys() - {"speedup"}:
        yield f"no column says which runs are correct; try {as_options(guesses)}"
    elif any(run.claimed_speedup for run in runs):
        yield "no column says which runs are correct; if all are, add --set correct=true"
