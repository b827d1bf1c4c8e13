"""Timing the kernel and the reference in turns, on new values each time."""

import math
import os
import random
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from statistics import median
from time import monotonic

import torch

from reverify.judge.baseline import Baseline, is_slower
from reverify.judge.evaluation import Evaluation, as_a_late_failure
from reverify.judge.reference import Trial
from reverify.messages import TimingOver
from reverify.runtime.device import OpenDevice
from reverify.runtime.orders import Method
from reverify.timing.clock import ClockReading
from reverify.timing.series import Pauses, Series, timing_of
from schemas import Clock
from schemas.verification import Activity, Bandwidth, CompiledBaseline, Timing

_NARROW, _WIDE, _WIDEST = 0.01, 0.015, 0.025
_FEWEST_TO_KNOW_NOISE = 24
_FEW = 5  # only a slow call may stop at fewer samples, however many workloads share the budget
# Each pair is a number of seconds, and the samples that are enough once those have passed.
_ENOUGH_IF_NARROW = ((0.0, 8), (0.4, 5))
_ENOUGH = {"cuda": ((0.0, 200), (1.5, 5), (5.0, 3)), "cpu": ((0.0, 200), (0.6, 5), (5.0, 3))}
# A short GPU call, or one that its host paces, scatters by up to a tenth of itself. Only more samples cure that.
_ENOUGH_IF_WIDE = ((0.0, 200), (4.0, 5), (5.0, 3))
_ENOUGH_IF_HOST_PACED = ((0.0, 400), (8.0, 5), (10.0, 3))
# One process's calibration is off by about 0.1 μs in every sample alike. Only more processes cure that.
_BRIEF_US, _PROCESSES_IF_BRIEF, _ENOUGH_IF_BRIEF = 8.0, 3, ((0.0, 100), (2.2, 5), (5.0, 3))
_FROM_IDLE_EVERY, _FROM_IDLE_AT_FIRST, _FIRST_S = 12, 3, 0.4
_MOST_CALLS_ALONE = 60
_BEYOND_PEAK = 1.15


