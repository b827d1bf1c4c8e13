"""The fields of a table of kernels, and which column holds each."""

import re
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from pipeline.ingest.tables.sheet import column_key


class Kind(Enum):
    CODE = auto()
    TEXT = auto()
    INDEX = auto()
    COUNT = auto()
    RATIO = auto()
    TIME = auto()
    DOLLARS = auto()
    OUTCOME = auto()


QUANTITIES = (Kind.COUNT, Kind.RATIO, Kind.TIME, Kind.DOLLARS)


class Field(NamedTuple):
    kind: Kind
    synonyms: tuple[str, ...] = ()
    """Other headings under which it is found unasked."""


FIELDS = {
    "kernel": Field(Kind.CODE, ("kernel_code", "kernel_source")),
    "kernel_path": Field(Kind.TEXT, ("kernel_file",)),
    "reference": Field(Kind.CODE, ("reference_code", "reference_source")),
    "reference_path": Field(Kind.TEXT, ("reference_file",)),
    "sweep": Field(Kind.TEXT),
    "variant": Field(Kind.TEXT),
    "mode": Field(Kind.TEXT),
    "model": Field(Kind.TEXT, ("model_name",)),
    "problem_name": Field(Kind.TEXT, ("problem", "task", "task_name")),
    "backend": Field(Kind.TEXT),
    "precision": Field(Kind.TEXT),
    "hardware": Field(Kind.TEXT, ("gpu",)),
    "baseline": Field(Kind.TEXT),
    "level": Field(Kind.INDEX),
    "problem_id": Field(Kind.INDEX),
    "sample_id": Field(Kind.INDEX),
    "tokens_total": Field(Kind.COUNT, ("total_tokens", "tokens")),
    "n_turns": Field(Kind.COUNT, ("turns", "num_turns", "total_turns")),
    "cost_usd": Field(Kind.DOLLARS, ("cost", "dollars", "total_cost_usd")),
    "runtime": Field(Kind.TIME),
    "ref_runtime": Field(Kind.TIME, ("reference_runtime",)),
    "wall_s": Field(Kind.TIME),
    "speedup": Field(Kind.RATIO, ("speed_up",)),
    "correct": Field(Kind.OUTCOME, ("correctness", "is_correct")),
    "compiled": Field(Kind.OUTCOME),
    "outcome": Field(Kind.OUTCOME),
    "error": Field(Kind.TEXT),
}
CODE_FIELDS = ("kernel", "kernel_path")
PROBLEM_FIELDS = ("problem_name", "problem_id")
RESULT_FIELDS = ("correct", "outcome", "speedup")
RUNTIME_FIELDS = ("runtime", "ref_runtime")
MICROSECONDS_IN = {"ns": 1e-3, "us": 1.0, "ms": 1e3, "s": 1e6}

_UNIT_IN_HEADING = re.compile(r"(.+?)(?:_?[(\[](.*)[)\]]|_(?:in_)?(ns|us|μs|ms|s|x|usd))")


def split_heading(column: str) -> tuple[str, str | None]:
    """`runtime_(ms)` and `runtime_ms` give ("runtime", "ms")."""
    match = _UNIT_IN_HEADING.fullmatch(column)
    return (match[1], (match[2] or match[3] or "").replace("μ", "u") or None) if match else (column, None)


def locate(columns: Sequence[str], mapped: Mapping[str, str]) -> dict[str, str]:
    """The column of each field that has one.

    The user's mapping comes first, then the field's name, then a synonym, and then either of those with a unit.
    """
    found = {field: column_key(column) for field, column in mapped.items() if column_key(column) in columns}
    free = [column for column in columns if column not in found.values()]
    bare = {split_heading(column)[0]: column for column in reversed(free)}
    for name, field in FIELDS.items():
        names = (name, *field.synonyms)
        has_unit = field.kind in QUANTITIES
        candidates = [*(n for n in names if n in free), *(bare[n] for n in names if has_unit and n in bare)]
        if candidates and name not in mapped:
            found[name] = candidates[0]
    return found
