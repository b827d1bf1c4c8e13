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
from pipeline.errors import UsageError

if TYPE_CHECKING:
    from schemas import Harness, Verification

Gpus = Annotated[
    list[str] | None, Option("--gpu", metavar="N|all", help="The GPU to use. Repeats. By default, 0.")
]
Cpu = Annotated[bool, Option("--cpu", help="Verify on the CPU what can run there.")]
Timeout = Annotated[
    float,
    Option(
        metavar="SECONDS", min=0.1, help="The longest that a kernel may take to load or to answer a call."
    ),
]
Tolerance = Annotated[
    float | None,
    Option(
        metavar="T",
        min=1e-12,
        max=0.5,
        help="The atol and rtol that the task gave. By default the workload's, else the harness's.",
    ),
]
Terms = Annotated[
    str | None,
    Option(
        "--harness",
        metavar="NAME",
        help="Judge on the terms of kernelbench, kernelbench-v0, popcornbench, kernelbench-com, sol-execbench, "
        "flashinfer-bench or gpumode. By default, of the one that the files show, else of the first.",
    ),
]
Excuse = Annotated[
    list[str] | None,
    Option(
        "--excuse",
        metavar="NAME",
        help="Another real package, header, library or program, whose absence makes a kernel inconclusive. Repeats.",
    ),
]
NoExcuse = Annotated[
    list[str] | None,
    Option(
        "--no-excuse",
        metavar="PATTERN",
        help="Known dependencies whose absence is to fail a kernel, such as 'hip*', or '*' for all. Repeats.",
    ),
]
Blobs = Annotated[
    list[Path] | None,
    Option(
        "--blobs",
        metavar="DIR",
        help="Also look here for the safetensors files that workloads name. Repeats.",
    ),
]
StockBuild = Annotated[bool, Option("--stock-build", help="Always compile with torch's own headers.")]
Contained = Annotated[
    bool, Option("--require-containment", help="Refuse to run unless every wall can be put up.")
]
Compiled = Annotated[bool, Option("--compile-baseline", help="Also time the reference under torch.compile.")]
Sanitize = Annotated[
    bool, Option("--sanitize", help="Also run each verified kernel under compute-sanitizer.")
]
Counters = Annotated[bool, Option("--counters", help="Also read Nsight Compute's counters.")]
Energy = Annotated[bool, Option("--energy", help="Also measure energy per call.")]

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


def reverify(
    gpu: Gpus = None,
    cpu: Cpu = False,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Verify on this Dask cluster's workers.")
    ] = None,
    all_attempts: Annotated[
        bool, Option("--all-attempts", help="Every kernel tried, not only those submitted.")
    ] = False,
    run: Runs = None,
    model: Models = None,
    level: Levels = None,
    sweep: Sweeps = None,
    where: Where = None,
    limit: Annotated[int | None, Option(metavar="N", min=0, help="Verify at most this many.")] = None,
    timeout: Timeout = 60,
    tolerance: Tolerance = None,
    harness: Terms = None,
    excuse: Excuse = None,
    no_excuse: NoExcuse = None,
    dry_run: Annotated[bool, Option("--dry-run", help="List what is pending, and run nothing.")] = False,
    force: Annotated[bool, Option("--force", help="Verify again what already has a verdict.")] = False,
    blobs: Blobs = None,
    stock_build: StockBuild = False,
    require_containment: Contained = False,
    compile_baseline: Compiled = False,
    sanitize: Sanitize = False,
    counters: Counters = False,
    energy: Energy = False,
    style: RowFormat = Format.TABLE,
    warehouse: WarehouseDir = None,
) -> None:
    """Rebuild, check and time the kernels that have no verdict yet.

    Each verdict is stored as it arrives, so after Ctrl-C the next call resumes. Exits with 0 whatever it finds.
    """
    from reverify import Settings
    from reverify.devices import visible_gpus

    if scheduler and gpu not in (None, ["all"]):
        raise UsageError("With --scheduler the workers say which GPUs they have, so leave out --gpu.")
    cpu = cpu or (dry_run and not scheduler and not gpu and not visible_gpus())
    options: dict[str, Any] = {
        "gpus": devices(["all"] if scheduler and not cpu else gpu, cpu),
        "scheduler": scheduler,
        "where": filters(run, model, level, sweep, where),
        "all_attempts": all_attempts,
        "limit": limit,
        "force": force,
        "settings": Settings(
            timeout_s=timeout,
            tolerance=tolerance,
            harness=harness_named(harness),
            excuse=tuple(excuse or ()),
            no_excuse=tuple(no_excuse or ()),
            blobs=tuple(blobs or ()),
            stock_build=stock_build,
            require_containment=require_containment,
            compile_baseline=compile_baseline,
            sanitize=sanitize,
            counters=counters,
            energy=energy,
        ),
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


def verify(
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
    timeout: Timeout = 60,
    tolerance: Tolerance = None,
    harness: Terms = None,
    excuse: Excuse = None,
    no_excuse: NoExcuse = None,
    blobs: Blobs = None,
    stock_build: StockBuild = False,
    require_containment: Contained = False,
    compile_baseline: Compiled = False,
    sanitize: Sanitize = False,
    counters: Counters = False,
    energy: Energy = False,
    style: RowFormat = Format.TABLE,
) -> None:
    """Verify one solution against one problem, with no warehouse.

    Exits with 0 if it is verified, 1 if it failed, and 3 if the result is inconclusive.
    """
    from pipeline.ingest.pair import read_problem, read_solution
    from reverify import Settings, Verifier

    (problem, shown), solution = read_problem(reference, harness_named(harness)), read_solution(kernel)
    settings = Settings(
        timeout_s=timeout,
        tolerance=tolerance,
        harness=harness_named(harness),
        excuse=tuple(excuse or ()),
        no_excuse=tuple(no_excuse or ()),
        blobs=tuple(blobs or ()),
        stock_build=stock_build,
        require_containment=require_containment,
        compile_baseline=compile_baseline,
        sanitize=sanitize,
        counters=counters,
        energy=energy,
    )
    with (
        progress_bar("Verifying"),
        Verifier(devices(None if gpu is None else [str(gpu)], cpu), settings) as verifier,
    ):
        result = verifier.verify(problem, solution, precision=precision, harness=shown)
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
    raise Exit({"verified": 0, "inconclusive": 3}.get(result.verdict, 1))


def devices(gpu: Sequence[str] | None, cpu: bool) -> Sequence[int] | Literal["all"]:
    if cpu and gpu:
        raise UsageError("Give --gpu or --cpu, not both.")
    words = [word.strip().lower() for text in gpu or ["0"] for word in text.split(",")]
    if not all(word == "all" or word.isdecimal() for word in words):
        raise UsageError("--gpu takes a number, or `all`.")
    return () if cpu else "all" if "all" in words else [int(word) for word in words]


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


def harness_named(name: str | None) -> "Harness | None":
    from schemas import Harness

    if name is not None and name.lower() not in list(Harness):
        raise UsageError(f"The harness is one of {', '.join(Harness)}.")
    return None if name is None else Harness(name.lower())
