"""The leaderboard as a paper has it: one line for each group, chosen figures, and levels or the like across."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from pipeline.choices import Basis
from pipeline.cli import latex
from pipeline.cli.messages import say
from pipeline.cli.options import Format
from pipeline.cli.rows import cell, print_rows, print_table
from pipeline.errors import UsageError

if TYPE_CHECKING:
    import pyarrow as pa

Board = dict[str, Any]

_USUAL = ("correct_rate", "fast_1", "fast_2", "geomean")
_USUAL_ACROSS = ("correct_rate", "fast_1")
_PERCENT = " (%)"
_SETTING = ("device", "hardware", "baseline")  # the best is the best among rows that are alike in these


class Style(NamedTuple):
    heading: str
    factor: float = 1
    decimals: int = 0
    sign: int = 0
    """1 if more is better, and -1 if less is."""


_STYLES = {
    "correct_rate": Style("Correct (%)", 100, 1, 1),
    **{f"fast_{p}": Style(f"fast_{p} (%)", 100, 1, 1) for p in range(3)},
    "pass_at_k": Style("pass@{k} (%)", 100, 1, 1),
    "geomean": Style("Geomean (×)", 1, 2, 1),
    "median": Style("Median (×)", 1, 2, 1),
    "solved": Style("Solved", 1, 1),
    "tokens_per_verified": Style("Tokens each", sign=-1),
    "unverified_share": Style("Not verified (%)", 100, 1),
}


@dataclass(frozen=True)
class Figure:
    column: str
    heading: str
    style: Style

    def text(self, board: Board) -> str:
        """A rate that verification has not settled yet is given as its bounds."""
        ends = (
            [board.get(self.column)]
            if board.get(self.column) is not None
            else [board.get(f"{self.column}_{end}") for end in ("min", "max")]
        )
        return "–".join(
            f"{end * self.style.factor:,.{self.style.decimals}f}" for end in ends if end is not None
        )


def print_for_paper(
    table: "pa.Table",
    style: Format,
    *,
    basis: Basis | None,
    columns: Sequence[str],
    across: str | None,
    k: int,
) -> None:
    """A figure is named as `fast_1`, which takes the basis of the board, or as `claimed_fast_1`."""
    is_measured = "verified_n" in table.column_names
    basis = (basis or Basis.VERIFIED) if is_measured else Basis.CLAIMED
    names = [name.strip() for text in columns for name in text.split(",")] or (
        _USUAL_ACROSS if across else _USUAL
    )
    figures = [_figure(name, table.column_names, basis, k) for name in names]
    if is_measured and any(table["inconclusive"].to_pylist()) and "inconclusive" not in names:
        leave_them_out = (figure.column.startswith((Basis.VERIFIED, Basis.ROBUST)) for figure in figures)
        figures += [_figure("inconclusive", table.column_names, basis, k)] * any(leave_them_out)
    groups = table.column_names[: table.column_names.index("device")]
    groups += ["device"] * (len(set(table["device"].to_pylist()) - {None}) > 1)
    if style in (Format.CSV, Format.JSON):
        return print_table(table.select(list(dict.fromkeys([*groups, *(f.column for f in figures)]))), style)

    labels = [group for group in groups if group != across]
    lines: dict[tuple[object, ...], dict[object, Board]] = {}
    for board in table.to_pylist():
        lines.setdefault(tuple(board[label] for label in labels), {})[board[across] if across else None] = (
            board
        )
    blocks = {
        key: [cell(v) for label, v in zip(labels, key, strict=True) if label in _SETTING] for key in lines
    }
    order = sorted(lines, key=blocks.__getitem__)
    values: list[Any] = sorted(
        {value for line in lines.values() for value in line}, key=lambda v: (v is None, v)
    )
    made = [
        latex.Column(label.capitalize(), [cell(key[position]) or "(unknown)" for key in order])
        for position, label in enumerate(labels)
    ]
    if style is Format.LATEX:
        made = [column._replace(cells=list(map(latex.escaped, column.cells))) for column in made]
    # Said once above its columns, the unit makes a wide table narrower.
    unit = _PERCENT if across and all(figure.heading.endswith(_PERCENT) for figure in figures) else ""
    for value in values:
        above = f"{across.capitalize()} {cell(value) or '(unknown)'}{unit}" if across else ""
        for figure in figures:
            boards = [lines[key].get(value, {}) for key in order]
            texts = list(map(figure.text, boards))
            if style is Format.LATEX:
                best = _best(figure, boards, [blocks[key] for key in order])
                texts = [
                    latex.figure(text, is_best=is_best) for text, is_best in zip(texts, best, strict=True)
                ]
            made.append(latex.Column(figure.heading.removesuffix(unit), texts, is_numeric=True, above=above))

    devices = sorted(set(table["device"].to_pylist()) - {None})
    caption = f"Basis: {basis}" + (
        f", on {' and '.join(devices)}." if devices and basis is not Basis.CLAIMED else "."
    )
    if style is Format.LATEX:
        rules = [n for n in range(1, len(order)) if blocks[order[n]] != blocks[order[n - 1]]]
        return print(
            f"% {latex.escaped(caption)} Needs \\usepackage{{booktabs}}.",
            *latex.tabular(made, rules),
            sep="\n",
        )
    headings = [f"{column.above}: {column.heading}" if column.above else column.heading for column in made]
    print_rows(headings, zip(*(column.cells for column in made), strict=True), style)
    return say(caption)


def _figure(name: str, columns: list[str], basis: Basis, k: int) -> Figure:
    figures = columns[columns.index("device") + 1 :]
    own = next((b for b in Basis if name.startswith(f"{b}_")), None)
    column = name if name in figures else f"{basis}_{name}"
    if column not in figures:
        short = list(dict.fromkeys(figure.removeprefix(f"{basis}_") for figure in figures))
        hints = difflib.get_close_matches(name, short) or [*_USUAL, "median", "pass_at_k", "runs"]
        raise UsageError(f"This leaderboard has no figure {name!r}. It has {', '.join(hints)} and more.")
    bare = name.removeprefix(f"{own}_")
    stem, _, end = bare.rpartition("_")
    if bare not in _STYLES and stem in _STYLES:  # one end of an interval
        style = _STYLES[stem]._replace(heading=f"{_STYLES[stem].heading}, {end}", sign=0)
    else:
        style = _STYLES.get(bare, Style(bare.replace("_", " ").capitalize()))
    heading = style.heading.format(k=k)
    return Figure(column, f"{own.capitalize()} {heading[0].lower()}{heading[1:]}" if own else heading, style)


def _best(figure: Figure, boards: list[Board], blocks: list[list[str]]) -> list[bool]:
    """Whether each row has the best figure of its block.

    Figures that print alike tie. None is marked if all tie, or if one is only bounded.
    """

    def merit(board: Board) -> float | None:
        value = board.get(figure.column)
        return value and round(value * figure.style.factor, figure.style.decimals) * figure.style.sign

    marks = []
    for board, block in zip(boards, blocks, strict=True):
        rivals = [other for other, its_block in zip(boards, blocks, strict=True) if its_block == block]
        merits = {value for rival in rivals if (value := merit(rival)) is not None}
        is_settled = not any(merit(rival) is None and figure.text(rival) for rival in rivals)
        marks.append(is_settled and len(merits) > 1 and merit(board) == max(merits))
    return marks
