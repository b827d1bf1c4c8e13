"""Seconds a kernel, from a cold kernel cache: python benchmarks/verification.py RUN_FOLDER [--baseline N]

A warehouse can stand for the run folder, on a node that cannot ingest. The baseline builds with the stock headers in
parallel, and then evaluates each kernel in a fresh process (stock_evaluator.py). It is slow, so it takes the first N
kernels, and the product is timed on those alone too.
"""

import argparse
import json
import logging
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import monotonic

from pipeline import Warehouse
from pipeline.store import Store
from pipeline.store.layout import MANIFEST
from reverify import Settings
from reverify.devices import choose
from reverify.sandbox.launcher import readable_folders
from reverify.toolchain import Toolchain
from reverify.verifier import cache_folder

Run = dict[str, str]


class PhaseClock(logging.Handler):
    """Adds up the verifier's phases from now on."""

    def __init__(self) -> None:
        super().__init__()
        self.seconds: Counter[str] = Counter()
        log = logging.getLogger("reverify.phases")
        log.setLevel(logging.DEBUG)
        log.handlers = [self]

    def __str__(self) -> str:
        return ", ".join(f"{name} {total:.1f}" for name, total in self.seconds.most_common() if total > 0.05)

    def emit(self, record: logging.LogRecord) -> None:
        name, seconds = record.args
        self.seconds[name] += seconds


def product(warehouse: Warehouse, runs: list[Run], gpu: int) -> float:
    """What is made once for a toolchain is kept."""
    clock = PhaseClock()
    with tempfile.TemporaryDirectory(dir=(usual := cache_folder(Settings()))) as cache:
        for kept in ("thin", "bytecode"):
            if (usual / kept).exists():
                shutil.copytree(usual / kept, Path(cache, kept), copy_function=os.link)
        began = monotonic()
        chosen = {"run_id": [run["run_id"] for run in runs]}
        made = warehouse.reverify(gpus=[gpu], where=chosen, force=True, settings=Settings(cache_dir=cache))
        seconds = monotonic() - began
    names = {run["final_kernel_id"]: run["name"] for run in runs}
    for v in sorted(made, key=lambda v: names[v.kernel_id]):
        times = (
            f"{v.runtime_us / 1000:.3g} ms against {v.ref_runtime_us / 1000:.3g}" if v.speedup else v.detail
        )
        print(f"  {names[v.kernel_id]}: {v.verdict}, {v.build} build, {times} {' '.join(v.labels)}")
    print(
        f"Product: {len(made)} kernels in {seconds:.1f} s, {seconds / len(made):.2f} s each. Phases, which overlap:"
    )
    print(" ", clock)
    return seconds


def baseline(runs: list[Run], gpu: int) -> float:
    toolchain, cache, device = Toolchain(), cache_folder(Settings()), choose([gpu])[0]
    shared = toolchain.environment(cache) | {
        "READABLE": json.dumps(readable_folders([*toolchain.folders(), cache])),
        "TORCH_CUDA_ARCH_LIST": device.architecture,
        "CUDA_VISIBLE_DEVICES": device.uuid,
    }
    with tempfile.TemporaryDirectory() as root:

        def call(run: Run, step: str) -> Path:
            (folder := Path(root, run["run_id"])).mkdir(exist_ok=True)
            for name in ("reference", "kernel"):
                (folder / f"{name}.py").write_text(run[name])
            command = [sys.executable, "-P", Path(__file__).with_name("stock_evaluator.py"), folder, step]
            subprocess.run(
                command, env=shared | {"HOME": str(folder)}, stdout=subprocess.DEVNULL, check=False
            )
            return folder / "result.json"

        began = monotonic()
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda run: call(run, "build"), runs))
        built = monotonic()
        for run in runs:
            result = call(run, "evaluate")
            print(f"  {run['name']}: {result.read_text() if result.exists() else 'failed'}")
    seconds = monotonic() - began
    print(f"Baseline: {len(runs)} kernels in {seconds:.1f} s, of which {built - began:.1f} s to build.")
    return seconds


def submitted(warehouse: Warehouse) -> list[Run]:
    def read(snapshot) -> list[Run]:
        kernels = {row["kernel_id"]: row["source"] for row in snapshot.rows("kernels")}
        references = {row["reference_id"]: row["source"] for row in snapshot.rows("problems")}
        return [
            run
            | {
                "name": f"level {run['level']} problem {run['problem_id']}",
                "kernel": kernels[run["final_kernel_id"]],
                "reference": references[run["reference_id"]],
            }
            for run in snapshot.rows("runs")
            if run["final_kernel_id"] and run["reference_id"]
        ]

    return sorted(
        Store(warehouse.path).read(read), key=lambda run: (run["level"] or 0, run["problem_id"] or 0)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--baseline", type=int, default=4, metavar="N")
    parser.add_argument("--gpu", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        warehouse = Warehouse(folder)
        (warehouse.merge if (arguments.folder / MANIFEST).exists() else warehouse.ingest)(arguments.folder)
        runs = submitted(warehouse)
        # This makes what is needed once for a toolchain, so that no timed call does.
        warehouse.reverify(gpus=[arguments.gpu], where={"run_id": [runs[0]["run_id"]]}, force=True)
        ours = product(warehouse, runs, arguments.gpu)
        if subset := runs[: arguments.baseline]:
            ours = ours if subset == runs else product(warehouse, subset, arguments.gpu)
            print(
                f"On those kernels, the baseline takes {baseline(subset, arguments.gpu) / ours:.1f} times as long."
            )


if __name__ == "__main__":
    main()
