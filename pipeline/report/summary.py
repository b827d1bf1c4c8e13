"""What the report says of all the chosen runs together."""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from operator import itemgetter

from markupsafe import Markup

from pipeline.analytics import listings
from pipeline.analytics.catalogue import text_of
from pipeline.analytics.database import Database, Row
from pipeline.analytics.leaderboard import leaderboard
from pipeline.analytics.ranking import rank
from pipeline.analytics.scores import Selection
from pipeline.analytics.selection import condition
from pipeline.choices import Basis, Metric
from pipeline.report import charts
from pipeline.report.links import run_page, runs_with, tag
from pipeline.report.listing import listing
from pipeline.report.problems import problems_of

_MOST_POINTS = 5000


class Summary:
    def __init__(self, database: Database, selection: Selection) -> None:
        self._database = database
        filters = selection.filters
        where, parameters = condition(filters)
        database.execute(f"CREATE TABLE reported AS FROM ({text_of('placed')}) WHERE {where}", parameters)
        self.runs: list[Row] = [
            run | {"tags": _tags(run)} for run in database.rows(text_of("report", "runs"))
        ]
        self.standings = Counter(run["standing"] for run in self.runs)
        self.tagged = Counter(name for run in self.runs for name in run["tags"])
        self.unproven = self.tagged[tag("clock", "unproven")]
        self.findings = listings.audit(database, filters, (), summary=True).to_pylist()
        self.failures, self.endings = (
            [
                row | {"tag": _cause_tag(kind, row)}
                for row in listings.failures(database, filters, terminal=terminal, each=False).to_pylist()
            ]
            for kind, terminal in (("failure", False), ("ending", True))
        )
        board = leaderboard(database, by=["model"], selection=selection, k=1)
        self.bases = [basis for basis in Basis if f"{basis}_n" in board.column_names]
        self.boards: defaultdict[str | None, list[Row]] = defaultdict(list)
        """By device."""
        for row in board.to_pylist():
            groups = [column for column in ("model", "hardware", "baseline") if column in row]
            name = " on ".join(filter(None, (row[column] for column in groups))) or "(unknown)"
            tags = [tag(column, row[column]) for column in groups]
            correct = {basis: [*tags, _correct_tag(basis, row["device"])] for basis in self.bases}
            self.boards[row["device"]].append(row | {"name": name, "tags": tags, "correct_tags": correct})
        self.ranks = self._ranks(selection, board.to_pylist())
        self.problems = problems_of(database, self.runs)
        self.models = [model for model, _ in Counter(run["model"] for run in self.runs).most_common()]

    def _ranks(self, selection: Selection, board: list[Row]) -> dict[str | None, list[Row]]:
        """The ranks on each device.

        They go by verified results once every run has been tried, and by claims until then.
        """
        if len({row["model"] for row in board}) < 2:
            return {}
        is_settled = Basis.VERIFIED in self.bases and not any(row["untried"] for row in board)
        selection = replace(selection, basis=Basis.VERIFIED if is_settled else Basis.CLAIMED)
        ranks = rank(self._database, by="model", metric=Metric.CORRECT_RATE, selection=selection, pairs=False)
        return {device: list(rows) for device, rows in groupby(ranks.to_pylist(), itemgetter("device"))}

    @property
    def listing(self) -> dict[str, object]:
        return listing(self.runs)

    @cached_property
    def rate_charts(self) -> dict[str | None, Markup]:
        def points(board: list[Row]) -> list[Row]:
            return [
                {
                    "group": row["name"],
                    "basis": str(basis),
                    "rate": row[f"{basis}_correct_rate"],
                    "low": row[f"{basis}_correct_rate_low"],
                    "high": row[f"{basis}_correct_rate_high"],
                    "link": runs_with(f"{row['name']}: {basis} correct", *row["correct_tags"][basis]),
                }
                for row in board
                for basis in self.bases
                if row[f"{basis}_correct_rate"] is not None
            ]

        return {
            device: charts.rates(rows) for device, board in self.boards.items() if (rows := points(board))
        }

    @cached_property
    def speedup_charts(self) -> dict[str, Markup]:
        by_device = defaultdict(list)
        for row in self._database.rows(text_of("report", "speedups")):
            card = "same kind of card" if row["comparable"] else "another or unnamed card"
            by_device[row["device"]].append(row | {"card": card, "link": run_page(row["run_id"])})
        return {
            device: charts.claimed_against_measured(rows[:_MOST_POINTS]) for device, rows in by_device.items()
        }

    @cached_property
    def failure_chart(self) -> Markup | None:
        rows = [
            {
                "cause": cause.replace("_", " "),
                "blame": blame,
                "runs": self.tagged[tag("cause", cause, blame)],
                "link": runs_with(cause, tag("cause", cause, blame)),
            }
            for cause, blame in dict.fromkeys((row["cause"], row["blame"]) for row in self.failures)
        ]
        return charts.failures(rows) if rows else None


def _tags(run: Row) -> set[str]:
    tags = {
        *(
            tag(column, run[column])
            for column in ("model", "hardware", "baseline", "problem_key", "standing", "clock")
        ),
        *(_correct_tag(Basis.VERIFIED, passed["device"]) for passed in run["passes"]),
        *(_correct_tag(Basis.ROBUST, passed["device"]) for passed in run["passes"] if passed["robust"]),
        *(tag("finding", *finding) for finding in run["findings"]),
        *(tag("severity", finding[0]) for finding in run["findings"]),
        *(tag("cause", failure["cause"], failure["blame"]) for failure in run["failures"]),
        *(_cause_tag("failure", failure) for failure in run["failures"]),
        _cause_tag("ending", run),
    }
    if run["claimed_outcome"] == "correct":
        tags |= {_correct_tag(Basis.CLAIMED, None), tag("decided", run["standing"] != "claimed")}
        tags.add(tag("upheld", run["verdict"] == "verified"))
    elif run["verdict"] == "verified":
        tags.add(tag("rescued"))
    return tags


def _correct_tag(basis: Basis, device: str | None) -> str:
    return tag("correct", basis, None if basis is Basis.CLAIMED else device)


def _cause_tag(kind: str, row: Row) -> str:
    """The tag of a failure's cause. One that no rule matches is tagged by its diagnostic."""
    return tag(kind, row["stage"], row["cause"], row["blame"], row["cause"] == "unknown" and row["evidence"])
