"""How many stored scripts show their failure when run alone: python benchmarks/scripts.py WAREHOUSE [--count 40]

Each runs behind the verifier's walls, which here do not let it read this project.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pipeline.store import Store
from reverify import Settings
from reverify.devices import visible_gpus
from reverify.sandbox import walls
from reverify.sandbox.launcher import readable_folders
from reverify.toolchain import Toolchain
from reverify.verifier import cache_folder

PROJECT = Path(__file__).resolve().parents[1]
TIMEOUT_S = 600
# The script's child opens the GPU, for which it has to name its threads in /proc.
BEHIND_WALLS = """
import os, pathlib, runpy, sys
walls, (scratch, *readable) = runpy.run_path(sys.argv[1]), map(pathlib.Path, sys.argv[2:])
walls["raise_walls"](scratch, readable, landlock=False)
walls["_landlock"](readable, [scratch, *map(pathlib.Path, ("/tmp", "/dev/shm", "/proc"))])
os.execv(sys.executable, [sys.executable, "-I", "script.py"])
"""


def run_alone(script: str) -> subprocess.CompletedProcess[str]:
    toolchain, cache = Toolchain(), cache_folder(Settings())
    ours = {PROJECT, PROJECT / "reverify", PROJECT / "schemas"}
    readable = [
        folder for folder in readable_folders([*toolchain.folders(), cache]) if Path(folder) not in ours
    ]
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "script.py").write_text(script)
        environment = toolchain.environment(cache) | {"HOME": scratch, "TMPDIR": scratch, "USER": "reader"}
        environment["CUDA_VISIBLE_DEVICES"] = "".join(gpu.uuid for gpu in visible_gpus()[:1])
        command = [
            "timeout",
            str(TIMEOUT_S),
            sys.executable,
            "-I",
            "-c",
            BEHIND_WALLS,
            walls.__file__,
            scratch,
        ]
        return subprocess.run(
            [*command, *readable], env=environment, capture_output=True, text=True, errors="replace"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warehouse", type=Path)
    parser.add_argument("--count", type=int, default=40)
    given = parser.parse_args()
    stored = Store(given.warehouse).read(lambda snapshot: list(snapshot.rows("counterexamples")))
    chosen = random.Random(0).sample(stored, min(given.count, len(stored)))
    endings: Counter[str] = Counter()
    with ThreadPoolExecutor(max(2, len(os.sched_getaffinity(0)) // 2)) as pool:
        for row, done in zip(chosen, pool.map(run_alone, (row["script"] for row in chosen)), strict=True):
            *before, last = ["", "", *done.stdout.splitlines()]
            endings[last if done.returncode in (0, 1, 2) and last else "It did not finish."] += 1
            shown = before[-1] if done.returncode == 1 else done.stderr.strip().rpartition("\n")[2]
            print(
                f"  {row['verification_id']} {row['kind']}, {row['effect']}: {last} {shown[:200]}", flush=True
            )
    print(dict(endings.most_common()))


if __name__ == "__main__":
    main()
