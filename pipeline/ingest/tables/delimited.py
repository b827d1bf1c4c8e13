"""CSV as spreadsheets save it, with any separator and title rows, and tables in Markdown."""

import csv
import io
import re
from functools import cached_property
from itertools import islice

from pipeline.ingest.accounts.account import UnreadableError
from pipeline.ingest.tables.sheet import Sheet, header_in, keys_of, sheet_of

_SEPARATORS = ",;\t|"
_RULE = re.compile(r"\s*(?:`{3,}\w*|~{3,}\w*|:?-+:?)?\s*")  # a Markdown fence, or the line under a header

csv.field_size_limit(2**30)


class Table:
    """Finding the columns takes only the start of the text. The rows are read when they are asked for."""

    def __init__(
        self, text: str = "", separator: str = ",", header_row: int = 0, header: tuple[str, ...] = ()
    ):
        self.columns = tuple(filter(None, keys_of(header)))
        self._text = text
        self._separator = separator
        self._header_row = header_row
        self._header = header

    def has(self, *columns: str) -> bool:
        return set(columns) <= set(self.columns)

    @cached_property
    def sheet(self) -> Sheet:
        reader = csv.reader(io.StringIO(self._text), delimiter=self._separator)
        try:
            lines = [
                (reader.line_num, row)
                for row in islice(reader, self._header_row + 1, None)
                if not all(map(_RULE.fullmatch, row))
            ]
        except csv.Error as error:
            raise UnreadableError(f"line {reader.line_num}: {error}") from error
        warnings = []
        width = max(index for index, name in enumerate(self._header) if name.strip()) + 1
        if (
            lines
            and not self._text.endswith("\n")
            and (len(lines[-1][1]) < width or self._text.count('"') % 2)
        ):
            warnings.append(f"ends inside the row on line {lines.pop()[0]}")
        too_wide = {line for line, row in lines if any(map(str.strip, row[len(self._header) :]))}
        if too_wide:
            warnings.append(
                f"left out {len(too_wide):,} of {len(lines):,} rows, which have more cells than the header's "
                f"{len(self._header)}, such as that on line {min(too_wide)}"
            )
        sheet = sheet_of(self._header, (row for line, row in lines if line not in too_wide), self._separator)
        sheet.warnings += warnings
        return sheet


def read_table(text: str) -> Table:
    """Splits the text with the separator that gives the most columns."""
    best = Table()
    for separator in _SEPARATORS:
        try:
            found = header_in(csv.reader(io.StringIO(text[: 2**18]), delimiter=separator))
        except csv.Error:
            continue
        if found and len((table := Table(text, separator, found[0], tuple(found[1]))).columns) > len(
            best.columns
        ):
            best = table
    return best
