"""The command line: a thin layer over `Warehouse` and `Verifier`. Commands import what they need when they run."""

import atexit
import gc
import io
import os
import sys
from typing import Annotated

import typer

from pipeline.cli import analysis, data, machine, ranking, service, sharing, verification
from pipeline.errors import PipelineError, UsageError

app = typer.Typer(
    name="pipeline",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in (
    sharing.run,
    data.ingest,
    analysis.audit,
    verification.reverify,
    verification.verify,
    service.serve,
    ranking.leaderboard,
    ranking.rank,
    ranking.compare,
    ranking.plot,
    analysis.failures,
    analysis.show,
    analysis.sql,
    sharing.report,
    sharing.publish,
    sharing.export,
    data.merge,
    data.remove,
    data.repair,
    data.rename,
    machine.doctor,
):
    app.command()(_command)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"kernel-trace-pipeline {version('kernel-trace-pipeline')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Read agents' GPU-kernel traces, re-verify every kernel, and ask what can be believed."""
    from pipeline.cli.messages import show_warnings

    show_warnings()


def main() -> None:
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # finding them reads every package's metadata
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle ones would spin on the cores that DuckDB needs
    gc.set_threshold(50_000)  # rows are many small objects with no cycles among them
    atexit.register(gc.freeze)  # or Python walks every object once more on its way out
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a batch job's locale may have no μ
    try:
        app()
    except Exception as error:
        from pipeline.cli.messages import say
        from reverify.errors import SetupError

        if isinstance(error, BrokenPipeError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        elif isinstance(error, ModuleNotFoundError) and (error.name or "").partition(".")[0] != "pipeline":
            say(f"This command needs the package {error.name}. `pipeline doctor` says how to get it.", "red")
        elif isinstance(error, PipelineError | SetupError | OSError):
            say(f"Error: {error}", "red")
        else:
            raise
        sys.exit(2 if isinstance(error, UsageError) else 1)
