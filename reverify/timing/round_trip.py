"""The judge's wall clock from the runner's thaw until it is frozen again, with its outputs in their arena.

It is all there is on a CPU. What the round trip itself takes is subtracted, but a runner could have used that time, so
no call is charged less than it, and the floor subtracts nothing.
"""

from time import perf_counter
from typing import NamedTuple

from reverify.judge.candidate import forged
from reverify.runtime.device import OpenDevice
from reverify.runtime.gate import Signal
from reverify.runtime.orders import Method
from reverify.timing.clock import SHORTEST_US, ClockReading
from reverify.timing.turn import Turn
from schemas import Clock


class Trip(NamedTuple):
    """The length of one call in μs."""

    until_stopped_us: float
    until_proven_us: float
    """Until the keeper has made sure that no other process of the runner's is at work."""


def take_trip(device: OpenDevice, turn: Turn) -> Trip:
    candidate, on_gpu = turn.candidate, device.torch.type == "cuda"
    turn.begin(Method.ROUND_TRIP)
    candidate.freeze()
    staged = perf_counter()
    turn.stage_on_the_host()
    device.flush()
    device.synchronize()
    turn.gate.raise_now(Signal.OPEN)
    thawed = perf_counter()
    candidate.control.thaw()
    if (layout := turn.await_return()) is None:
        raise forged()
    began = thawed if candidate.control.answer().proven else staged
    stopped = candidate.freeze().since
    proven = perf_counter()
    turn.read_arena(layout)
    device.synchronize()
    copied = perf_counter()
    if not candidate.control.check().proven:
        stopped = proven = copied
    # On a GPU, work that is queued goes on behind a frozen host, and there is no spinner here to see it.
    return Trip((stopped - began) * 1e6, (copied - staged if on_gpu else proven - began) * 1e6)


class RoundTripClock:
    def __init__(self, device: OpenDevice, empty_trip_us: float) -> None:
        self._device = device
        self._empty_trip_us = empty_trip_us
        self._transfer_us = float("inf")

    def forget_sizes(self) -> None:
        self._transfer_us = float("inf")

    def time(self, turn: Turn) -> ClockReading:
        trip = take_trip(self._device, turn)
        self._transfer_us = min(self._transfer_us, turn.candidate.transfer_us(turn.outputs))
        return reading_of(trip, self._empty_trip_us + self._transfer_us)


def reading_of(trip: Trip, overhead_us: float) -> ClockReading:
    honest_us = max(trip.until_stopped_us - overhead_us, SHORTEST_US)
    charged_us = max(honest_us, overhead_us)
    at_most_us = max(trip.until_proven_us, charged_us)
    return ClockReading(
        Method.ROUND_TRIP,
        Clock.WALL,
        honest_us,
        charged_us,
        at_most_us,
        doubt_us=overhead_us,
        host_paced=True,
    )
