"""Each branch of the statistics, against values that were worked out from the textbook formulas."""

import math

import numpy as np
import pytest

from pipeline.analytics.statistics import (
    difference_interval,
    exponentiated,
    holm,
    paired_p_value,
    rate_interval,
    ratio_interval,
)


@pytest.mark.parametrize(
    ("wins", "problems", "wilson"),
    [(3, 10, (0.1078, 0.6032)), (0, 40, (0, 0.0876)), (40, 40, (0.9124, 1)), (1, 1, (0.2065, 1))],
)
def test_few_or_equal_rates_get_wilsons_interval(wins, problems, wilson):
    assert rate_interval(np.array([1.0] * wins + [0.0] * (problems - wins))) == pytest.approx(
        wilson, abs=1e-4
    )


def test_thirty_rates_are_resampled():
    assert rate_interval(np.array([1.0] * 3 + [0.0] * 27)) == pytest.approx((0, 7 / 30), abs=0.034)
    assert rate_interval(np.array([0.4, 0.6] * 15)) == pytest.approx((0.464, 0.536), abs=0.005)


def test_a_mean_over_runs_is_clustered_by_problem():
    """The mean is 2, and the problems' residuals are -1, -2 and 3. Student's t for 2 degrees of freedom is 4.303."""
    half = 4.303 * math.sqrt(14 * 3 / 2) / 6
    sums, counts = np.array([1.0, 2, 9, 0]), np.array([1.0, 2, 3, 0])
    assert ratio_interval(sums, counts) == pytest.approx((2 - half, 2 + half), abs=0.02)
    assert [ratio_interval(sums[:n], counts[:n])[0] is None for n in (1, 2)] == [True, False]


@pytest.mark.parametrize("counts", [[2, 2], [1, 3]])
def test_the_bootstrap_agrees_with_the_normal_limit(counts):
    runs = np.array(counts * 200, float)
    sums = runs * np.array([0.0, 0, 1, 1] * 100)
    half = 1.96 * 0.5 * math.sqrt((runs**2).sum()) / runs.sum()
    assert ratio_interval(sums, runs) == pytest.approx((0.5 - half, 0.5 + half), abs=0.004)


def test_a_difference_on_few_problems_gets_a_win_and_a_loss():
    half = 1.96 * math.sqrt(4 / 10 - 0.2**2) / math.sqrt(10)
    assert difference_interval(np.array([1.0] * 2 + [0.0] * 6)) == pytest.approx(
        (0.2 - half, 0.2 + half), abs=1e-4
    )
    assert (difference_interval(np.ones(2))[1], difference_interval(-np.ones(2))[0]) == (1, -1)
    assert difference_interval(np.zeros(98)) == pytest.approx((-0.0277, 0.0277), abs=1e-4)
    assert difference_interval(np.array([0.1, 0.3] * 15)) == pytest.approx((0.164, 0.236), abs=0.005)


@pytest.mark.parametrize(
    ("gaps", "expected"),
    [
        ([0.5] * 15 + [-0.5] * 5 + [0] * 9, 2 * sum(math.comb(20, k) for k in range(6)) / 2**20),
        ([-0.5] * 15 + [0.5] * 5, 2 * sum(math.comb(20, k) for k in range(6)) / 2**20),
        ([1, -1], 1),
        ([0, 0], 1),
        ([0.1, 0.2, 0.3, -0.1], 6 / 16),
        ([2] * 10 + [-1] * 10, 2 * (1 - 0.92135)),
        ([1, 2, 3, -1], 6 / 16),
        ([0.2] * 10 + [-0.1] * 10, 2 * (1 - 0.92135)),  # z is the square root of 2
    ],
)
def test_each_form_of_the_sign_flip_test(gaps, expected):
    assert paired_p_value(np.array(gaps, float)) == pytest.approx(expected, abs=1e-4)


def test_an_interval_of_logarithms():
    assert exponentiated((0.0, None)) == (1, None)
    assert math.isfinite(exponentiated((0.0, 1e9))[1])


def test_thirty_problems_are_resampled_each_with_its_own_count():
    sums, counts = np.array([1.0] + [0.0] * 29), np.ones(30)
    assert ratio_interval(sums, counts)[0] == 0 > ratio_interval(sums[:29], counts[:29])[0]
    counts[::2] = 2
    assert ratio_interval(counts, counts) == (1, 1)


def test_no_corrected_p_value_exceeds_one():
    assert holm([0.6, 0.7]) == [1, 1]
