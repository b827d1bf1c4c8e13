"""Scoring the chosen runs in groups. It makes the temporary tables that leaderboards, rankings and plots read.

chosen    the runs, and a missing one for each problem of a set that has none, with the number of their group
scores    each one's result on each device and basis
results   the same with a row for each `basis`, as `correct` and `speedup`
"""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pyarrow as pa

from pipeline.analytics.catalogue import text_of
from pipeline.analytics.database import Database
from pipeline.analytics.selection import condition, expression, quoted
from pipeline.choices import Basis
from pipeline.errors import UsageError
from pipeline.runs import Filters, check_columns

_log = logging.getLogger(__name__)
_CHOSEN = """
SELECT
    hash(final_kernel_id) AS kernel, reference_id, precision, harness, problem_name,
    tokens_total, cost_usd, claimed_speedup,
    hardware, baseline, is_missing,
    CASE WHEN claimed_outcome IS NOT NULL THEN claimed_outcome = 'correct' WHEN must_pass THEN false END AS claimed,
    coalesce(problem_key, run_id) AS problem,
    is_missing OR submitted_nothing(final_kernel_id, claimed_outcome, reward) AS has_no_kernel,
    {keys}
    (hash({names}) >> 1)::BIGINT AS group_number
FROM ({entries})
"""
_NO_VERDICTS = """
SELECT 0 AS entry, 0 AS group_number, $device::VARCHAR AS device, '' AS verdict, '' AS reason, false AS robust,
    0::DOUBLE AS speedup, '' AS clock, false AS survived
LIMIT 0
"""


@dataclass(frozen=True)
class Selection:
    """Which runs are scored, and on what."""

    filters: Filters = field(default_factory=dict)
    basis: Basis | None = None
    device: str | None = None
    problem_set: Path | None = None


def define_scores(
    database: Database, by: Sequence[str], selection: Selection, *, as_cards: bool = False
) -> pa.Table:
    """Returns each group's number and values. With `as_cards`, `hardware` is the card, however it was spelled."""
    check_columns(database.snapshot, by)
    where, parameters = condition(selection.filters)
    runs = text_of("placed") if "hardware" in (*by, *selection.filters) else "FROM runs"
    if database.snapshot.count("subagents"):
        runs = f"WITH own_runs AS ({runs}) FROM ({text_of('with_subagents')})"
    entries = f"SELECT *, false AS is_missing, false AS must_pass FROM ({runs})"
    if database.snapshot.count("problem_sets") and not selection.problem_set:
        entries = f"WITH entries AS ({entries}) FROM ({text_of('own_sets')})"
    entries = f"FROM ({entries}) WHERE {where}"
    if as_cards:
        entries = (
            f"SELECT e.* REPLACE (card AS hardware) FROM ({entries}) AS e LEFT JOIN cards ON name = hardware"
        )
    if selection.problem_set:
        from pipeline.analytics.problem_set import with_problem_set

        database.execute(f"CREATE OR REPLACE TEMP TABLE filtered AS {entries}", parameters)
        entries, parameters = with_problem_set(database, selection.problem_set, by, selection.filters)
    keys = {f"key_{position}": column for position, column in enumerate(by)}
    values = "".join(f"{expression(column)} AS {key}, " for key, column in keys.items())
    chosen = _CHOSEN.format(keys=values, names=", ".join(keys) or "1", entries=entries)
    database.store_unordered("chosen", chosen, parameters)

    measures = selection.basis is not Basis.CLAIMED and database.snapshot.count("verifications")
    verdicts = text_of("submitted_verdicts") if measures else _NO_VERDICTS
    database.store_unordered(
        "scores",
        f"WITH judged AS MATERIALIZED ({verdicts}) FROM ({text_of('scores')})",
        {"device": _device(database, selection.device) if selection.device else None},
    )
    names = "".join(f"{key} AS {quoted(column)}, " for key, column in keys.items())
    return database.table(f"SELECT DISTINCT {names}group_number FROM chosen ORDER BY ALL")


