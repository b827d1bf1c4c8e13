"""One cell's value. Each function raises ValueError for a cell that it does not understand."""

import json
import math
import re
from collections.abc import Callable
from decimal import Decimal
from typing import NamedTuple

from pipeline.ingest.accounts.values import as_bool, as_keyword
from pipeline.ingest.tables.fields import MICROSECONDS_IN, Kind
from pipeline.ingest.tables.notation import DIGITS, tidy

_NOT_GIVEN = frozenset(("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", "–", "—", "?"))
_QUANTITY = re.compile(rf"(\$|usd)? ?({DIGITS.pattern})(?: ?(?:±|\+/-) ?[\d.,]+)? ?(\D*)")
_INDEX = re.compile(
    r"(?:l|lvl|level|p|problem|task|s|sample|no\.?)?[ _#-]*(\d{1,18})(?:[.,]0+)?(?:_[^\W\d].*)?"
)
# By kind, each suffix with its factor. A time's factor gives microseconds.
_SUFFIXES: dict[Kind, dict[str, float]] = {
    Kind.RATIO: dict.fromkeys(("x", "×"), 1),
    Kind.DOLLARS: dict.fromkeys(("$", "usd", "dollars"), 1),
    Kind.COUNT: {
        f"{prefix} {noun}".strip(): factor
        for prefix, factor in (("", 1), ("k", 1e3), ("m", 1e6))
        for noun in ("", "tokens", "turn", "turns")
    },
    Kind.TIME: MICROSECONDS_IN | {"sec": 1e6, "seconds": 1e6, "min": 6e7, "h": 3.6e9},
}
_OUTCOMES = {
    "correct": r"correct",
    "incorrect": r"incorrect|wrong(?:_\w+)?|(?:output_)?mismatch",
    "compile_fail": r"(?:compile|compilation|build)_(?:fail|failed|failure|error)",
    "error": r"(?:runtime_)?error|crash(?:ed)?",
    "timeout": r"timeout|timed?_out",
    "skipped": r"skipped",
    "in_progress": r"in_progress|running|pending",
}


class Quantity(NamedTuple):
    number: float
    printed: str
    unit: str | None = None
    """As the cell itself gives it."""
    factor: float = 1.0

    @property
    def value(self) -> float:
        return round(self.number * self.factor, 9) if self.factor != 1 else self.number


def is_blank(cell: object) -> bool:
    """Whether it says that there is no value."""
    if isinstance(cell, str):
        return len(cell) < 10 and tidy(cell).lower() in _NOT_GIVEN
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def is_unit(text: str) -> bool:
    word = _unit_word(text.strip("()[] "))
    return word == "%" or any(word in suffixes for suffixes in _SUFFIXES.values())


def text_of(cell: object) -> str:
    """A model can be called 4.1, and a column of whole numbers can have been saved as floats."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, bool | list):
        return json.dumps(cell, default=str, ensure_ascii=False)
    return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)


def quantity_of(cell: object, kind: Kind, plain: Callable[[str, bool], str]) -> Quantity:
    """`plain` respells digits with a decimal point. It is told whether they must be a whole number."""
    if isinstance(cell, int | float | Decimal) and not isinstance(cell, bool):
        quantity = Quantity(float(Decimal(cell)), str(cell))
    elif isinstance(cell, str) and len(cell) < 100 and (match := _QUANTITY.fullmatch(tidy(cell).lower())):
        unit = _unit_word(match[1] or match[3])
        if unit and unit not in _SUFFIXES[kind]:
            raise ValueError(cell)
        factor = _SUFFIXES[kind].get(unit, 1)
        number = float(plain(match[2], kind is Kind.COUNT and factor == 1))
        quantity = Quantity(number, cell.strip(), unit or None, factor)
    else:
        raise ValueError(cell)
    if not abs(quantity.value) < 1e18 or (kind is Kind.COUNT and quantity.value % 1):
        raise ValueError(cell)
    return quantity


def index_of(cell: object) -> int:
    """`L1`, `level 1`, `#1` and `1_Matmul.py` all give 1."""
    if not (match := _INDEX.fullmatch(as_keyword(text_of(cell)))):
        raise ValueError(cell)
    return int(match[1])


def outcome_of(cell: object) -> str:
    """One of the outcomes of `runs`, from a word for it or a truth value."""
    if (truth := as_bool(text_of(cell))) is not None:
        return "correct" if truth else "incorrect"
    word = re.sub(r"[\s-]+", "_", as_keyword(text_of(cell)))
    for outcome, words in _OUTCOMES.items():
        if re.fullmatch(words, word):
            return outcome
    raise ValueError(cell)


def _unit_word(text: str) -> str:
    return re.sub("[µμ]", "u", text.strip().lower())
