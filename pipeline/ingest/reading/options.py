"""What the user says about the files, beyond their content."""

import difflib
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from pipeline.choices import DecimalMark
from pipeline.errors import UsageError
from pipeline.ingest.accounts.values import as_precision
from pipeline.ingest.tables.fields import FIELDS, MICROSECONDS_IN, RUNTIME_FIELDS
from pipeline.ingest.tables.notation import Notation
from pipeline.ingest.tables.rows import Row
from pipeline.ingest.tables.sheet import Sheet, column_key
from schemas import Harness, Precision
from schemas.record import Record


class Options(Record):
    defaults: dict[str, str] = {}
    """Values for columns of `runs`, used where no file states them."""
    problems: str | None = None
    """A folder of problem files."""
    columns: dict[str, str] = {}
    """For a table of kernels: which column holds each field."""
    units: dict[str, str] = {}
    """For a table of kernels: the unit of each time."""
    constants: dict[str, str] = {}
    """For a table of kernels: the value of a field wherever the table gives none."""
    decimal: DecimalMark | None = None
    """For a table: how to read a number such as 1,250."""

    @cached_property
    def as_json(self) -> str:
        return self.model_dump_json(exclude_defaults=True)

    def over(self, earlier: "Options") -> "Options":
        """These options, with the earlier ones wherever these say nothing."""
        given = {name: value for name, value in self.model_dump().items() if value}
        joined = {
            "defaults": earlier.defaults | self.defaults,
            "constants": earlier.constants | self.constants,
        }
        return Options(**earlier.model_dump() | given | joined)


def options_from(
    defaults: Mapping[str, str | None],
    problems: Path | str | None,
    columns: Mapping[str, str],
    units: Mapping[str, str],
    constants: Mapping[str, object],
    decimal: DecimalMark | None,
) -> Options:
    given = {name: value for name, value in defaults.items() if value}
    if "precision" in given:
        given["precision"] = as_precision(given["precision"]) or ""
        if given["precision"] not in list(Precision):
            raise UsageError(f"The precision is one of {', '.join(Precision)}.")
    if "harness" in given:
        given["harness"] = given["harness"].lower()
        if given["harness"] not in list(Harness):
            raise UsageError(f"The harness is one of {', '.join(Harness)}.")
    if problems and not Path(problems).is_dir():
        raise UsageError(f"No such folder of problems: {problems}")
    units = {field: unit.lower().replace("μ", "u").replace("µ", "u") for field, unit in units.items()}
    if unknown := sorted(columns.keys() - FIELDS.keys()):
        raise UsageError(
            f"There is no field {unknown[0]!r} to map a column to. The fields: {', '.join(FIELDS)}."
        )
    if any(field not in RUNTIME_FIELDS or unit not in MICROSECONDS_IN for field, unit in units.items()):
        raise UsageError(
            f"A unit is declared as runtime=UNIT or ref_runtime=UNIT, with one of {', '.join(MICROSECONDS_IN)}."
        )
    return Options(
        defaults=given,
        problems=str(Path(problems).resolve()) if problems else None,
        columns=dict(columns),
        units=units,
        constants=dict(_constant(column_key(name), str(value)) for name, value in constants.items()),
        decimal=decimal,
    )


def _constant(name: str, value: str) -> tuple[str, str]:
    """Checks a constant's name.

    One that is not a field becomes an extra column, unless it looks like a typing mistake.
    """
    name = next((field for field, known in FIELDS.items() if name in known.synonyms), name)
    if name in FIELDS:
        try:
            Row().take(name, value, Notation(Sheet(), set()))
        except ValueError:
            raise UsageError(f"{value!r} is not a value of the field {name}.") from None
    elif not name or (close := difflib.get_close_matches(name, FIELDS, 1, 0.8)):
        raise UsageError(f"There is no field {name!r} to set." + (f" Is it {close[0]}?" if name else ""))
    return name, value
