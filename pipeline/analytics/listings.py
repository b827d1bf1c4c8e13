"""Findings and failures, row by row or counted."""

from collections.abc import Sequence

import pyarrow as pa

from pipeline.analytics.database import Database
from pipeline.analytics.selection import condition
from pipeline.choices import Severity
from pipeline.runs import Filters

_BY_SEVERITY = f"list_position({[str(severity) for severity in Severity]}, severity)"


def audit(database: Database, filters: Filters, severities: Sequence[Severity], *, summary: bool) -> pa.Table:
    where, parameters = condition(filters)
    chosen = f"findings JOIN (SELECT run_id, model, problem_name FROM runs WHERE {where}) USING (run_id)"
    rows = f"FROM {chosen} WHERE list_contains(?, severity)"
    parameters.append([str(severity) for severity in severities or Severity])
    if not summary:
        order = f"{_BY_SEVERITY}, run_id, turn_index NULLS FIRST, call_index, rule, metric, printed"
        return database.table(f"SELECT * {rows} ORDER BY {order}", parameters)
    return database.table(
        f"""
        SELECT severity, rule, metric, count(*) AS findings, count(DISTINCT run_id) AS runs,
            unnest(arg_min({{'printed': printed, 'run_id': run_id, 'explanation': explanation}},
                (turn_index IS NOT NULL, run_id, turn_index, printed)))
        {rows} GROUP BY severity, rule, metric ORDER BY {_BY_SEVERITY}, findings DESC, rule, metric
        """,
        parameters,
    )


def failures(database: Database, filters: Filters, *, terminal: bool, each: bool) -> pa.Table:
    """The failures, listed or counted by cause.

    Those that no rule matches are kept apart, so that each of their diagnostics is listed.
    """
    where, parameters = condition(filters)
    view = "run_failures" if terminal else "failures"
    if each:
        chosen = f"{view} JOIN (SELECT run_id, model, problem_name FROM runs WHERE {where}) USING (run_id)"
        return database.table(
            f"FROM {chosen} ORDER BY run_id{'' if terminal else ', turn_index, call_index'}", parameters
        )
    return database.table(
        f"""
        SELECT stage, cause, blame, count(*) AS failures, count(DISTINCT run_id) AS runs,
            count(*) FILTER (overturned) AS overturned, min(run_id) AS run_id,
            arg_min(evidence, (run_id, evidence)) AS evidence
        FROM {view} {f"SEMI JOIN (FROM runs WHERE {where}) USING (run_id)" if filters else ""}
        GROUP BY stage, cause, blame, if(cause = 'unknown', evidence, NULL)
        ORDER BY failures DESC, cause, stage, blame, evidence
        """,
        parameters,
    )
