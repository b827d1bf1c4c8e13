"""The options that would make a table readable, guessed from its headings and cells. A guess is only offered."""

import re
import shlex
from collections.abc import Callable, Mapping

from pipeline.ingest.accounts.values import as_bool, as_float
from pipeline.ingest.tables.sheet import Sheet
from pipeline.ingest.transcripts.fences import is_kernel

_ROWS_TO_TRY = 200


def _is_number(cell: str) -> bool:
    return as_float(cell.rstrip("x×").replace(",", ".")) is not None


# By field: what its heading has in it, and what one of its cells is like.
_SIGNS: dict[str, tuple[str, Callable[[str], bool]]] = {
    "kernel": ("", is_kernel),
    "kernel_path": (
        "kernel|solution|code|submission",
        lambda cell: bool(re.fullmatch(r".*\.(?:py|cu)\S*", cell)),
    ),
    "reference": ("", lambda cell: "def get_inputs" in cell and not is_kernel(cell)),
    "model": ("model|llm|agent", lambda cell: "\n" not in cell),
    "problem_name": ("problem|task|^op|^name", lambda cell: "\n" not in cell and not _is_number(cell)),
    "problem_id": ("problem|task|^id$", str.isdecimal),
    "level": ("level", str.isdecimal),
    "correct": ("correct", lambda cell: as_bool(cell) is not None),
    "outcome": ("pass|success|status|result|valid|solved|^ok$", lambda cell: as_bool(cell) is not None),
    "speedup": ("speed_?up", _is_number),
}
_STANDS_FOR = {"kernel_path": "kernel", "kernel": "kernel_path", "outcome": "correct", "correct": "outcome"}


def suggested_columns(sheet: Sheet, located: Mapping[str, str]) -> dict[str, str]:
    """A column for each field that has none, where one looks right."""
    found = dict(located)
    for field, (heading, fits) in _SIGNS.items():
        free = (c for c in sheet.columns if c not in found.values() and re.search(heading, c))
        for column in () if field in found or _STANDS_FOR.get(field) in found else free:
            if any(fits(str(row[column])) for row in sheet.rows[:_ROWS_TO_TRY] if column in row):
                found[field] = column
                break
    return {field: column for field, column in found.items() if field not in located}


def as_options(columns: Mapping[str, str]) -> str:
    return " ".join(f"--column {shlex.quote(f'{field}={column}')}" for field, column in columns.items())
