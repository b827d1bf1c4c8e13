"""Each problem with its reference as its solution: python benchmarks/definitions.py FOLDER... [--cpu]

The folders hold problems of SOL-ExecBench. Each is run on its smallest workload and on its largest that plausibly fits.
"""

import argparse
import math
from collections import Counter
from pathlib import Path

from pipeline.ingest.benchmarks.pair import read_problem
from reverify import Job, Verifier
from reverify.contracts.definitions import Signature
from schemas import Problem, Workload

_MOST_ELEMENTS = 2**30


def elements(problem: Problem, workload: Workload) -> int:
    signature = Signature.of(problem)
    axes, operands = signature.axes_at(workload.sizes), signature.inputs | signature.outputs
    return sum(math.prod(operand.shape_at(axes)) for operand in operands.values())


def at_its_extremes(problem: Problem, most: int) -> Problem:
    smallest, *others = sorted(problem.all_workloads, key=lambda workload: elements(problem, workload))
    fitting = [workload for workload in others if elements(problem, workload) <= most]
    return problem.model_copy(update={"workloads": (smallest, *fitting[-1:])})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--cpu", action="store_true")
    parser.add_argument("--most-elements", type=float, default=_MOST_ELEMENTS)
    given = parser.parse_args()
    problems = {folder.name: read_problem(folder)[0] for folder in given.folders}
    jobs = {
        Job(reference=at_its_extremes(problem, given.most_elements), kernel=problem.source): name
        for name, problem in problems.items()
    }
    causes: Counter[str] = Counter()
    with Verifier(() if given.cpu else [0]) as verifier:
        for job, v in verifier.verify_many(jobs):
            causes[v.reason or v.verdict] += 1
            said = f"{v.runtime_us:.1f} μs, {v.speedup:.3f}" if v.speedup else (v.detail or "")[:300]
            print(f"  {jobs[job]}: {v.reason or v.verdict}, {said}", *v.labels, flush=True)
        print(", ".join(f"{count} {cause}" for cause, count in causes.most_common()))


if __name__ == "__main__":
    main()
