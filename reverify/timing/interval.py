"""The speedup, and how sure it is."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

# Two processes that run the same code differ a little, in ways that more samples do not average out.
_SYSTEMATIC_SHARE = 0.005
_SYSTEMATIC_SPREAD = 0.5  # where the host sets the pace, calls scatter, and so do processes
_MOST_DOUBT = 3.0  # a factor of 20, for a time that is lost in its clock's overhead
_MEDIAN_OVER_TRIMMED_MEAN = 1.2  # how much more a ratio of medians scatters
_T_975 = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262)


class Speedup(NamedTuple):
    value: float
    low: float
    high: float
    noise: float
    """The part of the interval's half-width that more samples would shrink, as a share."""
    doubt: float
    """The part that the clocks' calibrations leave, however many samples there are."""


def speedup(
    kernel_us: Sequence[float],
    reference_us: Sequence[float],
    kernel_doubt_us: float,
    reference_doubt_us: float,
    *,
    host_paced: bool = False,
) -> Speedup:
    """The ratio of the medians, with a 95% interval from the paired ratios. Needs two pairs or more.

    Each doubt is how far that side's clock can be off in every sample alike.
    """
    kernel, reference = statistics.median(kernel_us), statistics.median(reference_us)
    ratios = sorted(math.log(r / k) for k, r in zip(kernel_us, reference_us, strict=True))
    noise, spread = _half_width_and_spread(ratios)
    doubt = math.hypot(
        min(kernel_doubt_us / kernel, _MOST_DOUBT), min(reference_doubt_us / reference, _MOST_DOUBT)
    )
    width = math.hypot(
        _MEDIAN_OVER_TRIMMED_MEAN * noise, _SYSTEMATIC_SHARE, _SYSTEMATIC_SPREAD * spread * host_paced, doubt
    )
    value = reference / kernel
    return Speedup(value, value * math.exp(-width), value * math.exp(width), noise, doubt)


def _half_width_and_spread(ordered: list[float]) -> tuple[float, float]:
    """Yuen's interval for a 20% trimmed mean, which a few stalled calls do not widen."""
    count = len(ordered)
    cut = count // 5
    kept = count - 2 * cut
    winsorised = [min(max(value, ordered[cut]), ordered[-1 - cut]) for value in ordered]
    spread = statistics.stdev(winsorised)
    return spread * math.sqrt((count - 1) / (kept * (kept - 1))) * t_975(kept - 1), spread


def t_975(degrees_of_freedom: int) -> float:
    """Student's t for a 95% interval, to within 0.2%."""
    listed = degrees_of_freedom <= len(_T_975)
    return (
        _T_975[degrees_of_freedom - 1]
        if listed
        else 1.96 + 2.372 / degrees_of_freedom + 3 / degrees_of_freedom**2
    )
