"""PopcornBench's `all_results.csv`: one row per run, with no code and no runtimes."""

from pipeline.choices import DecimalMark
from pipeline.ingest.accounts.account import Account, Exactness, Reading
from pipeline.ingest.accounts.values import as_bool, as_float, as_int, as_keyword, measured
from pipeline.ingest.benchmarks.evaluation import claim_of
from pipeline.ingest.reading.document import Content, Document
from pipeline.ingest.tables.cells import is_blank
from pipeline.ingest.tables.notation import Notation, tidy
from pipeline.ingest.tables.rows import Complaints
from schemas import Harness, Run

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
_COUNTS = (
    "level",
    "problem_id",
    "total_turns",
    "llm_total_tokens",
    "timeout_events",
    "mid_pass_step",
    "num_tool_calls",
)
"""Of this table, and of the analysis beside it."""


def recognises(document: Content) -> bool:
    return document.table.has("folder", "model", "level", "problem_id", "outcome")


def read(document: Document) -> Reading:
    rows, shortfall = rows_of(document, document.options.decimal)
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
        for row in rows
    ]
    return Reading.of(accounts, shortfall=shortfall)


def rows_of(content: Content, mark: DecimalMark | None) -> tuple[list[dict[str, str]], str]:
    """The table's rows, with plain numbers, and without the notes and totals under it.

    Also returns what was not understood.
    """
    sheet, numeric, complaints = content.table.sheet, {*_COUNTS, *_METRICS}, Complaints()
    notation = Notation(sheet, numeric, mark)
    rows = [
        {column: tidy(str(cell)) for column, cell in row.items()}
        for row in sheet.rows
        if ("problem_id" in row and "outcome" in row) or "task" in row
    ]
    for row in rows:
        for column in sorted(numeric & row.keys()):
            try:
                if not is_blank(cell := row[column]) and cell.lower() != "inf":
                    row[column] = notation.plain(cell, column, is_whole=column in _COUNTS)
            except ValueError as error:
                complaints.add(column, row.pop(column), error)
    return rows, "; ".join([*sheet.warnings, *complaints.warnings(len(rows))])


def run_of(row: dict[str, str]) -> Run:
    return Run(
        sweep=row.get("folder"),
        harness=Harness.POPCORNBENCH,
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
