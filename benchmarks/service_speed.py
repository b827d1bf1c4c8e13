"""A warm service, given groups of kernels for each problem: python benchmarks/service_speed.py WAREHOUSE [--cpu]

The warehouse holds the speed set. Each of its kernels is sent in 8 variants that build separately, as a trainer would
send one prompt's samples. Two groups are under way at a time.
"""

import argparse
import re
import secrets
import statistics
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import monotonic

import httpx2
from serving import service
from verification import submitted

from pipeline import Warehouse

GROUP, GROUPS_AT_ONCE = 8, 2


def variant_of(kernel: str) -> str:
    """It has a function more, so that no build is shared."""
    unused = f"__global__ void unused_{secrets.token_hex(6)}() {{}} "
    return re.sub(r"^(?=__global__)", unused, kernel, count=1, flags=re.MULTILINE) + f"\n# {unused}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warehouse", type=Path)
    parser.add_argument("--problems", type=int)
    parser.add_argument("--cpu", action="store_true")
    given = parser.parse_args()
    runs = submitted(Warehouse(given.warehouse))[: given.problems]
    with (
        service("--cpu" if given.cpu else "--gpu=0") as (url, _),
        httpx2.Client(base_url=url, timeout=3600, trust_env=False) as client,
        ThreadPoolExecutor(GROUP * GROUPS_AT_ONCE) as pool,
    ):

        def ask(run: dict[str, str]) -> tuple[str, float]:
            began = monotonic()
            body = {
                "reference": run["reference"],
                "kernel": variant_of(run["kernel"]),
                "harness": "kernelbench-v0",
            }
            answer = client.post("/v1/reward", json=body).raise_for_status().json()
            return answer["reward"]["verification"]["verdict"], monotonic() - began

        ask(runs[-1])
        began = monotonic()
        groups = [[pool.submit(ask, run) for _ in range(GROUP)] for run in runs]
        answers: list[tuple[str, float]] = []
        for run, group in zip(runs, groups, strict=True):
            answers += [future.result() for future in group]
            print(f"  {run['name']}: answered after {monotonic() - began:.1f} s", flush=True)
        each_s = (monotonic() - began) / len(answers)
    verdicts, latencies = zip(*answers, strict=True)
    median, slowest = (statistics.quantiles(latencies, n=100, method="inclusive")[n - 1] for n in (50, 99))
    print(f"{len(verdicts)} kernels, {dict(Counter(verdicts))}: {each_s:.2f} s each.")
    print(f"Latency: {median:.1f} s at the median, and {slowest:.1f} s at the 99th percentile.")


if __name__ == "__main__":
    main()