def define_results(database: Database, *bases: Basis) -> None:
    gains = {Basis.CLAIMED: "claimed_speedup"}
    rows = (
        f"SELECT * REPLACE (if({basis}, {gains.get(basis, 'speedup')}, NULL) AS speedup), "
        f"{basis} AS correct, '{basis}' AS basis FROM scores"
        for basis in bases
    )
    database.execute(f"CREATE OR REPLACE TEMP VIEW results AS {' UNION ALL '.join(rows)}")


def has_verdicts(database: Database) -> bool:
    return bool(database.rows("FROM scores WHERE device IS NOT NULL LIMIT 1"))


def untried_runs(database: Database) -> int:
    """How many runs are still to be verified, on the device that has the fewest left."""
    query = """
        SELECT count(*) FILTER (is_untried) + (SELECT count(*) FROM scores WHERE device IS NULL) AS untried
        FROM scores WHERE device IS NOT NULL GROUP BY device ORDER BY untried LIMIT 1
    """
    return next((int(row["untried"]) for row in database.rows(query)), 0)


def inconclusive_runs(database: Database) -> Counter[tuple[int, str | None]]:
    """Counts the inconclusive runs by group and device. They enter no rate, so they are shown beside each."""
    query = "SELECT group_number, device, count(*) AS runs FROM scores WHERE is_inconclusive GROUP BY ALL"
    return Counter({(row["group_number"], row["device"]): row["runs"] for row in database.rows(query)})


def baseline_columns(database: Database, filters: Filters | None = None) -> list[str]:
    """The columns by which claimed speedups must be kept apart, since they are over different baselines.

    With no filters, it is of the runs that were last chosen, which is quicker.
    """
    where, parameters = condition(filters or {})
    runs = "chosen" if filters is None else "runs"
    timed = f"SELECT DISTINCT hardware, lower(baseline) AS baseline FROM {runs} WHERE claimed_speedup > 0 AND {where}"
    rows = database.rows(timed, parameters)
    hardware = {row["hardware"] for row in rows} - {None}
    if len(hardware) > 1:  # they can be spellings of one card
        hardware = {row["card"] for row in database.rows("FROM cards") if row["name"] in hardware}
    values = {"hardware": hardware, "baseline": {row["baseline"] for row in rows}}
    return [column for column in values if len(values[column]) > 1]


def settle_basis(database: Database, selection: Selection) -> Selection:
    """Chooses the basis for a figure that cannot show bounds.

    With none given, it is `verified` once every chosen run has been tried.
    """
    if selection.basis is Basis.CLAIMED:
        return selection
    define_scores(database, ["model"], selection)
    untried = untried_runs(database)
    if selection.basis:
        if not has_verdicts(database):
            raise UsageError("None of these runs has a verdict yet. `pipeline reverify` gives them one.")
        return selection
    has_claims = bool(database.rows("FROM scores WHERE claimed IS NOT NULL LIMIT 1"))
    if has_verdicts(database) and not (untried and has_claims):
        return replace(selection, basis=Basis.VERIFIED)
    if untried:
        _log.warning(
            "%s of these runs have not been verified, so this goes by the harness's claims. "
            "--basis verified takes those that have.",
            f"{untried:,}",
        )
    return replace(selection, basis=Basis.CLAIMED)


def _device(database: Database, wanted: str) -> str:
    known = [row["device"] for row in database.rows("SELECT DISTINCT device FROM verifications ORDER BY 1")]
    matches = [name for name in known if name == wanted] or [
        name for name in known if wanted.lower() in name.lower()
    ]
    if len(matches) != 1:
        raise UsageError(
            f"{wanted!r} is not one device. Kernels were verified on: {', '.join(known) or 'none yet'}."
        )
    return str(matches[0])
