"""Claimed, verified and robust results side by side."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from pipeline.analytics.catalogue import text_of
from pipeline.analytics.database import Database, Row, table_of
from pipeline.analytics.scores import Selection, baseline_columns, define_results, define_scores, has_verdicts
from pipeline.analytics.statistics import exponentiated, rate_interval, ratio_interval
from pipeline.choices import Basis

_RATES = ("correct_rate", "fast_0", "fast_1", "fast_2")
_COUNTS = ("n", "correct", "timed", "faster")
_CLOCKS = ("timed_by_witness", "timed_by_wall", "timed_unproven")
_UNDECIDED = ("untried", "inconclusive")
_SEARCH = ("searched", "survived_search")
_BOUNDS = ("correct_rate_min", "correct_rate_max")
_FIGURES = (
    *(name + end for name in (*_RATES, "geomean") for end in ("", "_low", "_high")),
    *("median", "pass_at_k", *_BOUNDS, "solved"),
)


def leaderboard(database: Database, *, by: Sequence[str], selection: Selection, k: int) -> pa.Table:
    """The leaderboard's rows. With no basis given, it is `verified` if any chosen run has a verdict."""
    by = list(dict.fromkeys(by))
    groups = define_scores(database, by, selection)
    bases = list(Basis) if has_verdicts(database) else [Basis.CLAIMED]
    apart = [column for column in baseline_columns(database) if column not in by]
    if apart and len(bases) == 1:
        groups = define_scores(database, by := [*by, *apart], replace(selection, basis=Basis.CLAIMED))
    # Measured speedups all have one baseline, so their groups stay whole. A claimed figure that would mix
    # baselines is left out.
    pooled = _over_several_baselines(database) if apart and len(bases) > 1 else set()
    names = {row.pop("group_number"): row for row in groups.to_pylist()}

    boards: defaultdict[tuple[int, str], Row] = defaultdict(dict)
    define_results(database, *bases)
    for row in database.rows(text_of("leaderboard"), {"k": k}):
        basis = Basis(row["basis"])
        board = boards[row["group_number"], row["device"] or ""]
        board |= {name: row[name] for name in ("device", "runs", "problems", "missing")}
        is_partial = basis is not Basis.CLAIMED and _is_partial(row)
        has_speeds = basis is not Basis.CLAIMED or row["group_number"] not in pooled
        figures = _figures(row, has_rates=not is_partial, has_speeds=has_speeds)
        board |= {f"{basis}_{name}": value for name, value in figures.items()} | names[row["group_number"]]
        if basis is Basis.VERIFIED:
            board["unverified_share"] = 1 - row["n"] / (row["runs"] + row["missing"])
            board["tokens_per_verified"] = None if is_partial else row["tokens_per_correct"]
            board |= {name: row[name] for name in (*_CLOCKS, *_UNDECIDED, *_SEARCH)}
    ranked_by = (selection.basis or Basis.VERIFIED) if len(bases) > 1 else Basis.CLAIMED
    position = {number: position for position, number in enumerate(names)}
    rows = [
        boards[key]
        for key in sorted(boards, key=lambda key: (_rank(boards[key], ranked_by), position[key[0]]))
    ]
    return table_of(rows, _schema(list(groups.schema)[: len(by)], bases))


def _over_several_baselines(database: Database) -> set[int]:
    query = """
        SELECT group_number
        FROM chosen
        LEFT JOIN cards ON name = hardware
        WHERE claimed_speedup > 0
        GROUP BY ALL
        HAVING count(DISTINCT card) > 1 OR count(DISTINCT coalesce(lower(baseline), '')) > 1
    """
    return {row["group_number"] for row in database.rows(query)}


def _is_partial(row: Row) -> bool:
    """Whether some kernels are still untried.

    The rate is too low until then, since runs with no kernel are decided at once.
    """
    return bool(row["untried"] or (not row["kernels"] and row["n"] < row["runs"] + row["missing"]))


def _figures(row: Row, *, has_rates: bool, has_speeds: bool) -> Row:
    if not row["n"]:
        return {"n": 0}
    figures = {name: row[name] for name in ("n", "correct", "timed", *_BOUNDS)}
    *rates, log_sums, timed = np.array(row["per_problem"]).T
    # With correct runs but no times, how many are fast is unknown, not zero.
    has_times = has_speeds and (row["timed"] or not row["correct"])
    if has_rates:
        figures |= {"pass_at_k": row["pass_at_k"], "solved": float(rates[0].sum()), "problems": len(timed)}
        for name, values in list(zip(_RATES, rates, strict=True))[: None if has_times else 1]:
            figures[name] = float(values.mean())
            figures[f"{name}_low"], figures[f"{name}_high"] = rate_interval(values)
    if has_times:
        figures |= {name: row[name] for name in ("faster", "median")}
    if has_times and row["timed"]:
        figures["geomean"] = math.exp(log_sums.sum() / timed.sum())
        figures["geomean_low"], figures["geomean_high"] = exponentiated(ratio_interval(log_sums, timed))
    return figures


def _rank(board: Row, basis: Basis) -> tuple[object, ...]:
    """The key that orders the groups.

    One that is still being verified is placed by the rate that it is sure to reach.
    """
    scores = [
        score
        for b in (basis, Basis.CLAIMED)
        for score in (
            board.get(f"{b}_correct_rate", board.get(f"{b}_correct_rate_min")),
            board.get(f"{b}_fast_1"),
        )
    ]
    return (
        board["device"] is None,
        board["device"] or "",
        *(1 if score is None else -score for score in scores),
    )


def _schema(by: list[pa.Field], bases: list[Basis]) -> pa.Schema:
    fields = [*by, ("device", pa.string()), *((name, pa.int64()) for name in ("runs", "problems", "missing"))]
    for basis in bases:
        fields += [(f"{basis}_{name}", pa.int64()) for name in (*_COUNTS, "problems")]
        fields += [(f"{basis}_{name}", pa.float64()) for name in _FIGURES]
    if Basis.VERIFIED in bases:
        fields += [("tokens_per_verified", pa.float64()), ("unverified_share", pa.float64())]
        fields += [(name, pa.int64()) for name in (*_CLOCKS, *_UNDECIDED, *_SEARCH)]
    return pa.schema(fields)
