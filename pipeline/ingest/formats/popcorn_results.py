"""PopcornBench's `all_results.csv`: one row per run, with no code and no runtimes."""

from pipeline.ingest.account import Account, Exactness, Reading, UnreadableError
from pipeline.ingest.document import Content, Document
from pipeline.ingest.evaluation import claim_of
from pipeline.ingest.values import as_bool, as_float, as_int, as_keyword, measured
from schemas import Run

_METRICS = {
    "speedup": ("speedup", "x"),
    "dram_util": ("dram_utilization", "%"),
    "compute_pct": ("compute_utilization", "%"),
    "power_w": ("power", "W"),
    "energy_mj": ("energy", "mJ"),
    "fusion": ("fusion_ratio", "x"),
    "occupancy": ("occupancy", "%"),
    "sol_score": ("sol_score", None),
    "total_turns": ("turns", None),
    "first_correct_step": ("first_passing_turn", None),
    "wall_clock_s": ("wall_clock", "s"),
    "llm_total_tokens": ("tokens_total", None),
}
_NOT_GIVEN = ("", "na", "n/a", "nan", "null", "none", "-", "—", "inf")


def recognises(document: Content) -> bool:
    return document.table.has("folder", "model", "level", "problem_id", "outcome")


def read(document: Document) -> Reading:
    accounts = [
        Account(
            exactness=Exactness.RESULTS_TABLE,
            run=run_of(row),
            claims=[
                c
                for column, (metric, unit) in _METRICS.items()
                for c in claim_of(metric, row.get(column), unit)
            ],
            wall_slack_s=_rounding_of(row.get("wall_clock_s", "")),
        )
        for row in rows_of(document)
    ]
    return Reading.of(accounts, shortfall=document.table.shortfall)


def rows_of(content: Content) -> list[dict[str, str]]:
    """Without notes and totals under the table."""
    rows = [row for row in content.table.rows if ("problem_id" in row and "outcome" in row) or "task" in row]
    for number, row in enumerate(rows, start=1):
        for column in ("level", "problem_id", *_METRICS):
            if as_float(cell := row.get(column, "")) is None and cell.lower() not in _NOT_GIVEN:
                raise UnreadableError(
                    f"row {number} has {cell!r} under {column}, which is not a plain number"
                )
    return rows


def run_of(row: dict[str, str]) -> Run:
    return Run(
        sweep=row.get("folder"),
        variant="popcorn" if as_keyword(row.get("set_id")) == "set1" else None,
        mode=as_keyword(row.get("mode")) or None,
        model=row.get("model_raw") or row.get("model"),
        level=as_int(row.get("level")),
        problem_id=as_int(row.get("problem_id")),
        problem_name=row.get("task"),
        n_turns=as_int(row.get("total_turns")),
        tokens_total=as_int(row.get("llm_total_tokens")) or None,
        wall_s=measured(as_float(row.get("wall_clock_s"))),
        claimed_outcome=as_keyword(row.get("outcome")) or None,
        relabelled=as_bool(row.get("timeout_recovered")) or None,
        claimed_speedup=measured(as_float(row.get("speedup"))),
    )


def _rounding_of(seconds: str) -> float:
    """A spreadsheet may have saved fewer digits."""
    return float(0.5 * 10 ** -len(seconds.partition(".")[2]))
