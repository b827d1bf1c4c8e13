"""Timing work of our own in a fresh runner, before any kernel is loaded into it.

The cost of changing to a context differs by a microsecond or two from one process to the next, but is steady within
each. So every runner is calibrated for itself.
"""

import math
from collections.abc import Callable
from enum import StrEnum
from functools import partial
from statistics import fmean, median, quantiles
from typing import NamedTuple

from reverify.judge.candidate import Candidate
from reverify.judge.qualification import Qualification
from reverify.runtime.device import OpenDevice
from reverify.runtime.orders import Drill, Method
from reverify.timing.clock import SHORTEST_US
from reverify.timing.rig import Rig
from reverify.timing.round_trip import take_trip
from reverify.timing.turn import Turn
from reverify.timing.wall import Overheads, WallClock, Window
from reverify.timing.witness import Witness, read_gap

_FEW, _MANY, _MANY_IF_SHARED = 7, 120, 30
_SCATTER_US, _WANTED_SHARE = 0.7, 0.012  # of one gap; and of the calibration, beside the call
_MOST_VOIDS = 6
_STEADY_US = 4.0  # the most that the middle half of the empty gaps may spread
_KNOWN_US, _KNOWN_WITHIN_US = 200, 5
_PATIENCE_S = 0.05
_MOST_EXCESS_US, _EXCESS_SHOWS_BELOW_US = 10.0, 600
_EXCESS_CALLS = 9
_LAUNCHES = 200
_MOST_DRILL_BYTES = 2**26  # the excess grows no further


class Obstacle(StrEnum):
    """Why there is no witness, in words that follow "because"."""

    CANNOT_QUEUE = (
        "a call cannot be queued and read from outside, which takes CUDA IPC and a driver for CUDA 12.5"
    )
    NO_TURNS = "processes do not take turns on it, as under MPS"
    DISTURBED = "another process is using it"
    INEXACT = "it misread a call of known length"


class Calibration(NamedTuple):
    empty_gap_us: float = 0.0
    doubt_us: float = 0.0
    overheads: Overheads = Overheads()
    obstacle: Obstacle | None = None


def gaps_wanted(shortest_us: float, workloads: int) -> float:
    """How many empty gaps to average, for calls that take at least this long.

    Workloads that share a time budget get few samples each, and a finer calibration would be lost in their noise.
    """
    most = max(_MANY / math.sqrt(workloads), _MANY_IF_SHARED)
    return min(max((_SCATTER_US / (_WANTED_SHARE * shortest_us)) ** 2, _FEW), most)


def calibrate(rig: Rig, candidate: Candidate, wanted: float) -> Calibration:
    """It averages `wanted` gaps."""
    gaps: list[float] = []
    voids = gaps_seen = 0
    while len(gaps) < wanted and voids <= _MOST_VOIDS + len(gaps) / 2:
        gap_us = read_gap(rig, Turn(candidate, [], drill=Drill()), _PATIENCE_S)
        gaps += [] if gap_us is None else [gap_us]
        voids += gap_us is None
        gaps_seen += rig.spinner.count
    if not gaps_seen:
        return Calibration(obstacle=Obstacle.NO_TURNS)
    if len(gaps) < _FEW:
        return Calibration(obstacle=Obstacle.DISTURBED)
    low, _, high = quantiles(gaps, method="inclusive")
    if high - low > _STEADY_US:
        return Calibration(obstacle=Obstacle.DISTURBED)
    empty_gap_us = _middle_mean(gaps)
    if not any(_reads_known_length(Witness(rig, empty_gap_us), candidate) for _ in range(3)):
        return Calibration(obstacle=Obstacle.INEXACT)
    doubt_us = 2 * max(high - low, _SCATTER_US) / math.sqrt(len(gaps))
    return Calibration(empty_gap_us, doubt_us, _overheads(rig, candidate, empty_gap_us))


