"""Results of several models or sweeps, laid out so that any two can be paired on what both attempted.

A cell is one problem in one setting: the GPU, the mode, and the model where that is not what is compared. Two sides
are paired in the cells that both have. The differences are then averaged within each problem, which is the unit of
every interval and test.
"""

import logging
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.analytics.catalogue import text_of
from pipeline.analytics.database import Database, Row
from pipeline.analytics.scores import (
    Selection,
    baseline_columns,
    define_results,
    define_scores,
    inconclusive_runs,
    untried_runs,
)
from pipeline.analytics.selection import condition, expression
from pipeline.analytics.statistics import Values
from pipeline.choices import Basis, Metric

_log = logging.getLogger(__name__)
_SETTINGS = {"hardware": "GPU", "mode": "mode", "model": "model"}


class Pairs(NamedTuple):
    problems: NDArray[np.intp]
    """Positions in the grid's `problems`."""
    a: Values
    b: Values


@dataclass(frozen=True)
class Grid:
    """Sides by cells, for one device and one baseline."""

    device: str | None
    baseline: str | None
    """What its speedups are over, where the chosen runs differ in that."""
    sides: list[str]
    problems: list[str]
    problem_of_cell: NDArray[np.intp]
    runs: Values
    inconclusive: list[int]
    """For each side, how many of its runs are in no cell because they are inconclusive."""
    values: dict[Metric, Values]
    """NaN where a side has no result. A speedup is given as its logarithm."""

    def shared(self, a: int, b: int, metric: Metric) -> NDArray[np.bool_]:
        return np.asarray(~np.isnan(self.values[metric][a] + self.values[metric][b]))

    def sides_with(self, metric: Metric) -> list[int]:
        return [side for side, values in enumerate(self.values[metric]) if not np.isnan(values).all()]

    def by_problem(self, side: int, metric: Metric, cells: NDArray[np.bool_]) -> Values:
        """The side's mean over these cells, for each problem that has one."""
        counts = np.bincount(owners := self.problem_of_cell[cells])
        return np.bincount(owners, self.values[metric][side, cells])[counts > 0] / counts[counts > 0]

    def pairs(self, a: int, b: int, metric: Metric) -> Pairs:
        """Pairs two sides' results over the cells that both have."""
        shared = self.shared(a, b, metric)
        problems = np.flatnonzero(np.bincount(self.problem_of_cell[shared]))
        return Pairs(problems, self.by_problem(a, metric, shared), self.by_problem(b, metric, shared))


