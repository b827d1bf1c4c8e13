"""The SQL files. Each opens with a comment that says what it is."""

from importlib.resources import files
from itertools import takewhile

_SQL = files(__package__) / "sql"

VIEWS = (
    "gpus",
    "cards",
    "kernel_verdicts",
    "best_verdicts",
    "submissions",
    "audited_claims",
    "claimed_and_measured",
    "findings",
    "failure_rules",
    "failures",
    "run_failures",
    "attempts",
    "behaviours",
)
"""The views, each listed after those that it reads."""


def text_of(*path: str) -> str:
    return _SQL.joinpath(*path[:-1], f"{path[-1]}.sql").read_text(encoding="utf-8")


def names_in(folder: str) -> list[str]:
    return sorted(
        file.name.removesuffix(".sql") for file in (_SQL / folder).iterdir() if file.name.endswith(".sql")
    )


def description_of(sql: str) -> str:
    return " ".join(line[3:] for line in takewhile(lambda line: line.startswith("-- "), sql.split("\n")))


def view_text(name: str) -> str:
    if name != "findings":
        return text_of("views", name)
    columns = "run_id, turn_index::BIGINT AS turn_index, call_index::BIGINT AS call_index"
    rules = (
        f"SELECT {columns}, '{rule}' AS rule, severity, metric, printed, explanation FROM (\n{text_of('rules', rule)})"
        for rule in names_in("rules")
    )
    shared = "WITH audited_claims AS MATERIALIZED (FROM main.audited_claims)\n"
    return "-- One row per audit rule that a claim breaks.\n" + shared + "\nUNION ALL\n".join(rules)