@dataclass
class Samples:
    runtime: Series = field(default_factory=Series)
    """The readings in the present runner."""
    earlier: Series = field(default_factory=Series)
    """The readings in the runners before it."""
    latency: Series = field(default_factory=Series)
    in_the_judge_us: list[float] = field(default_factory=list)
    """The reference's times in the judge. No kernel can make those shorter."""
    compiled_us: list[float] = field(default_factory=list)
    workloads: int = 1
    """How many workloads share the time budget."""
    pauses: Pauses | None = None
    """The pauses between the reference's launches, as calibrated for the present runner."""

    @property
    def are_brief(self) -> bool:
        runtime = self.runtime
        return runtime.kernel[-1].clock is Clock.WITNESS and median(runtime.kernel_us) < _BRIEF_US

    def pooled(self) -> Series:
        lag_us = self.pauses.lag_us(median(self.runtime.kernel_us)) if self.pauses else 0.0
        return self.runtime.with_lag(lag_us).following(self.earlier)

    def are_enough(self, seconds: float, device: str, *, in_several_processes: bool) -> bool:
        def reached(budgets: Iterable[tuple[float, int]]) -> bool:
            return any(
                len(self.runtime) >= needed and seconds * (self.workloads if needed >= _FEW else 1) >= after
                for after, needed in budgets
            )

        if len(self.runtime) < 2:
            return False
        if in_several_processes and self.are_brief:
            return reached(_ENOUGH_IF_BRIEF)
        *_, noise, doubt = self.runtime.speedup()
        noise_of_mean = noise / math.sqrt(self.workloads)  # only that is worth a longer budget
        is_witnessed = self.runtime.kernel[-1].clock is Clock.WITNESS and not self.runtime.host_paced
        if is_witnessed and len(self.runtime) >= _FEWEST_TO_KNOW_NOISE and noise < min(doubt, _WIDEST):
            return True  # more samples would hardly narrow the interval
        if noise_of_mean > _NARROW and device == "cuda" and self.runtime.host_paced:
            return reached(_ENOUGH_IF_HOST_PACED)
        if noise_of_mean > _WIDE and device == "cuda":
            return reached(_ENOUGH_IF_WIDE)
        return reached(_ENOUGH[device]) or (noise < _NARROW and reached(_ENOUGH_IF_NARROW))

    def wants_latency(self, seconds: float) -> bool:
        at_first = _FROM_IDLE_AT_FIRST * (seconds * self.workloads < _FIRST_S)
        wanted = max(1 + len(self.runtime) // _FROM_IDLE_EVERY, at_first)
        return self.latency is not self.runtime and len(self.latency) < wanted


def play_rounds(evaluation: Evaluation, baseline: Baseline, workloads: int) -> Samples:
    _copy_bandwidth_gbs(evaluation.reference.device)
    samples = Samples(workloads=workloads)
    _play_in_one_process(evaluation, baseline, samples)
    for _ in range(_PROCESSES_IF_BRIEF - 1):
        if samples.are_brief and _can_change_processes(evaluation, samples):
            _change_processes(evaluation, baseline, samples)
            _play_in_one_process(evaluation, baseline, samples)
    return samples


def _can_change_processes(evaluation: Evaluation, samples: Samples) -> bool:
    return samples.workloads == 1 and not evaluation.reference.stateful


def _change_processes(evaluation: Evaluation, baseline: Baseline, samples: Samples) -> None:
    evaluation.caller.begin("changing processes")
    if baseline.may_have_been_slowed(samples.runtime.reference):
        time_reference_again(evaluation, baseline, samples)
    evaluation.dismiss()
    evaluation.caller.tell(TimingOver(resumes=True))
    samples.earlier, samples.runtime = samples.pooled(), Series()
    evaluation.reference.answer(trial := evaluation.reference.draw())
    if samples.earlier.reference[-1].clock is Clock.WITNESS:
        baseline.replace_twin(trial)
    evaluation.caller.await_quiet(alone=True)
    evaluation.warm_up(trial)


def _play_in_one_process(evaluation: Evaluation, baseline: Baseline, samples: Samples) -> None:
    stopwatch, reference = evaluation.stopwatch, evaluation.reference
    trial = _round(evaluation, baseline, None, samples, from_idle=True)[0]
    evaluation.caller.begin("waiting for quiet")
    evaluation.caller.await_quiet()
    evaluation.caller.begin("timing")
    baseline.begin_series(stopwatch, trial)
    samples.pauses = baseline.pauses_beside(stopwatch)
    if stopwatch.method() is Method.ROUND_TRIP:  # it has no other way of calling
        samples.latency = samples.runtime
    began = monotonic()
    while not samples.are_enough(
        seconds := monotonic() - began,
        reference.device.torch.type,
        in_several_processes=_can_change_processes(evaluation, samples),
    ):
        from_idle = samples.wants_latency(seconds)
        trial.expected = trial.exact = None  # they can be gigabytes
        trial, *pair = _round(evaluation, baseline, trial, samples, from_idle=from_idle)
        (samples.latency if from_idle else samples.runtime).add(*pair)


def time_reference_again(evaluation: Evaluation, baseline: Baseline, samples: Samples) -> None:
    """A kernel could gain by slowing the reference down. This ends its process, to find out."""
    evaluation.dismiss()
    runtime = samples.runtime
    alone = baseline.time_alone(min(len(runtime), _MOST_CALLS_ALONE))
    if (
        is_slower(runtime.reference, baseline.alone_us())
        or alone[-1].method is not runtime.reference[-1].method
    ):
        evaluation.notes.append(
            "The reference was slower beside this kernel than alone, so it was timed alone."
        )
        runtime.kernel, runtime.reference = runtime.kernel[: len(alone)], alone


def timing_from(evaluation: Evaluation, baseline: Baseline, samples: Samples, activity: Activity) -> Timing:
    least_us = min(evaluation.problem.solo_us, baseline.alone_us(), *samples.in_the_judge_us)
    runtime = samples.pooled().with_launches(activity.launches or 0, activity.ref_launches or 0)
    return timing_of(
        runtime, samples.latency, least_us, "eager_tf32" if evaluation.reference.tf32 else "eager"
    )


def compiled_from(samples: Samples, runtime_us: float) -> CompiledBaseline:
    if not samples.compiled_us:
        return CompiledBaseline()
    compiled_us = median(samples.compiled_us)
    return CompiledBaseline(
        compiled_ref_runtime_us=compiled_us,
        speedup_vs_compiled=compiled_us / runtime_us,
    )


def bandwidth_from(evaluation: Evaluation, runtime_us: float) -> Bandwidth:
    if (peak_gbs := _copy_bandwidth_gbs(evaluation.reference.device)) is None:
        return Bandwidth()
    achieved_gbs = evaluation.problem.moved_bytes / runtime_us / 1e3
    if achieved_gbs > _BEYOND_PEAK * peak_gbs:
        evaluation.notes.append("It is too fast to have read all of its inputs.")
        return Bandwidth(device_bandwidth_gbs=peak_gbs)
    return Bandwidth(
        moved_bytes=evaluation.problem.moved_bytes,
        bandwidth_gbs=achieved_gbs,
        device_bandwidth_gbs=peak_gbs,
        bandwidth_share=achieved_gbs / peak_gbs,
    )


def _round(
    evaluation: Evaluation, baseline: Baseline, last: Trial | None, samples: Samples, *, from_idle: bool
) -> tuple[Trial, ClockReading | None, ClockReading | None]:
    """A new trial, with the kernel's reading and the reference's.

    The kernel goes first, so that no other runner holds the answer yet. Each runner follows work of the judge's, since
    one that follows the other runner is some 40 μs slower on a Xeon host.
    """
    evaluation.candidate.freeze()
    reference, trial = evaluation.reference, evaluation.reference.draw()
    if last and reference.compiled is not None and not from_idle:
        samples.compiled_us.append([reference.time_compiled(turn) for turn in (last, trial)][-1])
    reference.answer(trial, from_idle=from_idle)
    samples.in_the_judge_us.append(trial.ref_us)
    core = random.choice(list(os.sched_getaffinity(0)))  # cores differ, so both sides get the same one
    with as_a_late_failure():
        kernel = evaluation.play_timed(trial, last, from_idle=from_idle, core=core)
    return trial, kernel, baseline.time(trial, last, from_idle=from_idle, core=core)


@cache
def _copy_bandwidth_gbs(device: OpenDevice) -> float | None:
    if device.torch.type != "cuda":
        return None
    source, target = torch.empty(2, 2**29, dtype=torch.uint8, device=device.torch).random_()
    return float(
        2 * source.numel() / min(device.timed(lambda: target.copy_(source))[1] for _ in range(3)) / 1e3
    )
