"""PopcornBench's `trace_analysis.csv`. It has no level, so only its row order says which run a row is of."""

from pipeline.ingest.accounts.account import Account, Exactness, Reading
from pipeline.ingest.accounts.values import as_int
from pipeline.ingest.benchmarks.evaluation import claim_of
from pipeline.ingest.formats import popcorn_results
from pipeline.ingest.reading.document import Document

_METRICS = {
    "timeout_events": "timeouts",
    "mid_pass_step": "first_passing_turn",
    "num_tool_calls": "tool_calls",
}
_KEY = ("folder", "model", "problem_id")


def recognises(document: Document) -> bool:
    return document.table.has(*_KEY, "num_tool_calls")


def read(document: Document) -> Reading:
    rows, shortfall = popcorn_results.rows_of(document, document.options.decimal)
    for name, file in document.listing(document.file.parent).items():
        other = document.beside(file.parent, file.name) if name.endswith((".csv", ".tsv")) else None
        if other and popcorn_results.recognises(other):
            results = popcorn_results.rows_of(other, document.options.decimal)[0]
            pairs = list(zip(rows, results, strict=False))
            if len(rows) <= len(results) and all(_key(ours) == _key(theirs) for ours, theirs in pairs):
                return Reading.of([_account(*pair) for pair in pairs], shortfall=shortfall)
    return Reading.skipped("its rows name no level, so it needs all_results.csv beside it, in the same order")


def _key(row: dict[str, str]) -> list[str]:
    return [row.get(column, "").casefold() for column in _KEY]


def _account(row: dict[str, str], result: dict[str, str]) -> Account:
    run = popcorn_results.run_of(result).model_copy(
        update={"n_tool_calls": as_int(row.get("num_tool_calls"))}
    )
    claims = [claim for column, metric in _METRICS.items() for claim in claim_of(metric, row.get(column))]
    return Account(exactness=Exactness.DERIVED_TABLE, run=run, claims=claims)
