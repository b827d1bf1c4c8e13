"""The commands that run kernels."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Exit, Option

from pipeline.cli.messages import counted, progress_bar, say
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
from pipeline.cli.rows import cell, print_rows, print_table, to_json
from pipeline.cli.settings import (
    Architecture,
    Cpu,
    Gpus,
    Scheduler,
    built_for,
    devices,
    devices_with,
    with_settings,
)
from pipeline.errors import UsageError

if TYPE_CHECKING:
    from reverify import Settings
    from schemas import Verification

Counterexample = Annotated[
    Path | None,
    Option(
        metavar="FILE.py", help="If an input breaks the kernel, write a script that shows it to this file."
    ),
]

_SHOWN = (
    "kernel_id",
    "verdict",
    "labels",
    "runtime_us",
    "ref_runtime_us",
    "speedup",
    "speedup_floor",
    "clock",
    "launches",
    "detail",
)


@with_settings
def reverify(
    *,
    gpu: Gpus = None,
    cpu: Cpu = False,
    scheduler: Scheduler = None,
    all_attempts: Annotated[
        bool, Option("--all-attempts", help="Every kernel tried, not only those submitted.")
    ] = False,
    run: Runs = None,
    model: Models = None,
    level: Levels = None,
    sweep: Sweeps = None,
    where: Where = None,
    limit: Annotated[int | None, Option(metavar="N", min=0, help="Verify at most this many.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="List what is pending, and run nothing.")] = False,
    force: Annotated[bool, Option("--force", help="Verify again what already has a verdict.")] = False,
    settings: "Settings",
    style: RowFormat = Format.TABLE,
    warehouse: WarehouseDir = None,
) -> None:
    """Rebuild, check and time the kernels that have no verdict yet.

    Each verdict is stored as it arrives, so after Ctrl-C the next call resumes. Exits with 0 whatever it finds.
    """
    from reverify.devices import visible_gpus

    cpu = cpu or (dry_run and not scheduler and not gpu and not visible_gpus())
    options: dict[str, Any] = {
        "gpus": devices_with(scheduler, gpu, cpu),
        "scheduler": scheduler,
        "where": filters(run, model, level, sweep, where),
        "all_attempts": all_attempts,
        "limit": limit,
        "force": force,
        "settings": settings,
    }
    if dry_run:
        print_table(pending := existing_warehouse(warehouse).pending(**options), style)
        return say(f"{counted(pending.num_rows, 'verification')} pending.")
    try:
        with progress_bar("Verifying") as progress:
            made = existing_warehouse(warehouse).reverify(**options, progress=progress)
    except KeyboardInterrupt:
        say("Interrupted. Finished verdicts are stored, and the next call resumes.")
        raise Exit(130) from None
    if made or style is not Format.TABLE:
        _print(made, style)
    return describe(made)


@with_settings
def verify(
    *,
    reference: Annotated[
        Path,
        Argument(metavar="PROBLEM", help="A reference's file, a definition, or a problem's folder."),
    ],
    kernel: Annotated[
        Path, Argument(metavar="SOLUTION", help="The kernel's Python or JSON file, or a folder of its files.")
    ],
    gpu: Annotated[int | None, Option(metavar="N", help="The GPU to use. By default, 0.")] = None,
    cpu: Cpu = False,
    precision: Annotated[
        Literal["fp32", "fp16", "bf16"] | None, Option(help="The float type; by default the reference's own.")
    ] = None,
    until: Annotated[
        Literal["built", "checked", "timed"],
        Option(help="Stop once the kernel is built, or once it is checked."),
    ] = "timed",
    architecture: Architecture = None,
    counterexample: Counterexample = None,
    settings: "Settings",
    style: RowFormat = Format.TABLE,
) -> None:
    """Verify one solution against one problem, with no warehouse.

    Exits with 0 if it passed all that was asked, 1 if it failed, and 3 if that cannot be told here, as with no GPU.
    """
    from pipeline.ingest.benchmarks.pair import read_problem, read_solution
    from reverify import SetupError, Verifier

    (problem, shown), solution = read_problem(reference, settings.harness), read_solution(kernel)
    if architecture and (until != "built" or gpu is not None):
        raise UsageError("--architecture goes with --until built, and with no --gpu.")
    try:
        chosen = devices(None if gpu is None else [str(gpu)], cpu or bool(architecture))
        with progress_bar("Verifying"), Verifier(chosen, built_for(architecture, settings)) as verifier:
            result = verifier.verify(problem, solution, precision=precision, harness=shown, until=until)
    except SetupError as error:
        say(f"Error: {error}", "red")
        raise Exit(3) from None
    if counterexample:
        write_counterexample(counterexample, [found.script for found in result.counterexamples])
    columns = result.model_dump()
    workloads = [measurement.model_dump() for measurement in result.measurements] if problem.workloads else []
    if style is Format.JSON:
        print(to_json(columns | ({"measurements": workloads} if workloads else {})))
    elif style is Format.TABLE:
        hidden = ("_id", "_hash", "samples_us", "log", "seed", "launch_counters")
        rows = (
            (name, cell(value))
            for name, value in columns.items()
            if cell(value) and not name.endswith(hidden)
        )
        print_rows(("column", "value"), rows, style)
        if workloads:
            from pipeline.cli.story import print_workloads

            print_workloads(workloads, result.device)
    else:
        _print([result], style)
    raise Exit(0 if result.passed else 3 if result.verdict == "inconclusive" else 1)


def write_counterexample(file: Path, scripts: Sequence[str]) -> None:
    if not scripts:
        return say(f"No input is known to break this kernel, so {file} was not written.")
    file.write_text(scripts[0], encoding="utf-8")
    return say(f"Wrote {file}. It runs the kernel with no sandbox, so read it first.")


def describe(made: Sequence["Verification"]) -> None:
    if not made:
        return say("Nothing is pending.")
    verdicts = ", ".join(
        f"{count:,} {verdict}" for verdict, count in Counter(v.verdict for v in made).most_common()
    )
    say(f"{counted(len(made), 'verification')} on {', '.join(sorted({v.device for v in made}))}: {verdicts}.")
    undecided = [verification for verification in made if verification.verdict == "inconclusive"]
    for reason, count in Counter(verification.reason for verification in undecided).most_common():
        example = next(
            verification.detail or "" for verification in undecided if verification.reason == reason
        )
        say(f"  {count:,} inconclusive, {reason}: {example[:200]}")
    if shared := sum(bool(verification.other_processes) for verification in made):
        say(
            f"Another process held the GPU during {counted(shared, 'timing')}; see `other_processes`.",
            "yellow",
        )
    return None


def _print(made: Sequence["Verification"], style: Format) -> None:
    from schemas import Verification

    names = _SHOWN if style is Format.TABLE else tuple(Verification.model_fields)
    print_rows(
        names, ([columns[name] for name in names] for columns in (v.model_dump() for v in made)), style
    )
