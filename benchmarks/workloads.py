"""What one further workload costs: python benchmarks/workloads.py --pair PROBLEM SOLUTION... [--cpu]

Each solution is verified on all of its problem's workloads, and on two baselines: the first workload, and every second
one. The dearer of the two estimates counts, since a very short kernel is timed for longer when it has one workload. The
solution is checked beforehand, so that no figure includes compiling it.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from time import monotonic

from verification import PhaseClock

from pipeline.ingest.benchmarks.pair import read_problem, read_solution
from reverify import Verifier
from schemas import Problem, Solution, Stage, Verdict, Workload


def further_s(verifier: Verifier, problem: Problem, solution: Solution) -> float:
    def seconds(workloads: Sequence[Workload]) -> float:
        phases, began = PhaseClock(), monotonic()
        result = verifier.verify(problem.model_copy(update={"workloads": tuple(workloads)}), solution)
        if result.verdict is not Verdict.VERIFIED:
            raise SystemExit(f"The solution is {result.verdict}: {result.detail}")
        print(f"  {len(workloads)} in {(spent := monotonic() - began):.1f} s: {phases}", flush=True)
        return spent

    every = problem.all_workloads
    verifier.verify(problem, solution, until=Stage.CHECKED)
    baselines = {len(some): seconds(some) for some in (every[:1], every[::2])}
    every_s = seconds(every)
    return max((every_s - spent) / (len(every) - count) for count, spent in baselines.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pair", type=Path, nargs=2, action="append", required=True)
    parser.add_argument("--cpu", action="store_true")
    given = parser.parse_args()
    costs = []
    with Verifier(() if given.cpu else [0]) as verifier:
        for folder, file in given.pair:
            if len((problem := read_problem(folder)[0]).all_workloads) < 3:
                parser.error(f"{folder} has fewer than three workloads")
            costs.append(further_s(verifier, problem, read_solution(file)))
            print(f"{file}: {costs[-1]:.2f} s for each further workload", flush=True)
    print(f"One further workload costs {median(costs):.2f} s at the median, {max(costs):.2f} s at most.")


if __name__ == "__main__":
    main()
