"""Scoring on a folder of problems. A problem with no run counts as failed, and runs of other problems are left out."""

import logging
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from pipeline.analytics.database import Database, Row, literal
from pipeline.analytics.selection import condition, expression, quoted
from pipeline.errors import UsageError
from pipeline.ingest.tables.sheet import column_key
from pipeline.problem_files import ProblemFile, parse_name, problem_files, titles_agree
from pipeline.runs import Filters
from schemas import Run, arrow_schema

_log = logging.getLogger(__name__)
_OF_A_PROBLEM = ("level", "problem_id", "problem_name", "problem_key")


def with_problem_set(
    database: Database, folder: Path, by: Sequence[str], filters: Filters
) -> tuple[str, list[object]]:
    """SQL, with its parameters, for the runs of the table `filtered` that are of the set and for the missing ones."""
    if database.made_from.get("given_set") != (folder, filters):
        _define_set(database, folder)
        database.made_from["given_set"] = folder, filters
    of_entrant = [column for column in by if column not in _OF_A_PROBLEM]
    entrant = ", ".join(["1", *map(expression, of_entrant)])
    kept = [quoted(column) for column in of_entrant if column in Run.model_fields]
    if extras := [column for column in of_entrant if column not in Run.model_fields]:
        cells = (f"{{'name': {literal(column_key(name))}, 'value': {expression(name)}}}" for name in extras)
        kept.append(f"[{', '.join(cells)}] AS extra")
    where, parameters = condition({column: filters[column] for column in _OF_A_PROBLEM if column in filters})
    query = f"""
        WITH runs_of_set AS (
            SELECT filtered.* REPLACE (
                set_key AS problem_key, count(claimed_outcome) OVER (PARTITION BY {entrant}) > 0 AS must_pass
            )
            FROM filtered
            JOIN set_keys ON (filtered.problem_key, filtered.level) IS NOT DISTINCT FROM (run_key, run_level)
        ),
        entrants AS (
            SELECT {"".join(f"{column}, " for column in kept)}
                count(claimed_outcome) > 0 AS must_pass, list(DISTINCT set_key) AS present
            FROM filtered
            LEFT JOIN set_keys ON (filtered.problem_key, filtered.level) IS NOT DISTINCT FROM (run_key, run_level)
            GROUP BY ALL
        )
        FROM runs_of_set
        UNION ALL BY NAME
        SELECT * EXCLUDE (present), true AS is_missing
        FROM entrants, (FROM given_set WHERE {where})
        WHERE NOT list_contains(present, problem_key)
    """
    return query, parameters


def _define_set(database: Database, folder: Path) -> None:
    """`given_set` has the problems, and `set_keys` says which of them a run's own key and level stand for."""
    problems = {problem.key: problem for problem in problem_files(folder)}
    if not problems:
        raise UsageError(f"{folder} holds no problem: no Python file there defines get_inputs.")
    attempted = database.rows(
        "SELECT problem_key, level, min(problem_id) AS problem_id, min(problem_name) AS problem_name, count(*) AS runs "
        "FROM filtered GROUP BY ALL ORDER BY ALL"
    )
    numbered = {problem.name[:2]: problem for problem in reversed(problems.values())}
    pairs = [(row, problems.get(row["problem_key"]) or _by_number(row, numbered)) for row in attempted]
    if others := [row for row, problem in pairs if not problem]:
        example = (
            others[0]["problem_name"] or f"level {others[0]['level']}, problem {others[0]['problem_id']}"
        )
        if len(others) == len(pairs):
            raise UsageError(f"None of these runs is of a problem in {folder}. One is of {example}.")
        count = sum(row["runs"] for row in others)
        _log.warning(
            "Left out %s runs of problems that are not in %s, such as %s.", f"{count:,}", folder, example
        )

    levels = {row["level"] for row, problem in pairs if problem}
    only_level = levels.pop() if len(levels) == 1 else None
    rows = [
        dict(zip(_OF_A_PROBLEM, (p.name.level or only_level, p.name.number, p.file.name, key), strict=True))
        for key, p in problems.items()
    ]
    keys = [
        {"run_key": row["problem_key"], "run_level": row["level"], "set_key": problem.key}
        for row, problem in pairs
        if problem
    ]
    of_keys = pa.schema({"run_key": pa.string(), "run_level": pa.int64(), "set_key": pa.string()})
    of_set = pa.schema(map(arrow_schema(Run).field, _OF_A_PROBLEM))
    database.connection.register("given_set", pa.Table.from_pylist(rows, of_set))
    database.connection.register("set_keys", pa.Table.from_pylist(keys, of_keys))


def _by_number(run: Row, numbered: dict[tuple[int | None, int | None], ProblemFile]) -> ProblemFile | None:
    name = run["problem_name"] or ""
    stated = parse_name(name)
    level, number = run["level"] or stated.level, run["problem_id"] or stated.number
    problem = None if number is None else numbered.get((level, number)) or numbered.get((None, number))
    return problem if problem and titles_agree(name, problem.file.name) else None
