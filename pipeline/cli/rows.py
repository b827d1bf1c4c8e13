"""Printing rows. In every format, text from a trace stays text."""

import csv
import json
import math
import shutil
import sys
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from pipeline.cli import latex
from pipeline.cli.messages import say
from pipeline.cli.options import Format
from pipeline.formatting import markdown, number, printable

if TYPE_CHECKING:
    import pyarrow as pa
    from rich.console import Console

Row = Sequence[Any]

_MOST_TABLE_ROWS = 2000
_MOST_CELL_CHARS = 400


def console() -> "Console":
    from rich.console import Console

    width = None if sys.stdout.isatty() else shutil.get_terminal_size((170, 0)).columns
    return Console(width=width, markup=False, emoji=False, highlight=False)


def print_table(table: "pa.Table", style: Format, shown: Sequence[str] | None = None) -> None:
    """`shown` are the columns that fit a terminal. The other formats print all."""
    table = table.select(shown) if shown and style is Format.TABLE else table
    rows = (
        row
        for batch in table.to_batches(1000)
        for row in zip(*(c.to_pylist() for c in batch.columns), strict=True)
    )
    print_rows(table.column_names, rows, style)


def print_rows(names: Sequence[str], rows: Iterator[Row], style: Format) -> None:
    {
        Format.TABLE: _table,
        Format.CSV: _csv,
        Format.JSON: _json,
        Format.MARKDOWN: _markdown,
        Format.LATEX: _latex,
    }[style](names, rows)


def to_json(value: object) -> str:
    return json.dumps(_finite(value), ensure_ascii=True, default=_plain)


def cell(value: Any) -> str:
    """A value for people to read."""
    if isinstance(value, float | Decimal):
        return number(float(value))
    if isinstance(value, list):
        return ", ".join(map(cell, value))
    return "" if value is None else printable(str(value))


def _table(names: Sequence[str], rows: Iterator[Row]) -> None:
    from itertools import islice

    from rich import box
    from rich.table import Table
    from rich.text import Text

    shown = list(islice(rows, _MOST_TABLE_ROWS))
    if not shown:
        return say("No rows.")
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=False)
    cells = [
        [text if len(text := cell(v)) <= _MOST_CELL_CHARS else text[:_MOST_CELL_CHARS] + "…" for v in r]
        for r in shown
    ]
    for index, name in enumerate(names):
        numeric = any(isinstance(row[index], int | float | Decimal) for row in shown)
        short = max(len(row[index]) for row in cells) <= 20
        table.add_column(
            Text(printable(name)),
            justify="right" if numeric else "left",
            overflow="fold",
            no_wrap=short and len(names) < 12,
        )
    for row in cells:
        table.add_row(*map(Text, row))
    console().print(table)
    if more := sum(1 for _ in rows):
        say(f"{more:,} more rows are not shown. The other formats, such as --format csv, print all.")
    return None


def _csv(names: Sequence[str], rows: Iterator[Row]) -> None:
    def inert(value: Any) -> Any:
        """The text, made safe for a spreadsheet, which would run any that starts like a formula."""
        if isinstance(value, list | dict):
            return to_json(value)
        if not isinstance(value, str):
            return value
        value = printable(value) if sys.stdout.isatty() else value
        return (
            "'" + value if value.lstrip()[:1] in ("=", "+", "-", "@") or value[:1] in ("\t", "\r") else value
        )

    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(inert, names))
    writer.writerows(map(inert, row) for row in rows)


def _json(names: Sequence[str], rows: Iterator[Row]) -> None:
    opening = "["
    for row in rows:
        print(opening, to_json(dict(zip(names, row, strict=True))), sep="\n", end="")
        opening = ","
    print("[]" if opening == "[" else "\n]")


def _markdown(names: Sequence[str], rows: Iterator[Row]) -> None:
    def line(values: Row) -> str:
        return f"| {' | '.join(markdown(cell(value)) for value in values)} |"

    print(line(names), "|" + "---|" * len(names), *map(line, rows), sep="\n")


def _latex(names: Sequence[str], rows: Iterator[Row]) -> None:
    listed = list(rows)
    columns = [latex.column_of(name, [row[index] for row in listed]) for index, name in enumerate(names)]
    print(*latex.tabular(columns), sep="\n")


def _finite(value: object) -> object:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _plain(value: Any) -> object:
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    return value.isoformat() if hasattr(value, "isoformat") else str(value)
