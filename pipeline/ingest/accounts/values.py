"""Typed values out of loosely typed ones. Whatever is not a value is None."""

import math
import re
import unicodedata
import warnings
from datetime import UTC, datetime
from typing import Any

_TRUTHS = {
    **dict.fromkeys(("true", "yes", "y", "1", "1.0", "pass", "passed", "correct", "success", "ok"), True),
    **dict.fromkeys(("false", "no", "n", "0", "0.0", "fail", "failed", "failure", "incorrect"), False),
    # As spreadsheets in other languages, and tables for people, write them.
    **dict.fromkeys(("wahr", "vrai", "verdadero", "vero", "verdadeiro", "waar", "ja", "t", *"✓✔✅"), True),
    **dict.fromkeys(("falsch", "faux", "falso", "onwaar", "nein", "f", *"✗✘❌"), False),
}
_NUMBER = re.compile(r"\s*([-+]?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d*)\.?\d*(?:[eE][-+]?\d+)?)\s*(.*)", re.DOTALL)


def number_and_unit(printed: str) -> tuple[float | None, str | None]:
    """`1,361.06 MB` gives (1361.06, "MB")."""
    match = _NUMBER.match(printed)
    value = as_float(match[1].replace(",", "")) if match else None
    return value, (match[2].strip() or None) if match and value is not None else None


def as_float(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def as_int(value: object) -> int | None:
    number = as_float(value)
    return int(number) if number is not None and number.is_integer() and abs(number) < 2**63 else None


def as_text(value: object) -> str | None:
    return (value.strip() or None) if isinstance(value, str) else None


def as_keyword(value: object) -> str:
    """One of a format's fixed words, such as a role, however it was typed. Empty if there is none."""
    return unicodedata.normalize("NFKC", as_text(value) or "").lower().rstrip(".")


def as_bool(value: object) -> bool | None:
    return _TRUTHS.get(as_keyword(str(value)).rstrip("\ufe0f"))


def as_dict(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_dicts(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def as_precision(value: object) -> str | None:
    name = as_keyword(value).removeprefix("torch.")
    return {"float32": "fp32", "float16": "fp16", "half": "fp16", "bfloat16": "bf16"}.get(name, name) or None


def as_time(value: object) -> datetime | None:
    """An ISO time. One without a zone is taken as UTC."""
    try:
        moment = datetime.fromisoformat(as_text(value) or "")
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def as_spelled_time(value: object) -> datetime | None:
    """Reads a time in any usual spelling.

    None if the day could be the month, or the zone is a name that several have.
    """
    if (moment := as_time(value)) or not (text := as_text(value)):
        return moment
    from dateutil import parser

    text = re.sub(r"(?i)(?:UTC|GMT)\s*(?=[+-])", " ", text)  # dateutil takes UTC+2 to be behind UTC
    year_leads = text[:4].isdecimal()
    try:
        with warnings.catch_warnings(action="error"):  # it only warns of a zone that it does not know
            readings = {
                parser.parse(text, default=default, dayfirst=day_leads and not year_leads).isoformat()
                for default, day_leads in ((datetime(2000, 1, 1), False), (datetime(2004, 3, 3), True))
            }
    except (ValueError, ArithmeticError, Warning):
        return None
    return as_time(readings.pop()) if len(readings) == 1 else None


def measured(value: float | None) -> float | None:
    """None for the zero or -1 that harnesses print when they did not measure."""
    return value if value is not None and value > 0 else None


def microseconds(milliseconds: float | None) -> float | None:
    value = measured(milliseconds)
    return None if value is None else as_float(round(value * 1000, 9))
