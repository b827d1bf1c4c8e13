"""CSV as spreadsheets save it: any separator, title rows, blank rows and decimal commas."""

import csv
import io
import re
from collections import Counter
from functools import cached_property
from itertools import islice, zip_longest

from pipeline.ingest.account import UnreadableError

_SEPARATORS = ",;\t|"
_ROWS_TO_SNIFF = 30
_DECIMAL_COMMA = re.compile(r"[-+]?(?:\d{1,3}(?:[. ]\d{3})+|\d+),\d+(?:[eE][-+]?\d+)?")
_DECIMAL_POINT = re.compile(r"[-+]?\d*\.(?:\d{1,2}|\d{4,})(?:[eE][-+]?\d+)?")
_GROUPED = re.compile(r"[-+]?\d{1,3}(?:[, ']\d{3})+(?:\.\d+)?")
_GROUPED_BY_POINTS = re.compile(r"[-+]?[1-9]\d{0,2}(?:[. ]\d{3})+")

csv.field_size_limit(2**30)


def column_key(name: str) -> str:
    """Equal for `Problem ID` and `problem_id`."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


class Table:
    def __init__(
        self, text: str = "", separator: str = ",", header_row: int = 0, columns: tuple[str, ...] = ()
    ):
        self.columns = columns
        self._text = text
        self._separator = separator
        self._header_row = header_row
        self.shortfall: str | None = None
        """Known once `rows` has been read."""

    def has(self, *columns: str) -> bool:
        return set(columns) <= set(self.columns)

    @cached_property
    def rows(self) -> list[dict[str, str]]:
        """Numbers are spelled with a decimal point and no grouping. Empty cells are left out."""
        reader = csv.reader(io.StringIO(self._text), delimiter=self._separator, skipinitialspace=False)
        try:
            cells = [
                (reader.line_num, row)
                for row in islice(reader, self._header_row + 1, None)
                if any(map(str.strip, row))
            ]
        except csv.Error as error:
            raise UnreadableError(f"line {reader.line_num}: {error}") from error
        width = max(index for index, name in enumerate(self.columns) if name) + 1
        if (
            cells
            and not self._text.endswith("\n")
            and (len(cells[-1][1]) < width or self._text.count('"') % 2)
        ):
            self.shortfall = f"ends inside the row on line {cells.pop()[0]}"
        for line, row in cells:
            if any(map(str.strip, row[len(self.columns) :])):
                raise UnreadableError(
                    f"line {line} has {len(row)} cells under a header of {len(self.columns)}"
                )
        rows = [row for _, row in cells if tuple(map(column_key, row)) != self.columns]
        commas = _decimal_commas_by_column(rows, self._separator)
        return [
            {
                name: _plain(cell, has_commas)
                for name, cell, has_commas in zip(self.columns, row, commas, strict=False)
                if cell.strip()
            }
            for row in rows
        ]


def read_table(text: str) -> Table:
    """The header is the first row that is as wide as most rows and has no number in it."""
    best, best_width = Table(), 1
    for separator in _SEPARATORS:
        try:
            rows = list(islice(csv.reader(io.StringIO(text[: 2**18]), delimiter=separator), _ROWS_TO_SNIFF))
        except csv.Error:
            continue
        widths = Counter(len(row) for row in rows if len(row) > 1)
        width = max(widths, key=lambda count: (widths[count], count), default=0)
        for number, row in enumerate(rows):
            names = [cell for cell in row if cell.strip()]
            is_header = all(re.search(r"[^\W\d]", name) and len(name) < 100 for name in names)
            if len(row) >= width and len(names) > max(best_width, width / 2) and is_header:
                best, best_width = Table(text, separator, number, tuple(map(column_key, row))), len(names)
                break
    return best


def _decimal_commas_by_column(rows: list[list[str]], separator: str) -> list[bool]:
    """A spreadsheet leaves a column that it took for text as it was, so a file can hold both spellings."""
    columns = [[c.strip() for c in cells if len(c) < 40] for cells in zip_longest(*rows, fillvalue="")]
    has_points = [any(map(_DECIMAL_POINT.fullmatch, cells)) for cells in columns]
    numbers = [cell for cells in columns for cell in cells if _DECIMAL_COMMA.fullmatch(cell)]
    signs = (separator == ";", not all(map(_GROUPED.fullmatch, numbers)), not any(has_points))
    return [bool(numbers) and sum(signs) >= 2 and not points for points in has_points]


def _plain(cell: str, decimal_commas: bool) -> str:
    if len(cell) >= 100 or "\n" in cell:
        return cell  # code keeps every character
    cell = cell.replace("\u00a0", " ").replace("\u202f", " ").replace("\u2212", "-").strip()
    if decimal_commas and (_DECIMAL_COMMA.fullmatch(cell) or _GROUPED_BY_POINTS.fullmatch(cell)):
        return re.sub(r"[. ]", "", cell).replace(",", ".")
    return re.sub(r"[, ']", "", cell) if _GROUPED.fullmatch(cell) else cell
