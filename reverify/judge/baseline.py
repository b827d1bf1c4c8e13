"""Timing the reference under the conditions that the kernel meets."""

import copy
import math
from dataclasses import replace
from functools import partial
from statistics import median

from reverify.errors import NotVerifiedError
from reverify.judge.caller import Caller
from reverify.judge.qualification import Qualification
from reverify.judge.reference import Reference, Trial, is_scarce
from reverify.judge.twin import Twin
from reverify.runtime.arena import bytes_needed
from reverify.runtime.device import Gpu, OpenDevice
from reverify.runtime.orders import AllowTf32, Method
from reverify.timing.calibration import excess_us
from reverify.timing.clock import SHORTEST_US, ClockReading
from reverify.timing.series import Pauses
from reverify.timing.stopwatch import Ladder, Stopwatch
from reverify.timing.turn import Turn
from schemas import Clock

_LONG_CALL_US = 25_000  # its launches may not fit in the device's queue, and a cold host costs it only 1%
_COLD_DEVICE_SHOWS_BELOW_US = 2_000  # a change of process costs the device about 3 μs
_EVENTS_DOUBT_US = 3.0
_CALLS_ALONE, _FEWEST_CALLS_ALONE = 7, 3  # fewer where workloads share the budget
_COPIES_WITH_A_TWIN = 6  # for each of two runners: its own values, their arena, and the judge's capture
_SLOWED, _SLOWED_IF_HOST_PACED, _SLOWED_US = 1.025, 1.2, 0.5
_DISTURBED, _DISTURBED_US = 1.1, 20.0


class Baseline:
    """Times the reference, in the twin if its call is short or waits for the host, and otherwise in the judge.

    The judge has just used the device and PyTorch's host code, and a runner has not. So the same short
    call can take twice as long in a runner as in the judge, and both sides must be timed in runners.
    """

    def __init__(
        self,
        caller: Caller,
        reference: Reference,
        problem: Qualification,
        twin: Twin,
        trial: Trial,
        *,
        is_timed: bool,
    ) -> None:
        """No kernel may be loaded yet. `trial` is an answered one."""
        self._caller = caller
        self._reference = reference
        self._problem = problem
        self._shared = twin
        self._wants_twin = is_timed and wants_twin(problem, reference.device)
        self._is_long = problem.solo_us >= _LONG_CALL_US
        self._twins_ladder = Ladder(0 if self._is_long else math.inf)
        self._excess_us: float | None = None
        self._alone_us = {False: problem.solo_us}
        """The reference's time with no kernel loaded, without TF32 and with it."""
        self._least_launch_us = math.inf
        if self._wants_twin:
            caller.await_quiet(alone=True)
            self._settle_twin(trial, anew=not twin.stopwatch)

    @property
    def lacks_its_twin(self) -> bool:
        """Whether it needs a twin, and that has died on another workload."""
        return self._wants_twin and not self._shared.stopwatch

    @property
    def _twin(self) -> Stopwatch | None:
        return self._shared.stopwatch if self._wants_twin else None

    def alone_us(self) -> float:
        """The reference's time with no kernel loaded, if it is known in the present precision."""
        return self._alone_us.get(self._reference.tf32, math.inf)

    def measure_excess(self, stopwatch: Stopwatch) -> None:
        """Measures the witness's excess in a kernel's fresh runner, unless that is known already."""
        if stopwatch.witness and self._excess_us is None:
            stopwatch.witness.excess_us = 0.0
            self._excess_us = excess_us(stopwatch.witness, stopwatch.candidate, self._problem, None)

    def equip(self, stopwatch: Stopwatch) -> None:
        """Put a kernel's runner on the same footing as the reference."""
        stopwatch.turn_to(self._problem)
        # Both sides should be timed by one method, so the kernel changes method only well past the reference's limit.
        stopwatch.ladder = Ladder(_LONG_CALL_US / 2 if self._is_long else _LONG_CALL_US * 2)
        if stopwatch.witness:
            stopwatch.witness.excess_us = self._excess_us or 0.0

    def begin_series(self, kernels: Stopwatch, trial: Trial) -> None:
        """Resets the twin, so that no earlier kernel or passing disturbance decides how the reference is timed."""
        if self._twin and kernels.witness and not self._twin.witness:
            self._settle_twin(trial, anew=True)
            self._alone_us.clear()
        if self._twin:
            self._twin.ladder = copy.deepcopy(self._twins_ladder)

    def pauses_beside(self, kernels: Stopwatch) -> Pauses | None:
        """The pauses between the reference's launches. None if they are negligible, or could not be calibrated."""
        twins_us = self._twin.launch_us if self._twin else None
        if not (self._problem.has_tiny_launches and twins_us and kernels.launch_us):
            return None
        self._least_launch_us = min(self._least_launch_us, twins_us, kernels.launch_us)
        number = (self._problem.trace.launches or 1) - 1
        return Pauses(number, twins_us, kernels.launch_us, self._least_launch_us)

    def resume(self, trial: Trial) -> None:
        """Turn the twin to this workload. `trial` is an answered one."""
        if twin := self._twin:
            try:
                self._shared.hold(self._reference, self._problem, trial)
            except NotVerifiedError:
                return self._drop_twin()
            twin.ladder = copy.deepcopy(self._twins_ladder)
            if twin.witness:
                twin.witness.excess_us = self._excess_us or 0.0
        return None

    def replace_twin(self, trial: Trial) -> None:
        """Starts a new twin, and ends the kernel's runner too. `trial` is an answered one."""
        self._caller.await_quiet(alone=True)
        self._settle_twin(trial, anew=True)

    def time(
        self, trial: Trial, last: Trial | None, *, from_idle: bool = False, core: int | None = None
    ) -> ClockReading | None:
        """Times one call of the reference.

        The judge must have answered the trial with the same `from_idle`, and the kernel must have had its turn at it.
        """
        time_us = max(trial.ref_us, SHORTEST_US)
        if twin := self._twin:
            try:
                twin.candidate.order(AllowTf32(allowed=self._reference.tf32))
                turn = self._turn(twin, trial)
                warm_on = None if self._reference.stateful else last
                reading = twin.time(
                    turn, warm_on, repeatable=self._reference.repeatable, from_idle=from_idle, core=core
                )
            except NotVerifiedError:  # the twin's failure is not the kernel's fault
                self._drop_twin()
            else:
                return reading and undisturbed(reading, time_us, is_calibrated=twin.obstacle is None)
        host_paced = self._reference.device.torch.type == "cpu"
        return ClockReading(None, Clock.WALL, time_us, time_us, time_us, _EVENTS_DOUBT_US, host_paced)

    def may_have_been_slowed(self, beside: list[ClockReading]) -> bool:
        return self._reference.tf32 not in self._alone_us or is_slower(beside, self.alone_us())

    def time_alone(self, calls: int) -> list[ClockReading]:
        """Times the reference once the kernel's process has gone."""
        self._caller.await_quiet(alone=True)
        self._reference.answer(trial := self._reference.draw())
        self.resume(trial)
        return self._readings_alone(trial, calls)

    def _readings_alone(self, trial: Trial, calls: int) -> list[ClockReading]:
        readings: list[ClockReading] = []
        while len(readings) < calls:
            # Beside a kernel, the judge works between the twin's calls too, which cools the host's caches.
            cools = bool(readings) and readings[-1].host_paced and not self._reference.stateful
            if cools or not self._twin:
                trial.expected = None  # it can be gigabytes
                self._reference.answer(trial)
            if reading := self.time(trial, trial):
                readings = [*(earlier for earlier in readings if earlier.method is reading.method), reading]
        self._alone_us[self._reference.tf32] = median(reading.honest_us for reading in readings)
        return readings

    def _settle_twin(self, trial: Trial, *, anew: bool) -> None:
        self._wants_twin = True
        try:
            if anew:
                self._shared.start()
            self._shared.hold(self._reference, self._problem, trial)
            twin = self._shared.stopwatch
            assert twin
            twin.ladder = self._twins_ladder = Ladder(0 if self._is_long else math.inf)
            if twin.witness:
                twin.witness.excess_us = 0.0
            if not self._is_long:
                self._settle(twin, trial)
        except NotVerifiedError:
            self._drop_twin()

    def _settle(self, twin: Stopwatch, trial: Trial) -> None:
        """Find how the reference is best timed, and its time while it has the device to itself."""
        twin.time(self._turn(twin, trial), None, from_idle=True)
        calls = max(math.ceil(_CALLS_ALONE / math.sqrt(self._shared.workloads)), _FEWEST_CALLS_ALONE)
        witnessed = self._readings_alone(trial, calls)[-1].method is Method.WITNESSED
        if self._twin and twin.witness:
            if self._excess_us is None:
                own_turn = partial(self._turn, twin, trial, events=True) if witnessed else None
                self._excess_us = excess_us(twin.witness, twin.candidate, self._problem, own_turn)
            twin.witness.excess_us = self._excess_us
            if witnessed:
                self._alone_us[self._reference.tf32] = max(self.alone_us() - self._excess_us, SHORTEST_US)

    def _turn(self, twin: Stopwatch, trial: Trial, *, events: bool = False) -> Turn:
        return Turn(
            twin.candidate, trial.inputs, trial.call_seed, room=bytes_needed(trial.expected), events=events
        )

    def _drop_twin(self) -> None:
        self._wants_twin = False
        self._shared.drop()


