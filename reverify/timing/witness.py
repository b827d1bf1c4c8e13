"""The witness: the runner's turn on the GPU, read as a gap by the judge's spinner.

The runner queues its call behind the gate, and is frozen. While the spinner runs, the judge puts the inputs in place,
flushes the cache, opens the gate, sees one gap, and copies the outputs. The runner's host has no part in any of it,
and all that its device did lies in the gap. The gap is a constant longer than the call, for two changes of context.
"""

import math

from reverify.runtime.gate import Signal
from reverify.runtime.orders import Drill, Method
from reverify.timing.clock import SHORTEST_US, ClockReading
from reverify.timing.rig import Rig
from reverify.timing.spinner import pause, poll
from reverify.timing.turn import Turn
from schemas import Clock

LONGEST_US = 1800
"""A longer call can outlast its time slice, and then pays for changes of context that are not its own."""

_HOLD_S = (
    0.0025  # over a time slice, so that any other work that waits for the device shows before the inputs do
)
_AWAIT_GAP_S = 0.02
# How far one call differs between two processes, after a flush that reads and after one that writes.
_DOUBT_US_IF_READ, _DOUBT_US_IF_WRITTEN = 0.2, 0.7


def read_gap(rig: Rig, turn: Turn, patience_s: float) -> float | None:
    """The length of the runner's turn. None unless there was exactly one, which left the final outputs behind."""
    spinner, control = rig.spinner, turn.candidate.control
    turn.begin(Method.WITNESSED)
    turn.has_returned(within_s=patience_s)
    turn.candidate.freeze()
    capture = turn.plan_capture(rig)
    rig.gpu.unpin_cache()
    rig.gpu.synchronize()
    with spinner.spinning():
        pause(_HOLD_S)
        turn.stage(rig)
        strays = spinner.count
        turn.gate.raise_now(Signal.OPEN)
        poll(lambda: spinner.count > strays, _AWAIT_GAP_S)
        if capture:
            capture.take(rig.stream)
    spinner.join()
    gaps = spinner.gaps_us
    stayed_frozen = control.check().proven
    finished_in_time = turn.finish(capture)
    seen = spinner.saw_everything and not strays and len(gaps) == 1
    return gaps[0] if seen and stayed_frozen and finished_in_time else None


class Witness:
    def __init__(self, rig: Rig, empty_gap_us: float, doubt_us: float = 0.0) -> None:
        """`empty_gap_us` is the gap that an empty launch leaves in this runner, give or take `doubt_us`."""
        self._rig = rig
        self._empty_gap_us = empty_gap_us
        self._doubt_us = math.hypot(
            doubt_us, _DOUBT_US_IF_READ if rig.problem_is_small else _DOUBT_US_IF_WRITTEN
        )
        self.excess_us = 0.0
        """How much more the changes of context cost after a call that moves as much memory as this problem's."""
        self.beyond_events_us: dict[Drill, float | None] = {}
        """For each drill that was measured, how much longer its gap was than the runner's own events."""

    def time(self, turn: Turn) -> ClockReading | None:
        if (gap_us := read_gap(self._rig, turn, turn.candidate.patience_s)) is None:
            return None
        whole_us = max(gap_us - self._empty_gap_us + SHORTEST_US, SHORTEST_US)
        time_us = max(whole_us - self.excess_us, SHORTEST_US)
        return ClockReading(
            Method.WITNESSED, Clock.WITNESS, time_us, time_us, whole_us + self._doubt_us, self._doubt_us
        )
