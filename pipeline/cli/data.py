"""The commands that put runs in and take them out."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from pipeline.choices import DecimalMark
from pipeline.cli.messages import counted, progress_bar, say
from pipeline.cli.options import (
    Format,
    Paths,
    Problems,
    RowFormat,
    WarehouseDir,
    existing_warehouse,
    open_warehouse,
    pairs,
)
from pipeline.cli.rows import print_table
from pipeline.errors import UsageError

if TYPE_CHECKING:
    from pipeline.ingest.ingestion import IngestReport

_MOST_NAMED = 3

DryRun = Annotated[bool, Option("--dry-run", help="Say what would change, and change nothing.")]
Model = Annotated[str | None, Option(metavar="NAME", help="The model, where the files do not say.")]
Sweep = Annotated[str | None, Option(metavar="NAME", help="The sweep, where the files do not say.")]
Precision = Annotated[
    str | None, Option(metavar="fp32|fp16|bf16", help="The float type, where the files do not say.")
]
Hardware = Annotated[
    str | None, Option(metavar="NAME", help="The harness's GPU, where the files do not say.")
]
Harness = Annotated[
    str | None,
    Option(metavar="NAME", help="Whose terms the runs were given, where the files do not show it."),
]


def ingest(
    paths: Paths,
    problems: Problems = None,
    model: Model = None,
    sweep: Sweep = None,
    precision: Precision = None,
    hardware: Hardware = None,
    harness: Harness = None,
    column: Annotated[
        list[str] | None,
        Option(metavar="FIELD=COLUMN", help="For a table of kernels: where a field is. Repeats."),
    ] = None,
    unit: Annotated[
        list[str] | None,
        Option(metavar="FIELD=UNIT", help="For such a table: a time's unit, as in runtime=ms. Repeats."),
    ] = None,
    constant: Annotated[
        list[str] | None,
        Option(
            "--set", metavar="FIELD=VALUE", help="For such a table: a value where it gives none. Repeats."
        ),
    ] = None,
    decimal: Annotated[
        DecimalMark | None,
        Option(case_sensitive=False, help="For a table whose numbers leave it open: how to read 1,250."),
    ] = None,
    warehouse: WarehouseDir = None,
) -> None:
    """Read traces, pages, run folders, transcripts and tables into the warehouse.

    Exits with 1 if a file was rejected, or if tables gave no run. The other files are still read.
    """
    with progress_bar("Reading") as progress:
        report = open_warehouse(warehouse).ingest(
            *paths,
            problems=problems,
            model=model,
            sweep=sweep,
            precision=precision,
            hardware=hardware,
            harness=harness,
            columns=dict(pairs("--column", column)),
            units=dict(pairs("--unit", [text if "=" in text else f"runtime={text}" for text in unit or ()])),
            constants=dict(pairs("--set", constant)),
            decimal=decimal,
            progress=progress,
        )
    describe(report)
    raise Exit(1 if report.failed else 0)


def describe(report: "IngestReport") -> None:
    """Describes an ingest.

    Every file with a message is named, except that only a few are named for each reason to skip.
    """
    skipped: Counter[str | None] = Counter()
    for source in report.sources:
        if source.status == "skipped":
            skipped[source.message] += 1
        if source.message and (source.status != "skipped" or skipped[source.message] <= _MOST_NAMED):
            colour = {"rejected": "red", "skipped": None}.get(source.status, "yellow")
            say(
                f"{'note' if source.status == 'ok' else source.status}: {source.path}: {source.message}",
                colour,
            )
    for message, count in skipped.items():
        if count > _MOST_NAMED:
            say(f"skipped: {count - _MOST_NAMED:,} more, listed in the table `sources`: {message}")
    statuses = ", ".join(
        f"{n:,} {status}" for status, n in Counter(s.status for s in report.sources).most_common()
    )
    found = counted(len(report.sources), "file") + (f" ({statuses})" if statuses else "")
    say(f"{found}, {report.files_read:,} new or changed. The warehouse holds {counted(report.runs, 'run')}.")
    if not report.runs_found:
        why = (
            "The lines above say why"
            if any(source.message for source in report.sources)
            else "None tells of one"
        )
        if any(source.format in ("definition", "gpumode") for source in report.sources):
            why = "Problems are stored along with their solutions, and there are none"
        say(f"These files gave no run. {why}." if report.sources else "There is no file there.", "yellow")
    elif report.runs_matched is not None:
        hint = " A problem's file is named as the run names it, or as in level1/7_Name.py or l1_p7.py."
        say(
            f"--problems matched {report.runs_matched:,} of {counted(report.runs_found, 'run')}."
            + hint * (not report.runs_matched),
            None if report.runs_matched == report.runs_found else "yellow",
        )


def merge(
    other: Annotated[Path, Argument(help="Another warehouse's folder, which is left as it is.")],
    warehouse: WarehouseDir = None,
) -> None:
    """Take in another warehouse, such as one that came back from a GPU node."""
    report = open_warehouse(warehouse).merge(other)
    say(
        f"Added {counted(report.runs_added, 'run')} and {counted(report.verifications_added, 'verification')}."
    )


def repair(warehouse: WarehouseDir = None) -> None:
    """Rebuild damaged parts from what the warehouse still holds, and name what cannot be rebuilt.

    Exits with 1 if any rows are lost. Kernels whose verdicts are lost are pending again.
    """
    from pipeline.store.layout import DAMAGED

    report = (opened := existing_warehouse(warehouse)).repair()
    if not report.damaged:
        return say("Every part is whole.")
    say(f"Damaged or missing: {', '.join(report.damaged)}. What was left is in {opened.path / DAMAGED}.")
    for table, rows in report.lost.items():
        say(f"Could not rebuild {counted(rows, 'row')} of {table}.", "red")
    if report.lost:
        raise Exit(1)
    return say("Everything was rebuilt.")


def remove(
    runs: Annotated[list[str] | None, Argument(metavar="[RUN]...", help="Run ids, or their starts.")] = None,
    sweep: Annotated[str | None, Option(metavar="NAME", help="The runs of this sweep.")] = None,
    model: Annotated[str | None, Option(metavar="NAME", help="The runs of this model.")] = None,
    source: Annotated[
        Path | None, Option(metavar="PATH", help="What was ingested from this file, folder or archive.")
    ] = None,
    dry_run: DryRun = False,
    style: RowFormat = Format.TABLE,
    warehouse: WarehouseDir = None,
) -> None:
    """Take runs out. Their verifications stay, and ingesting their files again brings them back.

    With several of --sweep, --model and --source, a run must meet all. A run that other files tell of too loses only
    what its --source said.
    """
    opened = open_warehouse(warehouse)
    if dry_run:
        print_table(table := opened.removals(*runs or (), sweep=sweep, model=model, source=source), style)
        return say(f"Would remove {counted(table.num_rows, 'run')}.")
    return say(
        f"Removed {counted(opened.remove(*runs or (), sweep=sweep, model=model, source=source), 'run')}."
    )


def rename(
    column: Annotated[str | None, Argument(metavar="COLUMN", help="model, sweep or hardware.")] = None,
    old: Annotated[str | None, Argument(metavar="OLD", help="The name as it is, in any letter case.")] = None,
    new: Annotated[
        str | None, Argument(metavar="NEW", help="The name to show. OLD again drops its alias.")
    ] = None,
    list_aliases: Annotated[bool, Option("--list", help="List the stored aliases.")] = False,
    dry_run: DryRun = False,
    style: RowFormat = Format.TABLE,
    warehouse: WarehouseDir = None,
) -> None:
    """Store an alias for a model, sweep or hardware name. It holds for later ingests too, and run ids stay."""
    if list_aliases:
        return print_table(open_warehouse(warehouse).renames(), style)
    if column is None or old is None or new is None:
        raise UsageError(
            "Give a column, the old name and the new one, as in: pipeline rename model gpt-5-0807 GPT-5"
        )
    count = open_warehouse(warehouse).rename(column, old, new, dry_run=dry_run)
    return say(f"{'Would rename' if dry_run else 'Renamed'} the {column} of {counted(count, 'run')}.")
