"""Timing the kernel and the reference in turns, on new values each time, and doubting the result."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from itertools import count
from statistics import median
from time import monotonic
from typing import Any

import torch

from reverify.errors import NotVerifiedError
from reverify.interval import speedup
from reverify.judge.baseline import Baseline, warm_up_calls
from reverify.judge.match import Match
from reverify.judge.reference import Trial
from reverify.worker.device import Device
from reverify.worker.trees import tensors
from schemas import Reason

_NARROW = 0.01
# Seconds that have passed, and the samples that are enough by then: with a narrow interval, and with any.
_ENOUGH_IF_NARROW = ((0.0, 8), (0.6, 5))
_ENOUGH = {"cuda": ((0.0, 200), (1.5, 5), (5.0, 3)), "cpu": ((0.0, 200), (0.6, 5), (5.0, 3))}
_DOUBT_S = 2.0
_TIMER_RESOLUTION_US = 0.1
_JUDGES_NOISE_US = 300
_BUSY_CPU_US = 3000  # what waiting for a core can add to a call
_BEYOND_PEAK = 1.15


@dataclass
class _Samples:
    device: str
    protocol_noise_us: float = 0.0
    moved_bytes: int = 0
    kernel: list[float] = field(default_factory=list)
    reference: list[float] = field(default_factory=list)
    kernel_latency: list[float] = field(default_factory=list)
    reference_latency: list[float] = field(default_factory=list)
    compiled: list[float] = field(default_factory=list)
    by_judge: list[float] = field(default_factory=list)
    """The kernel's calls by the judge's clock, less the protocol's own cost."""

    @property
    def slack_us(self) -> float:
        """How far that clock can overstate an honest call. On a CPU, real work evicts the protocol from the caches."""
        return self.protocol_noise_us + (self.device == "cpu") * min(median(self.kernel) / 2, _BUSY_CPU_US)

    @property
    def hides_time(self) -> bool:
        return min(self.by_judge) - self.slack_us > 1.1 * median(self.kernel)

    def enough(self, seconds: float) -> bool:
        """A busy machine delays calls too, and one undisturbed call ends the doubt. So doubt gets more samples."""

        def reached(budgets: Iterable[tuple[float, int]]) -> bool:
            return any(seconds >= after and len(self.kernel) >= needed for after, needed in budgets)

        if self.hides_time and seconds < _DOUBT_S:
            return False
        narrow = reached(_ENOUGH_IF_NARROW) and speedup(self.kernel, self.reference).noise < _NARROW
        return narrow or reached(_ENOUGH[self.device])


def time_match(match: Match, baseline: Baseline) -> dict[str, Any]:
    """The timing columns."""
    peak_gbs = _copy_bandwidth_gbs(match.reference.device)

    def too_fast(samples: _Samples) -> bool:
        return (
            peak_gbs is not None
            and samples.moved_bytes / median(samples.kernel) / 1e3 > _BEYOND_PEAK * peak_gbs
        )

    samples = _sample(match, baseline)
    if samples.hides_time or too_fast(samples):
        match.dismiss()
        samples = _sample(match, baseline)
    if samples.hides_time:
        _overrule_runner(match, samples)
    _check_reference(match, baseline, samples)
    match.caller.tell({"timed": True})

    ratio = speedup(samples.kernel, samples.reference)
    columns = {
        "runtime_us": median(samples.kernel),
        "ref_runtime_us": median(samples.reference),
        "speedup": ratio.value,
        "speedup_low": ratio.low,
        "speedup_high": ratio.high,
        "latency_us": median(samples.kernel_latency),
        "ref_latency_us": median(samples.reference_latency),
        "samples_us": samples.kernel,
        "ref_samples_us": samples.reference,
        "baseline": "eager_tf32" if match.reference.tf32 else "eager",
        "device_bandwidth_gbs": peak_gbs,
    }
    if samples.compiled:
        compiled_us = median(samples.compiled)
        columns |= {
            "compiled_ref_runtime_us": compiled_us,
            "speedup_vs_compiled": compiled_us / median(samples.kernel),
        }
    if too_fast(samples):
        match.notes.append(
            "It is too fast to have read all of its inputs, in two processes and by both clocks."
        )
    elif peak_gbs:
        achieved = samples.moved_bytes / median(samples.kernel) / 1e3
        columns |= {
            "moved_bytes": samples.moved_bytes,
            "bandwidth_gbs": achieved,
            "bandwidth_share": achieved / peak_gbs,
        }
    return columns


