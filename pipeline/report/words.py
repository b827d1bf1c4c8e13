"""What the report's terms mean. Each page defines those that it uses."""

FEWEST_FOR_INTERVAL = 5
"""The interval around the mean of fewer speedups than this spans orders of magnitude, and is not shown."""

STANDINGS = {
    "robust": "verified and robust",
    "qualified": "verified, not robust",
    "claimed": "claimed correct, not verified",
    "overturned": "claimed correct, failed verification",
    "failed": "failed, or no result",
}
TERMS = {
    "claimed": "What the benchmark's own harness reported.",
    "verified": "We rebuilt the kernel, and its outputs matched the reference's on fresh inputs.",
    "robust": "Verified, and the kernel also does its own work and holds on other values and sizes.",
    "fragile": "A search found an input that breaks the kernel, though the problem itself never draws that input.",
    "rank": (
        "Models are compared in pairs, on the problems that both attempted. A range such as 1–3 means a tie: "
        "the data cannot tell those places apart, at 5% over all pairs. Models with no problem in common tie."
    ),
    "correct": "The number of runs that are correct.",
    "solved": "Each problem counts by the share of its runs that are correct.",
    "fast_p": "The share of problems on which the kernel is correct and more than p times as fast as the reference.",
    "pass@1": "The chance that one run on a problem is correct.",
    "geomean": "The geometric mean of the speedups of the correct runs that were timed.",
    "floor": "The speedup that the kernel has for certain, even if it hid all the work that our clock could miss.",
    "witness": "Our clock that reads a kernel's turn on the GPU from outside, to about a microsecond.",
    "wall clock": "Our clock for calls that are long, need their host, or run where there is no witness.",
    "unproven clock": "The kernel's own process gave the time, and could have forged it.",
}
