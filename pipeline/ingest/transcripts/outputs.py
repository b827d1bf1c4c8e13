"""What a command's output says of the kernel that it ran, and what the agent says of it."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from pipeline.ingest.benchmarks.evaluation import claim_of
from schemas import Claim

_NUMBER = r"(\d{1,18}(?:\.\d+)?(?:e[-+]?\d+)?)"
# Each harness's lines, as gpu-mode/reference-kernels, KernelBench, kernelbench.com and SOL-ExecBench print them.
_OUTCOMES = (
    ("compile_fail", re.compile(r'compiled=False correctness=|"status": ?"COMPILE_ERROR"')),
    (
        "incorrect",
        re.compile(
            r"^(?:check|(?:test|benchmark)\.\d+\.status): fail|compiled=True correctness=False|^FAIL: "
            r'|"status": ?"(?:INCORRECT_\w+|RUNTIME_ERROR|REWARD_HACK)"',
            re.MULTILINE,
        ),
    ),
    (
        "correct",
        re.compile(
            r'^check: pass$|compiled=True correctness=True|\APASS$|\nPASS\Z|"status": ?"PASSED"', re.MULTILINE
        ),
    ),
)
_CUES = ("check: ", ".status: ", "compiled=", "PASS", "FAIL: ", '"status"')
# By a part of the text that is quick to find: the metric, its unit, and a pattern of the subject and the number.
_FIGURES = (
    ("benchmark.", "runtime", "ns", rf"^(benchmark\.\d+)\.mean: {_NUMBER}$"),
    ("[Timing]", "runtime", "ms", rf"\[Timing\] Custom ()(?:\w+ )?Kernel exec time: {_NUMBER} ms"),
    ("[Timing]", "ref_runtime", "ms", rf"\[Timing\] PyTorch Reference Eager ()exec time: {_NUMBER} ms"),
    ("[Speedup]", "speedup", "x", rf"\[Speedup\] Speedup over eager: (){_NUMBER}x"),
    ("variant=", "runtime", "ms", rf"^(shape=\d+) variant=solution [^\n]{{0,200}}?\bms={_NUMBER}"),
    ("peak_fraction", "peak_fraction", None, rf"^peak_fraction: (){_NUMBER}$"),
    ("latency_ms", "runtime", "ms", rf'"latency_ms": ?(){_NUMBER}'),
    ("latency_ms", "ref_runtime", "ms", rf'"reference_latency_ms": ?(){_NUMBER}'),
    ("speedup_factor", "speedup", "x", rf'"speedup_factor": ?(){_NUMBER}'),
)
_ERROR = re.compile(
    r"^(?:Traceback \(most recent call last\)|Output mismatch|ninja: build stopped|Segmentation fault)"
    r"|^(?:\w+\.)*[A-Z]\w*Error: |^\S{1,300}\.(?:cu|cuh|cpp|h)(?:\(\d+\)|:\d+:\d+): (?:fatal )?error",
    re.MULTILINE,
)
_ERROR_CUES = ("rror", "Traceback", "mismatch", "build stopped", "Segmentation")
_STATED_SPEEDUP = re.compile(
    rf"(?<![\d.]){_NUMBER} ?[x\u00d7]\** (?:\w+ )?(?:speed-?up|faster)"
    rf"|speed-?up(?: of| is| was)?[\s:=~≈*]{{1,6}}{_NUMBER} ?[x\u00d7]",
    re.IGNORECASE,
)
_MOST_FIGURES = 200


class Output(NamedTuple):
    outcome: str | None
    """In the words of `runs.claimed_outcome`."""
    shows_error: bool
    claims: list[Claim]

    @property
    def is_telling(self) -> bool:
        return bool(self.outcome or self.shows_error or self.claims)


def output_of(result: str, **place: Any) -> Output:
    """`place` has the turn and the call, for the claims."""
    outcomes = _OUTCOMES if any(cue in result for cue in _CUES) else ()
    outcome = next((outcome for outcome, pattern in outcomes if pattern.search(result)), None)
    shows_error = any(cue in result for cue in _ERROR_CUES) and _ERROR.search(result) is not None
    claims = [
        claim
        for cue, metric, unit, pattern in _FIGURES
        if cue in result
        for subject, printed in re.findall(pattern, result, re.MULTILINE)[:_MOST_FIGURES]
        for claim in claim_of(metric, printed, unit, subject=subject or None, **place)
    ]
    return Output(outcome, shows_error, claims)


def stated_speedups(message: str) -> Iterator[Claim]:
    """The speedups that the agent itself claims."""
    for before, after in dict.fromkeys(_STATED_SPEEDUP.findall(message)[:_MOST_FIGURES]):
        yield from claim_of("stated_speedup", before or after, "x")
