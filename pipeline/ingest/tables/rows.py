"""A sheet's rows as typed values, with a warning for everything that was not understood."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from pipeline.choices import DecimalMark
from pipeline.ingest.accounts.values import as_keyword
from pipeline.ingest.tables import cells
from pipeline.ingest.tables.cells import Quantity
from pipeline.ingest.tables.fields import CODE_FIELDS, FIELDS, PROBLEM_FIELDS, QUANTITIES, Kind, split_heading
from pipeline.ingest.tables.notation import AmbiguousError, Notation
from pipeline.ingest.tables.sheet import Cells, Sheet

_TOTAL = re.compile(
    r"(?:grand |sub)?totals?(?: ?\(.*)?|overall|average|avg|geo(?:metric)? ?mean|summe|gesamt"
)
_TOTAL_OR_OPERATOR = ("sum", "mean", "median", "all")  # a problem can be called so
_NOT_UNDERSTOOD = "were not understood and are NULL"
_AMBIGUOUS = (
    "could have a decimal point or comma and are NULL; say which with --decimal point or --decimal comma"
)


@dataclass
class Row:
    """One row's values, by field. A field that the row does not give is absent."""

    texts: dict[str, str] = field(default_factory=dict)
    indices: dict[str, int] = field(default_factory=dict)
    quantities: dict[str, Quantity] = field(default_factory=dict)
    others: dict[str, str] = field(default_factory=dict)
    """The cells of the columns that are no field, by column."""

    def take(self, name: str, cell: object, notation: Notation, column: str = "") -> None:
        """Raises ValueError if the cell is not understood."""
        kind = FIELDS[name].kind
        if kind in (Kind.CODE, Kind.TEXT):
            self.texts[name] = cells.text_of(cell) if kind is Kind.CODE else cells.text_of(cell).strip()
        elif kind is Kind.INDEX:
            self.indices[name] = cells.index_of(cell)
        elif kind is Kind.OUTCOME:
            self.texts[name] = cells.outcome_of(cell)
        else:
            self.quantities[name] = cells.quantity_of(
                cell, kind, lambda digits, whole: notation.plain(digits, column, is_whole=whole)
            )


class Complaints:
    """Cells that gave no value, counted by column and cause."""

    def __init__(self) -> None:
        self._cells: defaultdict[tuple[str, str], list[object]] = defaultdict(list)

    def add(self, column: str, cell: object, cause: str | ValueError) -> None:
        if isinstance(cause, ValueError):
            cause = _AMBIGUOUS if isinstance(cause, AmbiguousError) else _NOT_UNDERSTOOD
        self._cells[column, cause].append(cell)

    def warnings(self, rows: int) -> Iterator[str]:
        for (column, cause), found in self._cells.items():
            example = cells.text_of(found[0]).strip()[:60]
            yield f"column {column}: {len(found):,} of {rows:,} cells, such as {example!r}, {cause}"


class Rows:
    def __init__(
        self, sheet: Sheet, located: Mapping[str, str], constants: Mapping[str, str], mark: DecimalMark | None
    ) -> None:
        """`located` has the column of each field. A constant fills a field wherever the sheet does not."""
        self.located = located
        self.complaints = Complaints()
        self.stated_units = {name: split_heading(column)[1] for name, column in located.items()}
        """The unit that a heading or a row of units states for each field. Neither is taken on trust."""
        self.not_runs: list[Cells] = []
        numeric = {column for name, column in located.items() if FIELDS[name].kind in QUANTITIES}
        self._notation = Notation(sheet, numeric, mark)
        self._constants = constants
        self._fields_columns = set(located.values())
        self._names_problems = any(located.get(name) in row for row in sheet.rows for name in PROBLEM_FIELDS)
        self.runs: list[Row] = []
        for row in sheet.rows:
            if self._is_run(row):
                self.runs.append(self._typed(row))
            else:
                self.not_runs.append(row)
                self._note_units(row)

    def _is_run(self, row: Cells) -> bool:
        """Whether the row is a run, and not a total, a row of units or a note. None of those has code."""
        given = {
            name: cell for name, column in self.located.items() if not cells.is_blank(cell := row.get(column))
        }
        if any("\n" in str(given.get(name, "")).strip() for name in CODE_FIELDS):
            return True
        labels = {
            column: as_keyword(cell).strip("*: ") for column, cell in row.items() if isinstance(cell, str)
        }
        if len(labels) == len(row) and all(
            cells.is_blank(text) or cells.is_unit(text) for text in labels.values()
        ):
            return False
        naming = {next(iter(row)), *(self.located.get(name) for name in ("model", "level", *PROBLEM_FIELDS))}
        for column in labels.keys() & naming:
            could_be_an_operator = column in (self.located.get(name) for name in ("problem_name", "kernel"))
            if _TOTAL.fullmatch(labels[column]) or (
                labels[column] in _TOTAL_OR_OPERATOR and not could_be_an_operator
            ):
                return False
        has_problem = any(name in given for name in (*PROBLEM_FIELDS, *CODE_FIELDS))
        is_note = len(row) == 1 and " " in str(*row.values()).strip()
        return not is_note and (has_problem or (not self._names_problems and len(given) > 1))

    def _note_units(self, row: Cells) -> None:
        for name, column in self.located.items():
            if isinstance(cell := row.get(column), str) and cells.is_unit(cell):
                self.stated_units[name] = split_heading(f"{column}({cell.casefold().strip('()[] ')})")[1]

    def _typed(self, row: Cells) -> Row:
        typed = Row()
        for name, constant in self._constants.items():
            if name not in FIELDS:
                typed.others[name] = constant
            elif cells.is_blank(row.get(self.located.get(name, ""))):
                typed.take(name, constant, self._notation)
        for name, column in self.located.items():
            if not cells.is_blank(cell := row.get(column)):
                try:
                    typed.take(name, cell, self._notation, column)
                except ValueError as error:
                    if name == "outcome" and "correct" not in self.located:
                        # Leaving it out would raise the rate.
                        typed.texts[name] = as_keyword(cells.text_of(cell))
                        self.complaints.add(column, cell, "are no known outcome, and count as not correct")
                    else:
                        typed.others[f"{column}_as_printed"] = cells.text_of(cell).strip()
                        self.complaints.add(column, cell, error)
        for column, cell in row.items():
            if column not in self._fields_columns and (isinstance(cell, str) or not cells.is_blank(cell)):
                typed.others[column] = cells.text_of(cell).strip()
        return typed
