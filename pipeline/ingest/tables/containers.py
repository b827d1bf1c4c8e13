"""The sheets in a JSON, Parquet or workbook file."""

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pipeline.ingest.accounts.account import UnreadableError
from pipeline.ingest.accounts.values import as_dicts
from pipeline.ingest.reading.json_content import JsonContent
from pipeline.ingest.tables.sheet import Cells, Sheet, column_key, header_in, sheet_of

_MOST_WORKBOOK_BYTES = 2**29
_WORKBOOK_PARTS = ("xl/workbook.xml", "xl/workbook.bin", "content.xml")
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


def is_workbook(file: Path, head: bytes) -> bool:
    """Most workbooks are zip files, so this is asked before an archive is unpacked."""
    if not head.startswith(b"PK"):
        return head.startswith(_OLD_OFFICE) and file.suffix.lower() == ".xls"
    try:
        with zipfile.ZipFile(file) as archive:
            parts = set(archive.namelist()).intersection(_WORKBOOK_PARTS)
    except (zipfile.BadZipFile, OSError):
        return file.suffix.lower() in (".xlsx", ".xlsm", ".ods")
    return bool(parts) and (parts != {"content.xml"} or b"spreadsheet" in head)


def workbook_sheets(data: bytes) -> list[Sheet]:
    """Where there are several, the column `sheet` says which a row is from."""
    import fastexcel

    try:
        if data.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                if sum(part.file_size for part in archive.infolist()) > _MOST_WORKBOOK_BYTES:
                    raise UnreadableError(f"a workbook that expands to over {_MOST_WORKBOOK_BYTES >> 20} MiB")
        book = fastexcel.read_excel(data)
        frames = {
            name: book.load_sheet(name, header_row=None, dtypes="string").to_polars()
            for name in book.sheet_names
        }
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        raise UnreadableError(f"a workbook that cannot be read ({str(error).splitlines()[0]})") from error
    sheets = {}
    for name, frame in frames.items():
        grid = [[cell or "" for cell in row] for row in frame.iter_rows()]
        if header := header_in(grid):
            sheets[name] = sheet_of(header[1], grid[header[0] + 1 :])
    for name, sheet in sheets.items() if len(sheets) > 1 else ():
        sheet.columns += ("sheet",)
        sheet.rows = [{"sheet": name, **row} for row in sheet.rows]
    return list(sheets.values())


def parquet_sheet(data: bytes) -> Sheet:
    import polars as pl

    try:
        return _of_records(pl.read_parquet(io.BytesIO(data)).to_dicts())
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise UnreadableError(f"a Parquet file that cannot be read ({str(error).splitlines()[0]})") from error


def json_sheets(content: JsonContent) -> Iterator[Sheet]:
    """Each way to read it as a table. JSON does not say which is meant, so the caller goes by the columns."""
    root = content.values[0] if len(content.values) == 1 else None
    for records in _layouts(root, cut=content.last_is_cut) if isinstance(root, dict) else ():
        yield _of_records(records, content.shortfall)
    yield _of_records(content.whole_records, content.shortfall)


def _layouts(root: dict[str, Any], *, cut: bool) -> Iterator[list[dict[str, Any]]]:
    """The ways to read the JSON as a table: pandas' layouts, and lists of records within an object, whose other
    fields hold for each record.
    """
    values = list(root.values())
    if isinstance(names := root.get("columns"), list) and isinstance(data := root.get("data"), list):
        rows = [row for row in data if isinstance(row, list)]
        yield [dict(zip(map(str, names), row, strict=False)) for row in rows[: -1 if cut else None]]
    if values and all(isinstance(value, dict) for value in values):
        labels = dict.fromkeys(label for column in values for label in column)
        yield [{name: column.get(label) for name, column in root.items()} for label in labels]
        yield values[: -1 if cut else None]
    lists = {name: value for name, value in root.items() if isinstance(value, list)}
    if len(lists) == len(root) > 1 and len({len(value) for value in values}) == 1:
        yield [dict(zip(root, row, strict=True)) for row in zip(*values, strict=True)]
    groups = {name: records for name, value in lists.items() if (records := as_dicts(value))}
    # A field that some records have is a summary of them up here, and does not hold for the others.
    own = {"schema", *lists, *(name for records in groups.values() for record in records for name in record)}
    shared = {name: value for name, value in root.items() if name not in own}
    records = [
        shared | ({"group": name} if len(groups) > 1 else {}) | record
        for name, records in groups.items()
        for record in records
    ]
    if records:
        yield records[: -1 if cut else None]


def _of_records(records: list[dict[str, Any]], shortfall: str | None = None) -> Sheet:
    flat = list(map(_flat, records))
    columns = tuple(dict.fromkeys(name for row in flat for name in row))
    rows = [{name: cell for name, cell in row.items() if cell is not None and cell != ""} for row in flat]
    return Sheet(columns, list(filter(None, rows)), warnings=[shortfall] if shortfall else [])


def _flat(record: dict[str, Any], prefix: str = "") -> Cells:
    """Nested fields get dotted names."""
    flat: Cells = {}
    for key, value in record.items():
        name = prefix + column_key(key)
        flat |= _flat(value, f"{name}.") if isinstance(value, dict) else {name: value}
    return flat
