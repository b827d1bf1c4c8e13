"""Tables for a paper. They need the package booktabs and no other."""

import math
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import groupby
from typing import Any, NamedTuple

from pipeline.formatting import printable

_MOST_DECIMALS = 4
_ESCAPES = str.maketrans(
    {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "*": "{*}",
        "μ": r"$\mu$",
        "×": r"$\times$",
        "–": "--",
        "\ufffd": "?",
        **{character: "\\" + character for character in "&%$#_{}"},
    }
)


class Column(NamedTuple):
    heading: str
    cells: Sequence[str]
    """The cells, as LaTeX."""
    is_numeric: bool = False
    above: str = ""
    """A heading that it shares with its neighbours."""


def escaped(text: str) -> str:
    return " ".join(printable(text).split()).translate(_ESCAPES)


def column_of(heading: str, values: Sequence[Any], *, best: object = None) -> Column:
    """Numbers get the same decimals, so that they line up. Those equal to `best` are bold."""
    numbers: list[Any] = [
        value for value in values if isinstance(value, int | float | Decimal) and not isinstance(value, bool)
    ]
    if not numbers:
        texts = (
            ", ".join(map(str, v)) if isinstance(v, list) else "" if v is None else str(v) for v in values
        )
        return Column(heading, list(map(escaped, texts)))
    sizes = [abs(value) for value in numbers if not isinstance(value, int) and 0 < abs(value) < math.inf]
    decimals = min(max(2 - math.floor(math.log10(min(sizes))), 0), _MOST_DECIMALS) if sizes else 0
    grouping = "," if max(map(abs, numbers)) >= 10_000 else ""
    cells = [
        figure("" if value is None else f"{value:{grouping}.{decimals}f}", is_best=value == best)
        for value in values
    ]
    return Column(heading, cells, is_numeric=True)


def figure(text: str, *, is_best: bool = False) -> str:
    """A figure as LaTeX, or a dash where there is none."""
    if not text:
        return "--"
    text = "$-$" + escaped(text[1:]) if text.startswith("-") else escaped(text)
    return rf"\textbf{{{text}}}" if is_best else text


def tabular(columns: Sequence[Column], rules_before: Sequence[int] = ()) -> Iterator[str]:
    """`rules_before` are the rows that start a new block."""

    def line(cells: Iterator[str]) -> str:
        return " & ".join(cells) + r" \\"

    yield rf"\begin{{tabular}}{{{''.join('r' if column.is_numeric else 'l' for column in columns)}}}"
    yield r"\toprule"
    if any(column.above for column in columns):
        spans = [
            (above, [number for number, _ in members])
            for above, members in groupby(enumerate(columns, 1), key=lambda pair: pair[1].above)
        ]
        yield line(rf"\multicolumn{{{len(span)}}}{{c}}{{{escaped(above)}}}" for above, span in spans)
        yield " ".join(rf"\cmidrule(lr){{{span[0]}-{span[-1]}}}" for above, span in spans if above)
    yield line(escaped(column.heading) for column in columns)
    yield r"\midrule"
    for number, cells in enumerate(zip(*(column.cells for column in columns), strict=True)):
        if number in rules_before:
            yield r"\midrule"
        yield line(iter(cells))
    yield from (r"\bottomrule", r"\end{tabular}")
