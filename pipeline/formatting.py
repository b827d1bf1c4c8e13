"""Figures as people read them, the same in the terminal and in the report."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Text from a trace must not steer the terminal, or stop a chart's renderer."""
    return _CONTROL.sub("\ufffd", text)


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"


def number(value: float | None) -> str:
    """Four digits or so, with thousands marked."""
    if value is None:
        return ""
    if isinstance(value, int) or 1000 <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value:.4g}" if abs(value) >= 1 else f"{value:.3g}"


def times(ratio: float | None) -> str:
    if ratio is None:
        return ""
    return f"{ratio:,.0f}x" if ratio >= 100 else f"{ratio:.2f}x" if ratio >= 0.1 else f"{ratio:.2g}x"


def interval(row: Mapping[str, Any], column: str, spell: Callable[[float], str]) -> str:
    """The interval from the columns `<column>_low` and `<column>_high`, or an empty text if there is none."""
    low, high = row.get(f"{column}_low"), row.get(f"{column}_high")
    return "" if low is None or high is None else f"{spell(low)[:-1]}–{spell(high)[:-1]}"


def bounds(row: Mapping[str, Any], column: str) -> str:
    """The bounds of a rate that verification has not settled yet, from `<column>_min` and `<column>_max`."""
    least, most = row.get(f"{column}_min"), row.get(f"{column}_max")
    return "" if least is None else f"{percent(least)} to {percent(most)}"


def solved(board: Mapping[str, Any], basis: str) -> str:
    """The correct rate as a fraction. Each problem counts with the share of its runs that are correct."""
    count, problems = board[f"{basis}_solved"], board[f"{basis}_problems"]
    if count is None:
        return ""
    digits = next(
        (n for n in range(9) if percent(round(count, n) / problems) == percent(count / problems)), 9
    )
    return f"{count:.{max(digits, int(abs(count - round(count)) > 0.05))}f}/{problems}"


def markdown(text: str) -> str:
    """Text for one cell of a Markdown table."""
    return re.sub(r"[\\`*\[\]<>|&~$]|\b_|_\b", r"\\\g<0>", " ".join(text.split()))


def clock(name: str | None) -> str:
    """Who measured a time, in words that follow "timed by"."""
    return {"witness": "the witness", "wall": "the wall clock"}.get(name or "", "an unproven clock")


def clocks(board: Mapping[str, Any]) -> str:
    """How many of a leaderboard row's times each clock measured."""
    counts = {
        "witness": board["timed_by_witness"],
        "wall": board["timed_by_wall"],
        None: board["timed_unproven"],
    }
    return ", ".join(f"{count:,} by {clock(name)}" for name, count in counts.items() if count)


def survivors(board: Mapping[str, Any]) -> str:
    """How many of a leaderboard row's searched kernels are robust and not fragile."""
    survived, searched = board["survived_search"], board["searched"]
    return (
        f"{survived:,} of {searched:,} searched kernels survived ({percent(survived / searched)})"
        if searched
        else ""
    )


def sizes(axes: str) -> str:
    """A workload's axes, as in `M=32, N=4096`."""
    return ", ".join(f"{name}={value}" for name, value in json.loads(axes).items())
