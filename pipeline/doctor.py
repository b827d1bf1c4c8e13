"""What this machine can do."""

import importlib.util
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pipeline.errors import PipelineError
from pipeline.store import Snapshot, Store
from pipeline.store.damage import Depth, damaged_parts
from pipeline.store.snapshot import REPAIR_ADVICE
from reverify import SetupError
from reverify.devices import visible_gpus
from reverify.languages import LANGUAGES
from reverify.sandbox.self_test import available_walls
from reverify.sandbox.walls import WALLS
from reverify.toolchain import Toolchain

_PACKAGES = {
    "ingest": {
        "polars": "polars",
        "fastexcel": "fastexcel",
        "selectolax": "selectolax",
        "loky": "loky",
        "dateutil": "python-dateutil",
        "yaml": "pyyaml",
    },
    "analytics": {"duckdb": "duckdb"},
    "report": {
        "jinja2": "jinja2",
        "pygments": "pygments",
        "altair": "altair",
        "vl_convert": "vl-convert-python",
    },
    "publish": {"datasets": "datasets", "huggingface_hub": "huggingface-hub"},
    "clusters": {"distributed": "'kernel-trace-pipeline[cluster]'"},
    "serve": dict.fromkeys(("fastapi", "uvicorn", "prometheus_client"), "'kernel-trace-pipeline[serve]'"),
    "notebooks": {"marimo": "'kernel-trace-pipeline[notebooks]'"},
}


class Check(NamedTuple):
    check: str
    ok: bool
    detail: str
    """What was found, or how to get what is missing."""


def examine(warehouse: Path) -> list[Check]:
    return [_warehouse(warehouse), *_verifying(), _containment(), *_packages()]


def _warehouse(path: Path) -> Check:
    try:
        runs, verdicts = Store(path).read(_counts_if_whole)
    except PipelineError as error:
        return Check("warehouse", False, str(error))
    return Check("warehouse", True, f"{path}: {runs:,} runs, {verdicts:,} verifications")


def _counts_if_whole(snapshot: Snapshot) -> tuple[int, int]:
    if damaged := [f"{table}/{part.name}" for table, part in damaged_parts(snapshot, Depth.FOOTER)]:
        raise PipelineError(f"Damaged or missing in {snapshot.root}: {', '.join(damaged)}. {REPAIR_ADVICE}")
    return snapshot.count("runs"), snapshot.count("verifications")


def _verifying() -> Iterator[Check]:
    gpus = visible_gpus()
    listed = ", ".join(f"{number}: {gpu.name}" for number, gpu in enumerate(gpus))
    yield Check(
        "GPU", bool(gpus), listed or "The driver lists none. Verify with --cpu, or on a machine that has one."
    )
    try:
        toolchain = Toolchain()
    except SetupError as error:
        yield Check("PyTorch", False, str(error))
        return
    advice = "" if toolchain.torch_has_cuda else ". It is a CPU build; a GPU needs a CUDA build of torch."
    yield Check("PyTorch", toolchain.torch_has_cuda or not gpus, toolchain.torch_version + advice)
    compilers = {"cpp": toolchain.cxx, "cuda": f"nvcc {toolchain.cuda_version}"}
    for name, language in LANGUAGES.items():
        missing, headers = language.missing(toolchain), ", ".join(map(str, language.include_paths()))
        yield Check(language.title, not missing, missing or compilers.get(name) or headers or "installed")
    for flag, program in (("--counters", "ncu"), ("--sanitize", "compute-sanitizer")):
        path = toolchain.program(program)
        yield Check(
            flag, bool(path), path or f"{program} was not found. It comes with the full CUDA toolkit."
        )


def _containment() -> Check:
    gaps = [promise for wall, promise in WALLS.items() if wall not in available_walls()]
    advice = (
        f"It cannot be ensured that a kernel {', or '.join(gaps)}. That takes user namespaces and Linux 6.12."
    )
    return Check("containment", not gaps, advice if gaps else ", ".join(WALLS))


def _packages() -> Iterator[Check]:
    for purpose, packages in _PACKAGES.items():
        missing = sorted({name for module, name in packages.items() if not importlib.util.find_spec(module)})
        yield Check(purpose, not missing, f"pip install {' '.join(missing)}" if missing else "installed")
