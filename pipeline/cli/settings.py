"""The options that say where and how to verify, which several commands share."""

import inspect
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from pipeline.errors import UsageError

if TYPE_CHECKING:
    from reverify import Settings
    from schemas import Harness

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
Search = Annotated[
    float,
    Option(
        metavar="SECONDS",
        min=0,
        max=86_400,
        help="Look this long for an input that breaks each verified kernel.",
    ),
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Verify on this Dask cluster's workers.")]
Architecture = Annotated[
    str | None,
    Option(
        metavar="X.Y",
        help="With no GPU, the compute capability to build for, such as 9.0.",
    ),
]


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """In place of its parameter `settings`, the command gets the options that make one."""
    shared = inspect.signature(_settings).parameters
    parameters = [
        parameter
        for own in inspect.signature(command).parameters.values()
        for parameter in (shared.values() if own.name == "settings" else [own])
    ]

    @wraps(command, assigned=("__name__", "__doc__"))
    def wrapper(**options: Any) -> None:
        settings = _settings(**{name: options.pop(name) for name in shared})
        command(**options, settings=settings)

    vars(wrapper)["__signature__"] = inspect.Signature(parameters)
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper


def _settings(
    *,
    timeout: Timeout = 60,
    tolerance: Tolerance = None,
    harness: Terms = None,
    search: Search = 0,
    excuse: Excuse = None,
    no_excuse: NoExcuse = None,
    blobs: Blobs = None,
    stock_build: StockBuild = False,
    require_containment: Contained = False,
    compile_baseline: Compiled = False,
    sanitize: Sanitize = False,
    counters: Counters = False,
    energy: Energy = False,
) -> "Settings":
    from reverify import Settings

    return Settings(
        timeout_s=timeout,
        tolerance=tolerance,
        harness=harness_named(harness),
        search_s=search,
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


def built_for(architecture: str | None, settings: "Settings") -> "Settings":
    try:
        return settings.model_validate(dict(settings, architecture=architecture))
    except ValueError:
        raise UsageError("--architecture takes a compute capability, such as 9.0.") from None


def devices(gpu: Sequence[str] | None, cpu: bool) -> Sequence[int] | Literal["all"]:
    if cpu and gpu:
        raise UsageError("Give --gpu or --cpu, not both.")
    words = [word.strip().lower() for text in gpu or ["0"] for word in text.split(",")]
    if not all(word == "all" or word.isdecimal() for word in words):
        raise UsageError("--gpu takes a number, or `all`.")
    return () if cpu else "all" if "all" in words else [int(word) for word in words]


def devices_with(
    scheduler: str | None, gpu: Sequence[str] | None, cpu: bool
) -> Sequence[int] | Literal["all"]:
    if scheduler and gpu not in (None, ["all"]):
        raise UsageError("With --scheduler the workers say which GPUs they have, so leave out --gpu.")
    return devices(["all"] if scheduler and not cpu else gpu, cpu)


def harness_named(name: str | None) -> "Harness | None":
    from schemas import Harness

    if name is not None and name.lower() not in list(Harness):
        raise UsageError(f"The harness is one of {', '.join(Harness)}.")
    return None if name is None else Harness(name.lower())
