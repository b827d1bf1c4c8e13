"""The commands that answer questions."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pipeline.choices import Severity
from pipeline.cli.messages import say
from pipeline.cli.options import (
    Format,
    Levels,
    Models,
    RowFormat,
    Runs,
    Sweeps,
    WarehouseDir,
    Where,
    existing_warehouse,
    filters,
)
from pipeline.cli.rows import print_rows, print_table, to_json
from pipeline.cli.verification import Counterexample, write_counterexample
from pipeline.errors import UsageError

if TYPE_CHECKING:
    import pyarrow as pa


def audit(
    severity: Annotated[
        list[Severity] | None, Option(case_sensitive=False, help="Only these findings. Repeats.")
    ] = None,
    summary: Annotated[
        bool, Option("--summary", help="Count them by rule and metric, with one example each.")
    ] = False,
    run: Runs = None,
    model: Models = None,
    level: Levels = None,
    sweep: Sweeps = None,
    where: Where = None,
    style: RowFormat = Format.TABLE,
    warehouse: WarehouseDir = None,
) -> None:
    """List the claims that cannot be true, and why. Needs no GPU."""
    chosen = filters(run, model, level, sweep, where)
    table = existing_warehouse(warehouse).audit(where=chosen, severity=severity or (), summary=summary)
    print_findings(table, style)


def print_findings(table: "pa.Table", style: Format) -> None:
    each = ("severity", "run_id", "turn_index", "metric", "printed", "explanation")
    counts = ("severity", "metric", "findings", "runs", "printed", "explanation")
    print_table(table, style, counts if "findings" in table.column_names else each)


def failures(
    terminal: Annotated[
        bool, Option("--terminal", help="One terminal cause for each failed run, not every call.")
    ] = False,
    each: Annotated[
        bool, Option("--each", help="List them one by one, instead of counting by cause.")
    ] = False,
    run: Runs = None,
    model: Models = None,
    level: Levels = None,
    sweep: Sweeps = None,
    where: Where = None,
    style: RowFormat = Format.TABLE,
    warehouse: WarehouseDir = None,
) -> None:
    """Count the failures by stage, cause and blame, each with a line of evidence."""
    chosen = filters(run, model, level, sweep, where)
    table = existing_warehouse(warehouse).failures(where=chosen, terminal=terminal, each=each)
    hidden = ("stated_cause", "kernel_id", "call_index", "model", "problem_name", "tool")
    print_table(table, style, [name for name in table.column_names if name not in hidden])


def show(
    run: Annotated[str, Argument(help="A run's id, or the start of it.")],
    code: Annotated[bool, Option("--code", help="Also print the submitted kernel.")] = False,
    counterexample: Counterexample = None,
    style: RowFormat = Format.TABLE,
    warehouse: WarehouseDir = None,
) -> None:
    """Tell one run's story: its claims, its calls, its findings and our verdict."""
    from pipeline.cli.story import CALL_COLUMNS, call_rows, print_story

    story = existing_warehouse(warehouse).show(run)
    if counterexample:
        write_counterexample(counterexample, [found["script"] for found in story.counterexamples])
    if style is Format.JSON:
        print(to_json([vars(story)]))
    elif style is Format.TABLE:
        print_story(story, code=code)
    else:
        print_rows(CALL_COLUMNS, call_rows(story), style)


def sql(
    query: Annotated[
        str | None, Argument(help="SQL, the name of a named query, or - to read standard input.")
    ] = None,
    file: Annotated[Path | None, Option(metavar="FILE", help="Read the SQL from this file.")] = None,
    list_queries: Annotated[bool, Option("--list", help="List the named queries.")] = False,
    show_sql: Annotated[
        bool, Option("--show", help="Print the SQL of a named query or view, to start from.")
    ] = False,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write the rows to this Parquet file.")] = None,
    run: Runs = None,
    model: Models = None,
    level: Levels = None,
    sweep: Sweeps = None,
    where: Where = None,
    style: RowFormat = Format.TABLE,
    warehouse: WarehouseDir = None,
) -> None:
    """Run DuckDB's SQL, or a named query, over all tables and views. With a filter, they hold only its runs."""
    from pipeline.analytics import catalogue

    names = catalogue.names_in("questions")
    if show_sql:
        if query not in (*names, *catalogue.VIEWS):
            raise UsageError(
                f"--show takes a named query or a view: {', '.join((*names, *catalogue.VIEWS))}."
            )
        return print(catalogue.text_of("questions", query) if query in names else catalogue.view_text(query))
    if list_queries or not (text := _query_text(query, file)):
        rows = ((name, catalogue.description_of(catalogue.text_of("questions", name))) for name in names)
        return print_rows(("name", "question"), rows, style)
    table = existing_warehouse(warehouse).sql(text, where=filters(run, model, level, sweep, where))
    if not out:
        return print_table(table, style)
    import pyarrow.parquet as pq

    pq.write_table(table, out, compression="zstd")
    return say(f"Wrote {table.num_rows:,} rows to {out}.")


def _query_text(query: str | None, file: Path | None) -> str:
    from pipeline.ingest.reading.decoding import decode

    if file and query:
        raise UsageError("Give a query or --file, not both.")
    if query and query.lower().endswith(".sql") and "\n" not in query and " from " not in query.lower():
        file = Path(query)
    if file:
        try:
            return (decode(file.read_bytes()) or "").strip()
        except OSError as error:
            raise UsageError(f"Cannot read {file}: {error.strerror}.") from error
    piped = query == "-" or (query is None and not sys.stdin.isatty())
    return (decode(sys.stdin.buffer.read()) or "" if piped else query or "").strip()
