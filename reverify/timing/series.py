"""From pairs of readings to the stored times, the speedup's interval, and its floor."""

import math
from dataclasses import dataclass, field, replace
from statistics import median
from typing import NamedTuple, Self

from reverify.timing.clock import SHORTEST_US, ClockReading
from reverify.timing.interval import Speedup, speedup
from schemas import Clock
from schemas.verification import Timing

_HOST_ALLOWANCE_US = 500  # launching takes any model some time, which says nothing against its device time
_DOUBT_US_PER_LAUNCH = 0.13  # the pause between two queued launches differs from one process to the next


class Pauses(NamedTuple):
    """The pauses between the reference's queued launches. How long one takes is a property of the process."""

    number: int
    in_twin_us: float
    in_runner_us: float
    least_us: float
    """The shortest pause in any process so far."""

    def lag_us(self, kernel_us: float) -> float:
        """What to add to the twin's time, so that the speedup does not depend on which processes the two sides got.

        As many pauses as fit in the kernel's time count as in its runner. The others count as in the quickest process.
        """
        shared = min(self.number, kernel_us / self.in_runner_us)
        fair_us = shared * self.in_runner_us + (self.number - shared) * self.least_us
        return fair_us - self.number * self.in_twin_us


@dataclass
class Series:
    """The kernel's readings and the reference's, in pairs that had the same inputs."""

    kernel: list[ClockReading] = field(default_factory=list)
    reference: list[ClockReading] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.kernel)

    def add(self, kernel: ClockReading | None, reference: ClockReading | None) -> None:
        """A void reading costs its pair. When either side changes its method, the series starts again."""
        if kernel is None or reference is None:
            return
        if self and (kernel.method, reference.method) != (self.kernel[-1].method, self.reference[-1].method):
            self.kernel, self.reference = [], []
        self.kernel.append(kernel)
        self.reference.append(reference)

    def following(self, earlier: Self) -> Self:
        """The earlier pairs and then these, as far as they were timed in the same way."""
        both = type(self)([*earlier.kernel], [*earlier.reference])
        for pair in zip(self.kernel, self.reference, strict=True):
            both.add(*pair)
        return both

    def with_lag(self, lag_us: float) -> Self:
        """The series with each of the reference's queued calls made this much longer."""

        def shifted(reading: ClockReading) -> ClockReading:
            if reading.host_paced or reading.method is None:
                return reading
            return replace(
                reading,
                honest_us=max(reading.honest_us + lag_us, SHORTEST_US),
                charged_us=max(reading.charged_us + lag_us, SHORTEST_US),
            )

        return type(self)(self.kernel, list(map(shifted, self.reference)))

    def with_launches(self, kernels: int, references: int) -> Self:
        """The same times, each less sure for every launch in its call. A false count cannot move a time."""

        def doubted(reading: ClockReading, launches: int) -> ClockReading:
            doubt_us = _DOUBT_US_PER_LAUNCH * max(launches - 1, 0)
            return replace(reading, doubt_us=math.hypot(reading.doubt_us, doubt_us))

        return type(self)(
            [doubted(reading, kernels) for reading in self.kernel],
            [doubted(reading, references) for reading in self.reference],
        )

    @property
    def host_paced(self) -> bool:
        return any(median(reading.host_paced for reading in side) for side in (self.kernel, self.reference))

    @property
    def kernel_us(self) -> list[float]:
        return [reading.charged_us for reading in self.kernel]

    @property
    def reference_us(self) -> list[float]:
        """The reference is trusted, so it is not charged what a kernel would be.

        That alone would make a kernel look slower than the very same code. So where the kernel is charged too, the
        reference gets as much of its own charge as brings it up to the kernel's time, and never more.
        """
        honest_us = median(reading.honest_us for reading in self.reference)
        charged_us = median(reading.charged_us for reading in self.reference)
        level_us = (
            min(charged_us, median(self.kernel_us)) if self.kernel[-1].clock is Clock.WALL else honest_us
        )
        return [reading.honest_us + max(level_us - honest_us, 0.0) for reading in self.reference]

    def speedup(self) -> Speedup:
        kernel_doubt_us, reference_doubt_us = (
            median(reading.doubt_us for reading in side) for side in (self.kernel, self.reference)
        )
        return speedup(
            self.kernel_us, self.reference_us, kernel_doubt_us, reference_doubt_us, host_paced=self.host_paced
        )


def timing_of(runtime: Series, latency: Series, least_reference_us: float, baseline: str) -> Timing:
    """`least_reference_us` is the reference's least time by any other evidence, such as with no kernel loaded."""
    ratio = runtime.speedup()
    runtime_us, ref_runtime_us = median(runtime.kernel_us), median(runtime.reference_us)
    latency_us = max(median(latency.kernel_us), runtime_us)
    ref_latency_us = max(median(latency.reference_us), ref_runtime_us)
    least_reference_us = min(least_reference_us, median(reading.honest_us for reading in runtime.reference))
    floors = [ratio.low, least_reference_us / median(reading.at_most_us for reading in runtime.kernel)]
    # A kernel can tell the two ways of calling apart, so the less flattering one counts.
    if (unexplained_us := min(latency.kernel_us) - _HOST_ALLOWANCE_US) > 0:
        floors.append(min(latency.reference_us) / unexplained_us)
    return Timing(
        runtime_us=runtime_us,
        ref_runtime_us=ref_runtime_us,
        speedup=ratio.value,
        speedup_low=ratio.low,
        speedup_high=ratio.high,
        speedup_floor=min(floors),
        clock=runtime.kernel[-1].clock,
        latency_us=latency_us,
        ref_latency_us=ref_latency_us,
        samples_us=runtime.kernel_us,
        ref_samples_us=runtime.reference_us,
        baseline=baseline,
    )
