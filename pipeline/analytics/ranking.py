"""Every model against every other, on what both attempted."""

import logging
import math
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pipeline.analytics.comparison import INCONCLUSIVE, SUMMARY, summary
from pipeline.analytics.database import Database, Row, table_of
from pipeline.analytics.pairing import Grid, Pairing, Pairs
from pipeline.analytics.scores import Selection, settle_basis
from pipeline.analytics.statistics import Values, holm, paired_p_value
from pipeline.choices import Metric
from pipeline.runs import check_columns

_log = logging.getLogger(__name__)
ALPHA = 0.05
"""The chance that any pair of equal models is declared different."""
_BOARD = tuple((name, pa.string()) for name in ("basis", "metric", "device", "baseline"))


class Duel(NamedTuple):
    """Two sides that have a problem in common, by their positions in the grid."""

    a: int
    b: int
    pairs: Pairs
    p_corrected: float

    @property
    def gap(self) -> float:
        return float((self.pairs.a - self.pairs.b).mean())

    @property
    def winner(self) -> int | None:
        return None if self.p_corrected > ALPHA else self.a if self.gap > 0 else self.b


def rank(database: Database, *, by: str, metric: Metric, selection: Selection, pairs: bool) -> pa.Table:
    """One row for each value of `by`, or with `pairs` one for each two of them."""
    check_columns(database.snapshot, [by])
    selection = settle_basis(database, selection)
    pairing, rows = Pairing(database, by, selection), list[Row]()
    for grid in pairing.grids(metric):
        duels = duels_in(grid, metric)
        leads = leads_in(grid, duels)
        board = {"basis": selection.basis, "metric": metric, "device": grid.device, "baseline": grid.baseline}
        made = _pair_rows(grid, metric, duels, leads) if pairs else _side_rows(grid, metric, duels, leads, by)
        rows += [row | board for row in made]
        if unpaired := math.comb(len(grid.sides_with(metric)), 2) - len(duels):
            _log.warning(
                "%s of the pairs have no result with the same %s, and count as tied.",
                unpaired,
                pairing.cell_words,
            )
    return table_of(rows, _pair_schema() if pairs else _side_schema(by))


def duels_in(grid: Grid, metric: Metric) -> list[Duel]:
    every = ((a, b, grid.pairs(a, b, metric)) for a, b in combinations(range(len(grid.sides)), 2))
    met = [(a, b, pairs) for a, b, pairs in every if len(pairs.problems)]
    corrected = holm([paired_p_value(pairs.a - pairs.b) for _, _, pairs in met])
    return [Duel(*duel, p) for duel, p in zip(met, corrected, strict=True)]


def leads_in(grid: Grid, duels: list[Duel]) -> Values:
    """How far each side is ahead of the average one: the numbers whose differences fit the paired ones best.

    They come from paired differences alone, so easier problems, GPUs or modes give no advantage.
    """
    weights, gaps = np.zeros((2, len(grid.sides), len(grid.sides)))
    for duel in duels:
        weights[duel.a, duel.b] = weights[duel.b, duel.a] = len(duel.pairs.problems)
        gaps[duel.a, duel.b], gaps[duel.b, duel.a] = duel.gap, -duel.gap
    leads = np.linalg.lstsq(np.diag(weights.sum(1)) - weights, (weights * gaps).sum(1))[0]
    return np.asarray(np.round(leads, 12) + 0.0)


def _side_rows(grid: Grid, metric: Metric, duels: list[Duel], leads: Values, by: str) -> list[Row]:
    beats = np.zeros((len(leads), len(leads)), bool)
    paired = ~np.isnan(grid.values[metric]) & (len(leads) == 1)  # one alone needs no partner
    for duel in duels:
        beats[duel.a, duel.b], beats[duel.b, duel.a] = duel.winner == duel.a, duel.winner == duel.b
        paired[[duel.a, duel.b]] |= grid.shared(duel.a, duel.b, metric)
    order = sorted(grid.sides_with(metric), key=lambda side: (not paired[side].any(), -leads[side]))
    plain = math.exp if metric is Metric.SPEEDUP else float
    rows = []
    for side in order:
        own = grid.by_problem(side, metric, paired[side])
        rows.append(
            {
                "rank": 1 + int(beats[:, side].sum()),
                "worst_rank": len(order) - int(beats[side].sum()),
                by: grid.sides[side],
                "score": plain(own.mean()) if len(own) else None,
                "lead": plain(leads[side]) if len(own) else None,
                "problems": len(own),
                "runs": int(grid.runs[side, paired[side]].sum()),
                "left_out": int(grid.runs[side, ~paired[side]].sum()),
                "inconclusive": grid.inconclusive[side],
                "tied_with": [
                    grid.sides[o] for o in order if o != side and not (beats[side, o] or beats[o, side])
                ],
            }
        )
    return rows


def _pair_rows(grid: Grid, metric: Metric, duels: list[Duel], leads: Values) -> list[Row]:
    """A row for each pair of sides, with the one that leads as `a`."""
    rows = {}
    for duel in duels:
        (a, first), (b, second) = sorted(
            [(duel.a, duel.pairs.a), (duel.b, duel.pairs.b)], key=lambda side: -leads[side[0]]
        )
        rows[-leads[a], a, -leads[b], b] = {
            "name_a": grid.sides[a],
            "name_b": grid.sides[b],
            **summary(first, second, metric),
            "inconclusive_a": grid.inconclusive[a],
            "inconclusive_b": grid.inconclusive[b],
            "p_corrected": duel.p_corrected,
            "winner": None if duel.winner is None else grid.sides[duel.winner],
        }
    return [rows[key] for key in sorted(rows)]


def _side_schema(by: str) -> pa.Schema:
    figures = [
        *((name, pa.int64()) for name in ("rank", "worst_rank")),
        (by, pa.string()),
        *((name, pa.float64()) for name in ("score", "lead")),
        *((name, pa.int64()) for name in ("problems", "runs", "left_out", "inconclusive")),
        ("tied_with", pa.list_(pa.string())),
    ]
    return pa.schema(dict([*figures, *_BOARD]))


def _pair_schema() -> pa.Schema:
    names = [("name_a", pa.string()), ("name_b", pa.string())]
    return pa.schema(
        [*names, *SUMMARY, *INCONCLUSIVE, ("p_corrected", pa.float64()), ("winner", pa.string()), *_BOARD]
    )
