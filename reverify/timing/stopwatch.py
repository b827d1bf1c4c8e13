"""Choosing the clock for each call of one runner."""

import math
from contextlib import ExitStack
from typing import NamedTuple

from reverify.judge.caller import Caller
from reverify.judge.candidate import Candidate
from reverify.judge.qualification import Qualification
from reverify.judge.reference import Trial
from reverify.runtime.device import Gpu, OpenDevice
from reverify.runtime.orders import Method
from reverify.timing.calibration import Obstacle, calibrate, empty_trip_us, gaps_wanted, launch_us
from reverify.timing.clock import SHORTEST_US, ClockReading, Timer
from reverify.timing.rig import Rig, rig_on
from reverify.timing.round_trip import RoundTripClock
from reverify.timing.turn import Turn
from reverify.timing.wall import WallClock
from reverify.timing.witness import LONGEST_US, Witness

_COLD_HOST_SHOWS_BELOW_US = 30_000  # cold host caches cost about 300 μs
_BURST_US, _LONGEST_BURST = 2_000, 8


class Ladder:
    """Which method suits a model, from how its calls have gone."""

    def __init__(self, long_call_us: float = math.inf) -> None:
        """A call that takes longer than `long_call_us` from idle is not queued."""
        self._long_call_us = long_call_us
        self.least_us = dict.fromkeys(Method, math.inf)
        self._witnessed = self._voids = 0

    def choose(self, *, has_witness: bool) -> Method:
        if self.least_us[Method.FROM_IDLE] > self._long_call_us:
            return Method.FROM_IDLE
        # A few void readings are bad luck. With more, a kernel could choose which of its calls count.
        reliable = self._voids <= 2 + self._witnessed / 4
        fits = self.least_us[Method.QUEUED] < LONGEST_US
        return Method.WITNESSED if has_witness and reliable and fits else Method.QUEUED

    def note(self, method: Method, reading: ClockReading | None) -> None:
        if reading is None:
            self._voids += 1
        else:
            self._witnessed += method is Method.WITNESSED
            self.least_us[method] = min(self.least_us[method], reading.honest_us)


class _Clocks(NamedTuple):
    timers: dict[Method, Timer]
    witness: Witness | None = None
    obstacle: Obstacle | None = None
    empty_gap_us: float = 0.0
    gaps: float = 0.0
    """How many gaps its calibration was to average."""


class Stopwatch:
    """The clocks of one runner. They are calibrated for all its workloads before any kernel is loaded there."""

    def __init__(self, caller: Caller, device: OpenDevice, candidate: Candidate) -> None:
        self.ladder = Ladder()
        self.launch_us: float | None = None
        """What each further launch adds to a queued call in this runner, where that matters to a workload."""
        self.candidate = candidate
        self._caller = caller
        self._last: dict[Method, ClockReading] = {}
        self._calibrated: dict[bool, _Clocks] = {}
        """By whether the workload is small, since that decides how the cache is flushed."""
        self._rig: Rig | None = None
        if isinstance(device, Gpu) and device.can_queue and candidate.share_gate_with_device():
            self._rig, self._clocks = rig_on(device), _Clocks({})
        else:
            timers: dict[Method, Timer] = {
                Method.ROUND_TRIP: RoundTripClock(device, empty_trip_us(device, candidate))
            }
            self._clocks = _Clocks(
                timers, obstacle=Obstacle.CANNOT_QUEUE if isinstance(device, Gpu) else None
            )

    @property
    def witness(self) -> Witness | None:
        return self._clocks.witness

    @property
    def obstacle(self) -> Obstacle | None:
        return self._clocks.obstacle

    def calibrate_for(self, problem: Qualification, shortest_us: float, workloads: int) -> None:
        """It turns to that workload too. `shortest_us` is the least that a call on it could take.

        An earlier calibration serves, unless this workload wants one that is much finer. The next is then as fine as
        any of the `workloads` could want.
        """
        if rig := self._rig:
            rig.problem_is_small = problem.is_small
            earlier, gaps = self._calibrated.get(problem.is_small), gaps_wanted(shortest_us, workloads)
            if earlier is None or gaps > 2 * earlier.gaps:
                gaps = gaps_wanted(SHORTEST_US, workloads) if earlier else gaps
                with self.candidate.pinned():
                    self._calibrated[problem.is_small] = self._calibrate(rig, gaps)._replace(gaps=gaps)
            clocks = self._calibrated[problem.is_small]
            if clocks.witness and problem.has_tiny_launches and self.launch_us is None:
                with self.candidate.pinned():
                    self.launch_us = launch_us(rig, self.candidate, clocks.empty_gap_us)
        self.turn_to(problem)

    def turn_to(self, problem: Qualification) -> None:
        self._last.clear()
        if self._rig:
            self._rig.problem_is_small, self._clocks = problem.is_small, self._calibrated[problem.is_small]
        elif isinstance(clock := self._clocks.timers[Method.ROUND_TRIP], RoundTripClock):
            clock.forget_sizes()

    def method(self, *, from_idle: bool = False) -> Method:
        """How the next call would be timed."""
        if not self._rig:
            return Method.ROUND_TRIP
        return Method.FROM_IDLE if from_idle else self.ladder.choose(has_witness=self.witness is not None)

    def time(
        self,
        turn: Turn,
        warm_on: Trial | None,
        *,
        repeatable: bool = False,
        from_idle: bool = False,
        core: int | None = None,
    ) -> ClockReading | None:
        """A host that takes part in the call is first warmed up on an earlier trial, several times if `repeatable`."""
        method = self.method(from_idle=from_idle)
        last = self._last.get(method)
        with ExitStack() as stack:
            if last.host_paced if last else method is not Method.WITNESSED:
                stack.enter_context(self.candidate.pinned(core))
                call_us = min(self.ladder.least_us.values())
                if warm_on and call_us < _COLD_HOST_SHOWS_BELOW_US:
                    repeats = min(int(_BURST_US / call_us), _LONGEST_BURST) * repeatable
                    self.candidate.call(warm_on.inputs, warm_on.call_seed, repeats=repeats)
            reading = self._clocks.timers[method].time(turn)
        self.ladder.note(method, reading)
        if reading:
            self._last[method] = reading
        if reading and method is Method.FROM_IDLE:
            self.candidate.expect_calls_of(reading.honest_us)
        return reading

    def _calibrate(self, rig: Rig, gaps: float) -> _Clocks:
        calibration = calibrate(rig, self.candidate, gaps)
        if calibration.obstacle:  # one of our own processes may have been starting
            self._caller.await_quiet()
            calibration = calibrate(rig, self.candidate, gaps)
        guarded = calibration.obstacle is not Obstacle.NO_TURNS
        timers: dict[Method, Timer] = {
            method: WallClock(rig, method, calibration.overheads, guarded=guarded)
            for method in (Method.QUEUED, Method.FROM_IDLE)
        }
        if calibration.obstacle:
            return _Clocks(timers, obstacle=calibration.obstacle)
        witness = timers[Method.WITNESSED] = Witness(rig, calibration.empty_gap_us, calibration.doubt_us)
        return _Clocks(timers, witness, empty_gap_us=calibration.empty_gap_us)
