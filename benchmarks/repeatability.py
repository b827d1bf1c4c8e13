"""One kernel under ten names: python benchmarks/repeatability.py REFERENCE.py KERNEL.py NAME

NAME is an identifier in the kernel, which each copy spells differently. Every copy gets a judge, a reference and a
calibration of its own, as it would in separate calls of `pipeline verify`.
"""

import argparse
from pathlib import Path

from reverify import Job, Verifier

COPIES = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path)
    parser.add_argument("kernel", type=Path)
    parser.add_argument("name")
    arguments = parser.parse_args()
    reference, kernel = arguments.reference.read_text(), arguments.kernel.read_text()
    if arguments.name not in kernel:
        parser.error(f"{arguments.kernel} does not hold {arguments.name}")
    jobs = [
        Job(
            reference=f"{reference}\n# copy {n}\n",
            kernel=kernel.replace(arguments.name, f"{arguments.name}_{n}"),
        )
        for n in range(COPIES)
    ]
    speedups = []
    with Verifier([0]) as verifier:
        for _, v in verifier.verify_many(jobs):
            if v.speedup is None:
                raise SystemExit(f"{v.verdict}: {v.detail}")
            print(
                f"  {v.runtime_us:.2f} μs against {v.ref_runtime_us:.2f} by the {v.clock}: {v.speedup:.2f}x "
                f"[{v.speedup_low:.2f}, {v.speedup_high:.2f}], floor {v.speedup_floor:.2f}x. {v.detail or ''}",
                flush=True,
            )
            speedups.append(v.speedup)
    print(f"The largest speedup is {max(speedups) / min(speedups) - 1:.1%} above the smallest.")


if __name__ == "__main__":
    main()
