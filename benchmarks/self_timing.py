"""Each problem against itself, where the true speedup is 1: python benchmarks/self_timing.py FILE... [--cpu-load]

This qualifies the problems too. With --cpu-load it goes through them again while every core is as busy as builds make
it, and compares the times.
"""

import argparse
import os
import statistics
import subprocess
import sys
from collections import Counter
from pathlib import Path

from reverify import Job, Verifier
from reverify.sandbox.launcher import BACKGROUND
from schemas import Verification

SLOWER_THAN_US = 100
CLOSE = {"over": 0.02, "under": 0.05}


def against_themselves(verifier: Verifier, files: list[Path]) -> list[Verification]:
    jobs = {Job(reference=(source := file.read_text()), kernel=source): file for file in files}
    made = {}
    for job, v in verifier.verify_many(jobs):
        made[job], file = v, jobs[job]
        labels = [label for label in v.labels if label != "no_custom_kernel"]
        said = (
            f"{v.runtime_us:.1f} μs by the {v.clock}, {v.speedup:.4f} [{v.speedup_low:.4f}, {v.speedup_high:.4f}]"
            if v.speedup
            else v.detail
        )
        print(f"  {file.name}: {v.reason or v.verdict}, {said}", *labels, flush=True)
    return [made[job] for job in jobs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--cpu-load", action="store_true")
    arguments = parser.parse_args()
    with Verifier([0]) as verifier:
        quiet = against_themselves(verifier, arguments.files)
        print(
            dict(
                Counter(
                    "weak_problem" if "weak_problem" in v.labels else str(v.reason or v.verdict)
                    for v in quiet
                )
            )
        )
        for name, close in CLOSE.items():
            timed = [
                v for v in quiet if v.speedup and (v.ref_runtime_us > SLOWER_THAN_US) == (name == "over")
            ]
            print(
                f"{len(timed)} take {name} {SLOWER_THAN_US} μs: "
                f"{sum(abs(v.speedup - 1) <= close for v in timed)} are within "
                f"{close:.0%} of 1, the furthest is {max((abs(v.speedup - 1) for v in timed), default=0):.1%} off, "
                f"and the interval covers 1 for {sum(v.speedup_low <= 1 <= v.speedup_high for v in timed)}."
            )
        if not arguments.cpu_load:
            return
        spin = ["nice", f"-n{BACKGROUND}", sys.executable, "-c", "while True: bytes(2**24).count(1)"]
        load = [subprocess.Popen(spin) for _ in os.sched_getaffinity(0)]
        try:
            busy = against_themselves(verifier, arguments.files)
        finally:
            for process in load:
                process.kill()
    moves = [
        abs(b.runtime_us / q.runtime_us - 1)
        for q, b in zip(quiet, busy, strict=True)
        if q.speedup and b.speedup
    ]
    print(
        f"Busy: {len(moves)} times move by {statistics.median(moves):.2%} at the median, {max(moves):.2%} at most."
    )


if __name__ == "__main__":
    main()
