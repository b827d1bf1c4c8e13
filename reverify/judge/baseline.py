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
    """A short call is timed in a twin: a runner like the kernel's, which holds the reference.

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
        waits_for_host = (problem.trace.busy_us or problem.solo_us) < 0.9 * problem.solo_us
        limit_us = _COLD_HOST_SHOWS_BELOW_US if waits_for_host else _COLD_DEVICE_SHOWS_BELOW_US
        self._wants_twin = problem.solo_us < limit_us

    def time(self, trial: Trial, last: Trial | None, *, from_idle: bool = False) -> float:
        """Answers the trial too. A stateful reference is called once on `last`, as the kernel is."""
        reference = self._reference
        calls = warm_up_calls(self._last_us)
        if last and (reference.stateful or (calls and not self._wants_twin)):
            reference.answer(replace(last))
        reference.answer(trial, from_idle=from_idle)
        self._last_us = trial.ref_us
        if self._wants_twin:
            try:
                self._last_us = self._time_twin(trial, last, calls, from_idle=from_idle)
            except NotVerifiedError:  # which says nothing of the kernel
                self._wants_twin, twin, self._twin = False, self._twin, None
                if twin:
                    twin.close()
        return self._last_us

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