class Pairing:
    def __init__(self, database: Database, column: str, selection: Selection) -> None:
        """The values of `column` are the sides. The selection's basis must be settled."""
        self._database, self._column, self._selection = database, column, selection
        self.settings = self._settings()
        """The columns that are paired on, besides the problem."""
        claimed = selection.basis is Basis.CLAIMED
        self._baselines = baseline_columns(database, selection.filters) if claimed else []
        self._grids: dict[tuple[str, ...], list[Grid]] = {}

    @property
    def cell_words(self) -> str:
        *others, last = ["problem", *(_SETTINGS[column] for column in self.settings)]
        return f"{', '.join(others)} and {last}" if others else last

    def grids(self, metric: Metric) -> list[Grid]:
        """The grids to compare on. Correctness needs no baseline, but speeds get a grid for each baseline."""
        apart = () if metric is Metric.CORRECT_RATE else tuple(self._baselines)
        if apart not in self._grids:
            self._grids[apart] = self._load(apart)
        return self._grids[apart]

    def _settings(self) -> list[str]:
        """The settings that two runs must share to be paired.

        A setting is left out if all the runs that state it agree.

        Between two sweeps, one that they do not share is what is being compared.
        """
        where, parameters = condition(self._selection.filters)
        rows = self._database.rows(
            f"""
            SELECT DISTINCT lower({expression(self._column)}::VARCHAR) AS side, card AS hardware, mode, model
            FROM (FROM ({text_of("placed")}) WHERE {where}) LEFT JOIN cards ON name = hardware
            """,
            parameters,
        )
        settings = []
        for column, words in _SETTINGS.items():
            sides = defaultdict(set)
            for row in rows:
                sides[row[column]].add(row["side"])
            if column == self._column or len(sides.keys() - {None}) < 2:
                continue
            if self._column == "model" or any(len(having) > 1 for having in sides.values()):
                settings.append(column)
            else:
                _log.warning(
                    "They have no %s in common, so the difference includes that of the %s.", words, words
                )
        return settings

    def _load(self, apart: tuple[str, ...]) -> list[Grid]:
        database, basis = self._database, self._selection.basis or Basis.CLAIMED
        by = list(dict.fromkeys([self._column, *self.settings, *apart]))
        # Where the sides are GPUs, their names must stay as they are.
        groups = define_scores(database, by, self._selection, as_cards=self._column != "hardware").to_pylist()
        define_results(database, basis)
        untried = 0 if basis is Basis.CLAIMED else untried_runs(database)
        if untried and not self._grids:
            _log.warning(
                "%s runs have not been verified. Until they are, only verified kernels are paired, and runs that "
                "submitted nothing are left out, so that they do not count before the others.",
                f"{untried:,}",
            )
        database.execute(
            f"CREATE OR REPLACE TEMP TABLE cells AS {text_of('cells')}", {"only_kernels": bool(untried)}
        )
        boards: defaultdict[str | None, list[Row]] = defaultdict(list)
        for group in groups:
            if group[self._column] is not None:
                boards[", ".join(str(group[column] or "unstated") for column in apart) or None].append(group)
        devices = [row["device"] for row in database.rows("SELECT DISTINCT device FROM cells ORDER BY 1")]
        return [
            self._grid(device, baseline, members)
            for device in devices
            for baseline, members in sorted(boards.items())
            if device or basis is Basis.CLAIMED
        ]

    def _grid(self, device: str | None, baseline: str | None, groups: list[Row]) -> Grid:
        names = {str(group[self._column]).lower(): str(group[self._column]) for group in reversed(groups)}
        sides = sorted(names)
        settings = list(dict.fromkeys(tuple(group[column] for column in self.settings) for group in groups))
        of_groups = self._database.connection.execute(
            """
            WITH own AS (
                SELECT * FROM cells
                JOIN (SELECT unnest($groups) AS group_number, unnest($sides) AS side, unnest($settings) AS setting)
                    USING (group_number)
                WHERE device IS NOT DISTINCT FROM $device
            )
            SELECT
                side, problem,
                dense_rank() OVER (ORDER BY problem) - 1 AS position,
                dense_rank() OVER (ORDER BY problem, setting) - 1 AS cell,
                sum(runs)::DOUBLE AS runs,
                coalesce(avg(COLUMNS(['correct_rate', 'fast_1', 'speedup'])), 'nan'::DOUBLE)
            FROM own
            GROUP BY side, problem, setting
            """,
            {
                "groups": [group["group_number"] for group in groups],
                "sides": [sides.index(str(group[self._column]).lower()) for group in groups],
                "settings": [settings.index(tuple(group[c] for c in self.settings)) for group in groups],
                "device": device,
            },
        ).fetchall()
        side, problem, position, cell, *figures = zip(*of_groups, strict=True) if of_groups else [()] * 8
        problem_of_cell = np.zeros(max(cell, default=-1) + 1, np.intp)
        problem_of_cell[list(cell)] = position
        runs, *values = np.full((len(figures), len(sides), len(problem_of_cell)), np.nan)
        for matrix, figure in zip((runs, *values), figures, strict=True):
            matrix[list(side), list(cell)] = figure
        problems = [key for _, key in sorted(set(zip(position, problem, strict=True)))]
        inconclusive, counts = [0] * len(sides), inconclusive_runs(self._database)
        for group in groups:
            inconclusive[sides.index(str(group[self._column]).lower())] += counts[
                group["group_number"], device
            ]
        return Grid(
            device,
            baseline,
            [names[side] for side in sides],
            problems,
            problem_of_cell,
            np.nan_to_num(runs),
            inconclusive,
            dict(zip(Metric, values, strict=True)),
        )
