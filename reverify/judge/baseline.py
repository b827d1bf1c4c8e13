"""Timing the reference under the conditions that the kernel meets."""

from dataclasses import replace

from reverify.errors import NotVerifiedError
from reverify.judge.caller import Caller
from reverify.judge.candidate import Candidate
from reverify.judge.qualification import Qualification
from reverify.judge.reference import Reference, Trial

_COLD_HOST_SHOWS_BELOW_US = 30_000  # cold host caches cost about 300 μs
_COLD_DEVICE_SHOWS_BELOW_US = 2_000  # a change of process costs the device about 3 μs
_BURST_US, _LONGEST_BURST = 2_000, 8


def warm_up_calls(call_us: float) -> int:
    """How often to repeat the last trial first. The host needs several short calls to get up to speed."""
    if call_us >= _COLD_HOST_SHOWS_BELOW_US:
        return 0
    return 1 + min(int(_BURST_US / max(call_us, 1)), _LONGEST_BURST)


class Baseline:
    """A call that is short, or waits for the host, is timed in a twin: a runner that holds the reference.

    The judge has just used the device and PyTorch's host code, and a runner has not. Timed in the two, one and
    the same short call differs by up to a factor of two.
    """

    def __init__(
        self, caller: Caller, reference: Reference, problem: Qualification, timeout_s: float
    ) -> None:
        self._caller = caller
        self._reference = reference
        self._timeout_s = timeout_s
        self._twin: Candidate | None = None
        self._last_us = problem.solo_us
        least_busy = 0.9 if problem.solo_us < _COLD_HOST_SHOWS_BELOW_US else 0.5
        waits_for_host = (problem.trace.busy_us or problem.solo_us) < least_busy * problem.solo_us
        self._wants_twin = waits_for_host or problem.solo_us < _COLD_DEVICE_SHOWS_BELOW_US

    def time(self, trial: Trial, last: Trial | None, *, from_idle: bool = False) -> float:
        """Answers the trial too. A stateful reference is called once on `last`, as the kernel is.

        The twin's turn lies between the judge's two calls, so that each runner follows the judge. One that follows
        the other runner is some 40 μs slower on a Xeon host.
        """
        reference, twin_us = self._reference, None
        calls = warm_up_calls(self._last_us)
        if last and (reference.stateful or calls):
            reference.answer(replace(last))
        if self._wants_twin:
            try:
                twin_us = self._time_twin(trial, last, calls, from_idle=from_idle)
            except NotVerifiedError:  # which says nothing of the kernel
                self._wants_twin, twin, self._twin = False, self._twin, None
                if twin:
                    twin.close()
        reference.answer(trial, from_idle=from_idle)
        taken_us = trial.ref_us if twin_us is None else twin_us
        if last:  # a first call loads code
            self._last_us = taken_us
        return taken_us

    def _time_twin(self, trial: Trial, last: Trial | None, calls: int, *, from_idle: bool) -> float:
        reference = self._reference
        if self._twin is None:
            self._twin = Candidate(self._caller, reference.device, self._timeout_s, role="twin")
            self._twin.load(f"{reference.source}\nModelNew = Model\n", reference.source, None)
            self._twin.construct(reference.init_inputs(), reference.precision, varied=False)
        self._twin.allow_tf32(reference.tf32)
        if last and calls:
            self._twin.warm_up(last.inputs, last.call_seed, calls if reference.repeatable else 1)
        reply = self._twin.call(trial.inputs, trial.call_seed, room=0, from_idle=from_idle)
        self._twin.freeze()
        return reply.device_us