def launch_us(rig: Rig, candidate: Candidate, empty_gap_us: float) -> float | None:
    """What each further launch adds to a queued call. On an H100: 1.70 μs in most processes, 1.87 in others."""
    drill = Drill(launches=1 + _LAUNCHES)
    gaps = [read_gap(rig, Turn(candidate, [], drill=drill), _PATIENCE_S) for _ in range(_FEW - 2)]
    seen = [gap_us for gap_us in gaps if gap_us is not None]
    return (median(seen) - empty_gap_us) / _LAUNCHES if len(seen) > len(gaps) / 2 else None


def empty_trip_us(device: OpenDevice, candidate: Candidate) -> float:
    """The length of an empty round trip. It takes a low one, or a busy moment would be subtracted from every call."""
    trips = [take_trip(device, Turn(candidate, [], drill=Drill())).until_stopped_us for _ in range(_FEW)]
    return sorted(trips)[_FEW // 4]


def excess_us(
    witness: Witness, candidate: Candidate, problem: Qualification, references_turn: Callable[[], Turn] | None
) -> float:
    """How much longer a gap is after this problem's work than after an empty launch, beyond the work itself.

    A context that has used more memory is slower to leave, by up to 6 μs on an H100. The runner's own events tell
    by how much, as long as it holds nothing but our code. The lesser of two estimates is taken: for a plain copy of the
    bytes that any kernel must move, and for the reference, if it can be witnessed.
    """
    if problem.is_small or problem.shortest_us > _EXCESS_SHOWS_BELOW_US:
        return 0.0

    def beyond_events_us(make_turn: Callable[[], Turn]) -> float | None:
        beyond = []
        for _ in range(_EXCESS_CALLS):
            reading = witness.time(turn := make_turn())
            if turn.waited:  # its events then span the freeze
                return None
            if reading and turn.events_us:
                beyond.append(reading.at_most_us - turn.events_us)
        return _middle_mean(beyond) if len(beyond) > _EXCESS_CALLS / 2 else None

    references_us = beyond_events_us(references_turn) if references_turn else None
    copied_bytes = problem.output_bytes if references_us is None else problem.moved_bytes // 2
    copy = Drill(copy_bytes=min(max(copied_bytes, 4), _MOST_DRILL_BYTES))
    known = witness.beyond_events_us
    for drill in (Drill(), copy):
        if known.get(drill) is None:
            known[drill] = beyond_events_us(partial(Turn, candidate, [], drill=drill, events=True))
    empty_us, copys_us = known[Drill()], known[copy]
    if empty_us is None or copys_us is None:
        return 0.0
    least_us = copys_us if references_us is None else min(copys_us, references_us)
    return min(max(least_us - empty_us, 0.0), _MOST_EXCESS_US)


def _middle_mean(values: list[float]) -> float:
    """The mean of the middle half, which is steadier than the median and as blind to outliers."""
    cut = len(values) // 4
    return fmean(sorted(values)[cut : len(values) - cut])


def _reads_known_length(witness: Witness, candidate: Candidate) -> bool:
    reading = witness.time(Turn(candidate, [], drill=Drill(pause_ns=_KNOWN_US * 1000)))
    return reading is not None and abs(reading.honest_us - SHORTEST_US - _KNOWN_US) < _KNOWN_WITHIN_US


def _overheads(rig: Rig, candidate: Candidate, empty_gap_us: float) -> Overheads:
    def windows(method: Method, drill: Drill) -> list[Window]:
        clock = WallClock(rig, method, Overheads(), guarded=True)
        return [clock.watch(Turn(candidate, [], drill=drill)) for _ in range(_FEW - 2)]

    def low(values: list[float]) -> float:
        return sorted(values)[1]

    frozen, waiting = windows(Method.QUEUED, Drill()), windows(Method.QUEUED, Drill(then_wait=True))
    idle = windows(Method.FROM_IDLE, Drill())
    entry_us = min(low([window.finished for window in frozen]), empty_gap_us)
    return Overheads(
        entry_us=entry_us,
        lead_us=min(max(median(window.finished for window in waiting) - entry_us, 0.0), 2 * empty_gap_us),
        waking_us=median(-(window.thawed or 0.0) for window in idle),
        idle_us=low([window.finished for window in idle]),
    )
