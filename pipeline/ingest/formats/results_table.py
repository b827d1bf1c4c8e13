"""A table of results that has no code. Of any other table, this says which options it needs."""

from pipeline.ingest.accounts.account import Reading
from pipeline.ingest.formats.kernel_table import read_sheets
from pipeline.ingest.reading.document import Document
from pipeline.ingest.tables.advice import as_options, suggested_columns
from pipeline.ingest.tables.fields import CODE_FIELDS, PROBLEM_FIELDS, RESULT_FIELDS, locate
from pipeline.ingest.tables.sheet import Sheet

_MOST_NAMED = 12


def recognises(document: Document) -> bool:
    """Whether it is a table. Commas in a text or lists in JSON are too common to show that by themselves."""
    if _with_results(document):
        return True
    if len(document.json.values) == 1 and document.root:
        return _advice(document) is not None
    named_so = not document.text or document.json.values or document.file.suffix.lower() in (".csv", ".tsv")
    return bool(named_so) and any(len(sheet.rows) > 1 for sheet in document.sheets)


def read(document: Document) -> Reading:
    if sheets := _with_results(document):
        return read_sheets(document, sheets)
    if advice := _advice(document):
        return Reading.skipped(f"a table whose columns are not known; try {advice}")
    columns = document.sheets[0].columns
    listed = ", ".join(columns[:_MOST_NAMED]) + ", …" * (len(columns) > _MOST_NAMED)
    return Reading.skipped(
        f"a table with no known kernel column, nor a problem and a result ({listed}); "
        "name them with --column kernel=NAME, or --column problem_name=NAME --column correct=NAME"
    )


def _advice(document: Document) -> str | None:
    """The options with which the table would give runs."""
    for sheet in (sheet for sheet in document.sheets if len(sheet.rows) > 1):
        columns = suggested_columns(sheet, located := locate(sheet.columns, document.options.columns))
        if _has_results({*columns, *located}) or columns.keys() & CODE_FIELDS:
            return as_options(columns)
    return None


def _with_results(document: Document) -> list[Sheet]:
    if document.text and not document.json.values and not _fits(document, document.table.columns):
        return []
    return [sheet for sheet in document.sheets if _fits(document, sheet.columns)]


def _fits(document: Document, columns: tuple[str, ...]) -> bool:
    return _has_results(set(locate(columns, document.options.columns)))


def _has_results(fields: set[str]) -> bool:
    return not fields.isdisjoint(PROBLEM_FIELDS) and not fields.isdisjoint(RESULT_FIELDS)
