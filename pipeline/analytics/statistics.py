"""95% intervals and tests that treat the problem, not the run, as the independent unit."""

import math
from collections.abc import Sequence
from functools import lru_cache, reduce
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]
Interval = tuple[float | None, float | None]

FEWEST_FOR_BOOTSTRAP = 30  # at 3 problems a 95% bootstrap covers about 72%
_MOST_FOR_BOOTSTRAP = 2000  # beyond this it equals the normal interval, which costs nothing
_RESAMPLES = 2000
_MOST_FOR_EVERY_FLIP = 16
_Z = 1.959964


def rate_interval(rates: Values) -> Interval:
    """The interval for the mean of the problems' rates.

    It is Wilson's where the problems are too few for a bootstrap, or all have the same rate.
    """
    n = len(rates)
    if n >= FEWEST_FOR_BOOTSTRAP and rates.min() < rates.max():
        return ratio_interval(rates, np.ones(n))
    rate, spread = float(rates.mean()), _Z**2 / n
    half = math.sqrt(spread * rate * (1 - rate) + spread**2 / 4)
    low, high = ((rate + spread / 2 + side * half) / (1 + spread) for side in (-1, 1))
    return max(0.0, low), min(1.0, high)


def ratio_interval(sums: Values, counts: Values) -> Interval:
    """The interval for a mean over runs, from each problem's sum and count. With few problems it is Student's."""
    sums, counts = sums[counts > 0], counts[counts > 0]
    if (n := len(sums)) < 2:
        return None, None
    if FEWEST_FOR_BOOTSTRAP <= n <= _MOST_FOR_BOOTSTRAP:
        weights = _resamples(n)
        totals = n * counts[0] if np.ptp(counts) == 0 else weights @ counts
        means = np.sort((weights @ sums) / totals)
        # This is quicker than np.quantile.
        low, high = np.interp([0.025, 0.975], np.linspace(0, 1, _RESAMPLES), means)
        return float(low), float(high)
    # Most boards need no more than the bootstrap, and start sooner without this import.
    from reverify.timing.interval import t_975

    mean = float(sums.sum() / counts.sum())
    error = math.sqrt(float(((sums - mean * counts) ** 2).sum()) * n / (n - 1)) / float(counts.sum())
    return mean - t_975(n - 1) * error, mean + t_975(n - 1) * error


def difference_interval(differences: Values) -> Interval:
    """The interval for the mean of paired differences of rates.

    With few problems, or no spread among them, one made-up win and one loss keep it from being too narrow.
    """
    if len(differences) < FEWEST_FOR_BOOTSTRAP or differences.min() == differences.max():
        differences = np.append(differences, [1.0, -1.0])
        half = _Z * float(differences.std()) / math.sqrt(len(differences))
        return max(-1.0, float(differences.mean()) - half), min(1.0, float(differences.mean()) + half)
    return ratio_interval(differences, np.ones(len(differences)))


def paired_p_value(gaps: Values) -> float:
    """The sign-flip test's p-value: how often equal sides would differ this much, if each gap could as well be the
    opposite.

    It is exact for gaps of one size, where it is McNemar's test, and for a few gaps. Else it is the normal limit.
    """
    gaps = gaps[abs(gaps) > 1e-9]
    if not len(gaps):
        return 1.0
    if np.ptp(abs(gaps)) < 1e-9 and len(gaps) <= _MOST_FOR_BOOTSTRAP:
        fewer = min(int((gaps > 0).sum()), int((gaps < 0).sum()))
        ways = accumulate(range(fewer), lambda last, k: last * (len(gaps) - k) // (k + 1), initial=1)
        return min(1.0, float(2 * sum(ways) / 2 ** len(gaps)))
    if len(gaps) <= _MOST_FOR_EVERY_FLIP:
        sums = reduce(lambda sums, gap: np.concatenate([sums + gap, sums - gap]), gaps, np.zeros(1))
        return float((abs(sums) >= abs(gaps.sum()) - 1e-9).mean())
    return math.erfc(abs(gaps.sum()) / math.sqrt(2 * (gaps**2).sum()))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction of the p-values.

    If all under 0.05 are believed, the chance of any false one is at most 0.05.
    """
    corrected, highest = [1.0] * len(p_values), 0.0
    for step, position in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        corrected[position] = highest = min(max(highest, (len(p_values) - step) * p_values[position]), 1.0)
    return corrected


def exponentiated(interval: Interval) -> Interval:
    low, high = (None if end is None else math.exp(min(end, 700)) for end in interval)
    return low, high


@lru_cache(maxsize=4)
def _resamples(n: int) -> Values:
    """How often each problem is drawn in each resample. The seed is fixed, so a result never changes."""
    chance, weights = np.random.default_rng(0), np.empty((_RESAMPLES, n))
    for block in np.split(weights, 50):  # a block at a time stays in the cache
        draws = chance.integers(n, size=block.shape) + n * np.arange(len(block))[:, None]
        block[:] = np.bincount(draws.ravel(), minlength=block.size).reshape(block.shape)
    return weights