def wants_twin(problem: Qualification, device: OpenDevice) -> bool:
    if is_scarce(_COPIES_WITH_A_TWIN * problem.total_bytes):
        return False
    if not (isinstance(device, Gpu) and device.can_queue):  # every call is then a round trip
        return problem.solo_us < _LONG_CALL_US
    least_busy = 0.95 if problem.solo_us < _LONG_CALL_US else 0.5
    waits_for_host = (problem.trace.busy_us or problem.solo_us) < least_busy * problem.solo_us
    return waits_for_host or problem.solo_us < _COLD_DEVICE_SHOWS_BELOW_US


def undisturbed(reading: ClockReading, in_the_judge_us: float, *, is_calibrated: bool) -> ClockReading:
    """The twin's reading, unless the same call in the judge shows that it holds more than the reference's work.

    Another process on the GPU can spoil the twin's calibration and spare the kernel's, which would show as a speedup.
    A call that its host paces is slower in any runner than in the judge, so that alone shows nothing.
    """
    is_too_long = reading.honest_us > _DISTURBED * in_the_judge_us + _DISTURBED_US
    if is_too_long and not (reading.host_paced and is_calibrated):
        return replace(reading, honest_us=in_the_judge_us)
    return reading


def is_slower(beside: list[ClockReading], alone_us: float) -> bool:
    """Whether the reference was slower beside the kernel than alone, by more than it differs from itself."""
    margin = _SLOWED_IF_HOST_PACED if beside[-1].host_paced else _SLOWED
    return median(reading.honest_us for reading in beside) > margin * alone_us + _SLOWED_US
