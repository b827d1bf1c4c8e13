"""The commands that write something to pass on, and the whole job."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from pipeline.choices import Basis
from pipeline.cli import analysis, data, verification
from pipeline.cli.leaderboard import print_leaderboard
from pipeline.cli.messages import counted, progress_bar, say
from pipeline.cli.options import (
    Format,
    Levels,
    Models,
    Paths,
    Problems,
    ProblemSet,
    RowFormat,
    Runs,
    Sweeps,
    WarehouseDir,
    Where,
    existing_warehouse,
    filters,
    open_warehouse,
)
from pipeline.cli.settings import Cpu, Terms, harness_named

_MOST_TO_REVIEW = 20


def run(
    paths: Paths,
    problems: Problems = None,
    model: data.Model = None,
    sweep: data.Sweep = None,
    precision: data.Precision = None,
    hardware: data.Hardware = None,
    harness: Terms = None,
    cpu: Cpu = False,
    out: Annotated[Path, Option(metavar="DIR", help="Where to write the report.")] = Path("report"),
    style: RowFormat = Format.TABLE,
    warehouse: WarehouseDir = None,
) -> None:
    """Do the whole job: ingest, reverify, print the leaderboard and findings, and write the report.

    It verifies on GPU 0 if there is one, and else on the CPU. As CSV or JSON, only the leaderboard is printed.
    """
    from reverify import Settings, SetupError
    from reverify.devices import visible_gpus
    from reverify.toolchain import Toolchain

    opened, settings = open_warehouse(warehouse), Settings(harness=harness_named(harness))
    with progress_bar("Reading") as progress:
        read = opened.ingest(
            *paths,
            problems=problems,
            model=model,
            sweep=sweep,
            precision=precision,
            hardware=hardware,
            harness=settings.harness,
            progress=progress,
        )
    data.describe(read)
    verified = True
    try:
        on_gpu = not cpu and bool(visible_gpus()) and Toolchain().torch_has_cuda
        if not on_gpu and not cpu:
            say("No GPU that PyTorch can use was found, so only what runs on a CPU is verified.")
        with progress_bar("Verifying") as progress:
            made = opened.reverify(gpus=[0] if on_gpu else (), settings=settings, progress=progress)
        verification.describe(made)
    except SetupError as error:
        verified = False
        say(f"Nothing could be verified. {error}", "red")
    say("\nLeaderboard")
    print_leaderboard(opened.leaderboard(), style)
    if style not in (Format.CSV, Format.JSON):
        say("\nFindings, with one example each. `pipeline audit` lists all.")
        analysis.print_findings(
            opened.audit(severity=["impossible", "mislabelled", "suspect"], summary=True), style
        )
    with progress_bar("Writing the report") as progress:
        page = opened.report(out, progress=progress)
    say(f"\nThe report is at {page}")
    raise Exit(0 if verified and not read.failed else 1)


def report(
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write the site to.")] = Path("report"),
    problem_set: ProblemSet = None,
    run: Runs = None,
    model: Models = None,
    level: Levels = None,
    sweep: Sweeps = None,
    where: Where = None,
    warehouse: WarehouseDir = None,
) -> None:
    """Write a static site that works offline, straight from its files."""
    with progress_bar("Writing the report") as progress:
        page = existing_warehouse(warehouse).report(
            out, where=filters(run, model, level, sweep, where), problem_set=problem_set, progress=progress
        )
    say(f"The report is at {page}")


def export(
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write to.")],
    run: Runs = None,
    model: Models = None,
    sweep: Sweeps = None,
    where: Where = None,
    warehouse: WarehouseDir = None,
) -> None:
    """Write our measurements in the format of SOL-ExecBench, flashinfer-bench or GPU MODE."""
    done = existing_warehouse(warehouse).export(out, where=filters(run, model, None, sweep, where))
    say(
        f"Wrote {counted(done.measurements, 'measurement')} to {counted(len(done.files), 'file')} in {done.folder}."
    )
    if done.inconclusive:
        say(f"Left out {done.inconclusive:,} that are inconclusive.", "yellow")


def publish(
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write the dataset to.")],
    repo: Annotated[
        str | None, Option(metavar="USER/NAME", help="Upload it to this dataset on the Hub.")
    ] = None,
    public: Annotated[
        bool, Option("--public", help="Make a new repository public. By default it is private.")
    ] = False,
    license: Annotated[
        str | None, Option(metavar="ID", help="The licence for the card, such as cc-by-4.0.")
    ] = None,
    basis: Annotated[
        Basis,
        Option(case_sensitive=False, help="With claimed, take the harness's word where we have no verdict."),
    ] = Basis.VERIFIED,
    atif: Annotated[
        bool, Option("--atif", help="Also write each run as an ATIF trajectory, in atif/.")
    ] = False,
    omit_references: Annotated[
        list[str] | None,
        Option(
            metavar="HARNESS", help="Leave out the references and prompts of this harness's runs. Repeats."
        ),
    ] = None,
    run: Runs = None,
    model: Models = None,
    level: Levels = None,
    sweep: Sweeps = None,
    where: Where = None,
    warehouse: WarehouseDir = None,
) -> None:
    """Write a HuggingFace dataset, with secrets scrubbed, and upload it if --repo is given."""
    chosen = filters(run, model, level, sweep, where)
    with progress_bar("Publishing") as progress:
        done = existing_warehouse(warehouse).publish(
            out,
            where=chosen,
            license=license,
            repo=repo,
            public=public,
            basis=basis,
            atif=atif,
            omit_references=omit_references or (),
            progress=progress,
        )
    say(
        f"Wrote {done.folder}: "
        + ", ".join(f"{config} ({counted(rows, 'row')})" for config, rows in done.rows.items())
        + "."
    )
    for config, why in done.left_out.items():
        say(f"Left out {config}: {why}.", "yellow")
    say(
        "Scrubbed: "
        + (", ".join(f"{count:,} {kind}" for kind, count in done.scrubbed.items() if count) or "nothing")
        + "."
    )
    if done.to_review:
        say(
            f"{counted(len(done.to_review), 'text')} still look random. Check that none is a secret. The rarest are:",
            "yellow",
        )
        for text in list(done.to_review)[:_MOST_TO_REVIEW]:
            say(f"  {text}")
    if not license:
        say("The card states no licence. Give one with --license.", "yellow")
    if done.url:
        say(f"Uploaded to {done.url}")
    for note in done.notes:
        say(note, "yellow")