def _sample(match: Match, baseline: Baseline) -> _Samples:
    candidate, samples = match.candidate, _Samples(match.reference.device.torch.type)
    trial = _round(match, baseline, None, samples, from_idle=False)[0]
    match.caller.begin("waiting for quiet")
    match.caller.await_quiet()
    match.caller.begin("timing")
    sizes = [tensor.nbytes for tensor in (*tensors(trial.inputs), *tensors(trial.expected))]
    transfer_us = min(candidate.transfer_us(trial.expected) for _ in range(2))
    samples.protocol_noise_us = _JUDGES_NOISE_US + 40 * len(sizes) + transfer_us
    samples.moved_bytes = sum(sizes)
    began = monotonic()
    for number in count():
        from_idle = number % 5 == 1
        trial.expected = trial.exact = None  # they can be gigabytes
        trial, *times = _round(match, baseline, trial, samples, from_idle=from_idle)
        pair = (
            (samples.kernel_latency, samples.reference_latency)
            if from_idle
            else (samples.kernel, samples.reference)
        )
        for series, value in zip(pair, times, strict=True):
            series.append(max(value, _TIMER_RESOLUTION_US))
        if not from_idle:
            samples.by_judge.append(candidate.wall_us - candidate.overhead_us - transfer_us)
        if samples.enough(monotonic() - began):
            break
    return samples


def _round(
    match: Match, baseline: Baseline, last: Trial | None, samples: _Samples, *, from_idle: bool
) -> tuple[Trial, float, float]:
    """A new trial, with the kernel's time and the reference's.

    Each side first repeats the last trial, untimed, so that it inherits caches and clocks from itself.
    """
    reference, trial = match.reference, match.reference.draw()
    match.candidate.freeze()
    if last and reference.compiled is not None and not from_idle:
        samples.compiled.append([reference.time_compiled(turn) for turn in (last, trial)][-1])
    reference_us = baseline.time(trial, last, from_idle=from_idle)
    try:
        calls = warm_up_calls(samples.kernel[-1]) if samples.kernel else 1
        if last and (calls or reference.stateful):
            match.warm_up(last, calls)
        reply, outputs = match.play(trial, from_idle=from_idle)
        match.examiner.check(outputs, trial)
    except NotVerifiedError as failure:
        failure.columns["detail"] = f"Right at first, but not on a later call. {failure.detail}"
        raise
    return trial, reply.device_us, reference_us


def _overrule_runner(match: Match, samples: _Samples) -> None:
    claimed, least = median(samples.kernel), min(samples.by_judge)
    evidence = f"Its own process timed it at {claimed:,.0f} μs, but every call took {least:,.0f} μs or more."
    if least > 4 * max(claimed, samples.slack_us + _BUSY_CPU_US * (samples.device == "cpu")):
        raise NotVerifiedError(Reason.FORGED_RESULT, evidence)
    match.notes.append(f"{evidence} The judge's clock is used.")
    samples.kernel = samples.by_judge
    samples.kernel_latency = [max(value, median(samples.by_judge)) for value in samples.kernel_latency]


def _check_reference(match: Match, baseline: Baseline, samples: _Samples) -> None:
    """A kernel could gain by slowing the reference down. If that may have happened, time the reference alone."""
    if median(samples.reference) < 1.3 * match.problem.solo_us + 100:
        return
    match.dismiss()
    match.caller.await_quiet(alone=True)
    alone = []
    for _ in samples.reference[:20]:
        trial = match.reference.draw()
        alone.append(max(baseline.time(trial, trial), _TIMER_RESOLUTION_US))
    if median(samples.reference) > 1.2 * median(alone):
        match.notes.append("The reference was slower beside this kernel than alone, so it was timed alone.")
        samples.kernel, samples.reference = samples.kernel[: len(alone)], alone


@cache
def _copy_bandwidth_gbs(device: Device) -> float | None:
    if device.torch.type != "cuda":
        return None
    source, target = torch.empty(2, 2**29, dtype=torch.uint8, device=device.torch).random_()
    times = [device.timed(lambda: target.copy_(source), lambda _: None, from_idle=False)[1] for _ in range(3)]
    return float(2 * source.numel() / min(times) / 1e3)
