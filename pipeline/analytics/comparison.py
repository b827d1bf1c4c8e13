"""Two models or sweeps, on what both attempted."""

import logging
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from pipeline.analytics.database import Database, Row, table_of
from pipeline.analytics.pairing import Grid, Pairing
from pipeline.analytics.scores import Selection, settle_basis
from pipeline.analytics.selection import expression
from pipeline.analytics.statistics import (
    Values,
    difference_interval,
    exponentiated,
    paired_p_value,
    ratio_interval,
)
from pipeline.choices import Metric
from pipeline.errors import UsageError
from pipeline.runs import check_columns

_log = logging.getLogger(__name__)
_TIE = math.log(1.02)  # closer speedups than this are within a harness's noise
SUMMARY = (
    *((name, pa.int64()) for name in ("problems", "wins", "ties", "losses")),
    *(
        (name, pa.float64())
        for name in ("a", "b", "difference", "difference_low", "difference_high", "p_value")
    ),
)
INCONCLUSIVE = tuple((name, pa.int64()) for name in ("inconclusive_a", "inconclusive_b"))
_SCHEMA = pa.schema(
    [
        *((name, pa.string()) for name in ("basis", "device", "metric")),
        *SUMMARY,
        *((name, pa.int64()) for name in ("left_out_a", "left_out_b")),
        *INCONCLUSIVE,
        ("baseline", pa.string()),
    ]
)
_BY_PROBLEM = pa.schema(
    [
        *((name, pa.string()) for name in ("basis", "device", "problem_key", "problem_name")),
        *((f"{metric}_{side}", pa.float64()) for metric in Metric for side in "ab"),
        ("baseline", pa.string()),
    ]
)


def compare(
    database: Database, a: str, b: str, *, by: str | None, selection: Selection, per_problem: bool
) -> pa.Table:
    column = _column_with(database, a, b, [by] if by else ["model", "sweep"])
    selection = settle_basis(database, replace(selection, filters={**selection.filters, column: [a, b]}))
    pairing = Pairing(database, column, selection)
    _say_what_is_left_out(pairing, a, b)
    rows = _by_problem(database, pairing, a, b) if per_problem else _summaries(pairing, a, b)
    return table_of(
        [{"basis": selection.basis, **row} for row in rows], _BY_PROBLEM if per_problem else _SCHEMA
    )


def summary(a: Values, b: Values, metric: Metric) -> Row:
    """Summarises the two sides, from their values on each problem.

    For speedups, the means are geometric and the difference is a ratio.
    """
    is_ratio = metric is Metric.SPEEDUP
    gaps, tie = a - b, _TIE if is_ratio else 1e-9
    low, high = (
        exponentiated(ratio_interval(gaps, np.ones(len(gaps)))) if is_ratio else difference_interval(gaps)
    )
    means = {"a": a.mean(), "b": b.mean(), "difference": gaps.mean()}
    return {
        "problems": len(gaps),
        "wins": int((gaps > tie).sum()),
        "ties": int((abs(gaps) <= tie).sum()),
        "losses": int((gaps < -tie).sum()),
        **{name: math.exp(mean) if is_ratio else float(mean) for name, mean in means.items()},
        "difference_low": low,
        "difference_high": high,
        "p_value": paired_p_value(gaps),
    }


def _with_both(pairing: Pairing, metric: Metric, a: str, b: str) -> Iterator[tuple[Grid, int, int]]:
    for grid in pairing.grids(metric):
        sides = [side.lower() for side in grid.sides]
        if a.lower() in sides and b.lower() in sides:
            yield grid, sides.index(a.lower()), sides.index(b.lower())


def _left_out(grid: Grid, a: int, b: int, metric: Metric) -> list[int]:
    return [int(grid.runs[side, ~grid.shared(a, b, metric)].sum()) for side in (a, b)]


def _summaries(pairing: Pairing, a: str, b: str) -> list[Row]:
    rows = []
    for metric in Metric:
        for grid, first, second in _with_both(pairing, metric, a, b):
            if len((pairs := grid.pairs(first, second, metric)).problems):
                left_out = _left_out(grid, first, second, metric)
                rows.append(
                    {
                        "device": grid.device,
                        "baseline": grid.baseline,
                        "metric": "speedup_ratio" if metric is Metric.SPEEDUP else metric,
                        **summary(pairs.a, pairs.b, metric),
                        **dict(zip(("left_out_a", "left_out_b"), left_out, strict=True)),
                        "inconclusive_a": grid.inconclusive[first],
                        "inconclusive_b": grid.inconclusive[second],
                    }
                )
    return sorted(rows, key=lambda row: row["device"] or "")


def _by_problem(database: Database, pairing: Pairing, a: str, b: str) -> list[Row]:
    """A row for each baseline that the two share, or else one with their correctness alone."""
    rows: dict[tuple[str | None, str | None, str], Row] = {}
    for kind, metrics in ((Metric.SPEEDUP, list(Metric)), (Metric.CORRECT_RATE, [Metric.CORRECT_RATE])):
        for grid, first, second in () if rows else _with_both(pairing, kind, a, b):
            for metric in metrics:
                for position, *values in zip(*grid.pairs(first, second, metric), strict=True):
                    row = rows.setdefault((grid.device, grid.baseline, grid.problems[position]), {})
                    for side, value in zip("ab", values, strict=True):
                        row[f"{metric}_{side}"] = (
                            math.exp(value) if metric is Metric.SPEEDUP else float(value)
                        )
    named = database.rows("SELECT problem, min(problem_name) AS name FROM chosen GROUP BY ALL")
    names = {row["problem"]: row["name"] for row in named}
    listed = [
        {"device": device, "baseline": baseline, "problem_key": key, "problem_name": names.get(key), **row}
        for (device, baseline, key), row in rows.items()
    ]
    order = ("device", "baseline", "problem_name", "problem_key")
    return sorted(listed, key=lambda row: [row[column] or "" for column in order])


def _say_what_is_left_out(pairing: Pairing, a: str, b: str) -> None:
    for grid, first, second in _with_both(pairing, Metric.CORRECT_RATE, a, b):
        if any(left_out := _left_out(grid, first, second, Metric.CORRECT_RATE)):
            counts = (
                f"{count:,} of {name}'s runs" for count, name in zip(left_out, (a, b), strict=True) if count
            )
            _log.warning(
                "Left out %s%s, for which the other has no result with the same %s.",
                " and ".join(counts),
                f" on {grid.device}" if grid.device else "",
                pairing.cell_words,
            )
    if any(_with_both(pairing, Metric.CORRECT_RATE, a, b)) and not any(
        _with_both(pairing, Metric.SPEEDUP, a, b)
    ):
        _log.warning("Their speedups are over different baselines, so only correctness is compared.")


def _column_with(database: Database, a: str, b: str, columns: list[str]) -> str:
    if a.lower() == b.lower():
        raise UsageError("Name two different things to compare.")
    check_columns(database.snapshot, columns)
    known = []
    for column in columns:
        query = f"SELECT DISTINCT {expression(column)}::VARCHAR FROM runs ORDER BY 1"
        values = database.table(query)[0].drop_null().to_pylist()
        if {a.lower(), b.lower()} <= {value.lower() for value in values}:
            return column
        known.append(f"{column}: {', '.join(values[:20]) or 'none'}")
    raise UsageError(
        f"{a!r} and {b!r} are not two values of one column. The warehouse has {'; '.join(known)}."
    )
