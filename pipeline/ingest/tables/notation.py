"""Whether `1,250` is one and a quarter, or over a thousand. The other numbers of its column and its file decide."""

import re
from collections.abc import Iterator

from pipeline.choices import DecimalMark
from pipeline.ingest.tables.sheet import Sheet

DIGITS = re.compile(r"[-+]?(?:\d{1,3}(?:[ '’]\d{3})+(?!\d)|\d+|(?=\.\d))(?:[.,]\d+)*\.?(?:[eE][-+]?\d+)?")
"""A number in either notation."""

_SIGNS = {DecimalMark.POINT: ".", DecimalMark.COMMA: ","}
_TWO_READINGS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_WELL_FORMED = {
    mark: re.compile(
        rf"[-+]?(?:[1-9]\d{{0,2}}(?:[{grouping} '’]\d{{3}})+|\d*)(?:[{sign}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for (mark, sign), grouping in zip(_SIGNS.items(), ",.", strict=True)
}
_NUMERIC_CELL = re.compile(rf"\$? ?({DIGITS.pattern}) ?[^\W\d_]{{0,7}}[%×$]?")
_LONGEST_NUMBER = 40
# Narrow and unbreakable spaces, the minus sign, and full-width forms. NFKC would also turn 10² into 102.
_PLAIN_CHARACTERS = {0xA0: 0x20, 0x202F: 0x20, 0x2212: 0x2D} | {
    code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)
}


class AmbiguousError(ValueError):
    """The number can be read in two ways, and nothing in its file says which."""


class Notation:
    def __init__(self, sheet: Sheet, columns: set[str], given: DecimalMark | None = None) -> None:
        """`columns` are those that hold numbers. `given` decides where a number has two readings."""
        self._given = given
        self._separator = sheet.separator
        numbers = {column: set(_numbers_in(sheet, column)) for column in columns}
        self._marks = {column: set(filter(None, map(_mark_of, texts))) for column, texts in numbers.items()}
        self._of_file = set().union(*self._marks.values())
        self._has_plain = {column for column, texts in numbers.items() if any(map(str.isdigit, texts))}

    def plain(self, text: str, column: str, *, is_whole: bool = False) -> str:
        """Rewrites a number with a decimal point and no grouping.

        Raises ValueError if it is no number, or could be two.
        """
        if either := _TWO_READINGS.fullmatch(text):
            groups = is_whole or _SIGNS[self._decide(column, either[1])] != either[1]
            return text.replace(either[1], "" if groups else ".")
        mark = _mark_of(text) or DecimalMark.POINT
        if not _WELL_FORMED[mark].fullmatch(text):
            raise ValueError(text)
        return re.sub(rf"[^\d{_SIGNS[mark]}eE+-]", "", text).replace(",", ".")

    def _decide(self, column: str, sign: str) -> DecimalMark:
        own = self._marks.get(column, set())
        if self._given or len(own) == 1:
            return self._given or min(own)
        if own or (len(self._of_file) > 1 and column not in self._has_plain):
            raise AmbiguousError
        written, other = sorted(_SIGNS, key=lambda mark: _SIGNS[mark] != sign)
        if other not in self._of_file:
            if self._of_file or sign == "." or self._separator == ";":
                return written
            raise AmbiguousError
        # A spreadsheet leaves a column that it took for text as it was, so the sign can still be a decimal mark.
        if column in self._has_plain or (sign == "," and self._separator != ";"):
            return other
        raise AmbiguousError


def tidy(cell: str) -> str:
    return cell.translate(_PLAIN_CHARACTERS).strip()


def _numbers_in(sheet: Sheet, column: str) -> Iterator[str]:
    for row in sheet.rows:
        cell = row.get(column)
        if (
            isinstance(cell, str)
            and len(cell) < _LONGEST_NUMBER
            and (match := _NUMERIC_CELL.fullmatch(tidy(cell)))
        ):
            yield match[1]


def _mark_of(text: str) -> DecimalMark | None:
    """The one notation in which it is a number, if there is only one."""
    fitting = [mark for mark, pattern in _WELL_FORMED.items() if pattern.fullmatch(text)]
    return fitting[0] if len(fitting) == 1 else None
