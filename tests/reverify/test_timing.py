"""The rules of timing, on made-up times."""

import math
import random
from dataclasses import replace

import pytest

from reverify.judge.baseline import is_slower, undisturbed
from reverify.judge.rounds import Samples
from reverify.runtime.orders import Method
from reverify.timing import round_trip, wall
from reverify.timing.calibration import gaps_wanted
from reverify.timing.clock import ClockReading
from reverify.timing.interval import speedup
from reverify.timing.series import Pauses, Series, timing_of
from reverify.timing.stopwatch import Ladder
from schemas import Clock

OVERHEADS = wall.Overheads(entry_us=150, lead_us=50, waking_us=300, idle_us=30)


def witnessed(time_us):
    return ClockReading(Method.WITNESSED, Clock.WITNESS, time_us, time_us, time_us + 0.3, 0.3)


def by_wall(honest_us, charged_us=None, method=Method.QUEUED):
    charged_us = charged_us or honest_us
    return ClockReading(method, Clock.WALL, honest_us, charged_us, charged_us + 200, 30, host_paced=True)


def series_of(kernel, reference):
    return Series([kernel] * 8, [reference] * 8)


@pytest.mark.parametrize("samples", [5, 8, 30, 200])
@pytest.mark.parametrize("stalls", [0, 0.05], ids=["steady", "with stalls"])
def test_the_interval_covers_the_truth_as_often_as_it_says(samples, stalls):
    """The scatter is far above every systematic term, so an interval without sampling noise fails here."""
    chance = random.Random(samples)

    def times():
        return [
            1000 * math.exp(chance.gauss(0, 0.2)) * (1 + 9 * (chance.random() < stalls))
            for _ in range(samples)
        ]

    ratios = [speedup(times(), times(), 0.3, 0.3) for _ in range(600)]
    assert 0.93 <= sum(ratio.low <= 1 <= ratio.high for ratio in ratios) / len(ratios) <= 0.985


@pytest.mark.parametrize(("scatter_us", "enough"), [(0.7, True), (2.0, False)])
def test_sampling_stops_once_the_noise_is_below_what_the_calibration_leaves(scatter_us, enough):
    chance = random.Random(0)
    sides = ([witnessed(chance.gauss(12, scatter_us)) for _ in range(70)] for _ in range(2))
    assert Samples(Series(*sides)).are_enough(1.0, "cuda", in_several_processes=True) is enough


@pytest.mark.parametrize(("workloads", "enough"), [(1, False), (16, True)])
def test_a_longer_budget_is_spent_only_while_the_mean_of_the_workloads_is_noisy(workloads, enough):
    chance = random.Random(0)
    sides = ([witnessed(chance.gauss(40, 1)) for _ in range(8)] for _ in range(2))
    samples = Samples(Series(*sides), workloads=workloads)
    assert samples.are_enough(2 / workloads, "cuda", in_several_processes=False) is enough


@pytest.mark.parametrize(
    ("shortest_us", "workloads", "gaps"), [(2, 1, 120), (2, 4, 60), (2, 48, 30), (500, 1, 7), (500, 48, 7)]
)
def test_a_calibration_is_as_fine_as_the_call_needs_and_its_samples_can_use(shortest_us, workloads, gaps):
    assert gaps_wanted(shortest_us, workloads) == gaps


@pytest.mark.parametrize(
    ("kernel_us", "reference_us", "doubt_us", "could_be_equal"),
    [
        (7, 7.3, 0.3, True),
        (7, 8.3, 0.3, False),
        (400, 450, 60, True),
        (3000, 3010, 3, True),
        (3000, 3030, 3, False),
    ],
)
def test_a_gap_within_the_clocks_doubt_is_no_speedup(kernel_us, reference_us, doubt_us, could_be_equal):
    ratio = speedup([kernel_us] * 8, [reference_us] * 8, doubt_us, doubt_us)
    assert ratio.value == pytest.approx(reference_us / kernel_us)
    assert (ratio.low <= 1 <= ratio.high) == could_be_equal


@pytest.mark.parametrize(("launches", "could_be_equal"), [(1, False), (288, True)])
def test_a_call_of_many_launches_differs_more_between_processes(launches, could_be_equal):
    ratio = series_of(witnessed(795), witnessed(747)).with_launches(launches, launches).speedup()
    assert ratio.value == pytest.approx(747 / 795)
    assert (ratio.low <= 1 <= ratio.high) == could_be_equal


@pytest.mark.parametrize(("reference", "reference_us"), [(witnessed(747), 795), (by_wall(747), 747)])
def test_only_a_queued_reference_has_pauses_to_correct(reference, reference_us):
    series = series_of(witnessed(790), reference).with_lag(48)
    assert (series.kernel_us[0], series.reference_us[0]) == (790, reference_us)


@pytest.mark.parametrize("in_twin_us", [1.70, 1.87])
@pytest.mark.parametrize("in_runner_us", [1.70, 1.87])
@pytest.mark.parametrize(
    ("work_us", "pauses", "expected"), [(260, 287, 1), (10, 0, 74.8)], ids=["the same code", "one launch"]
)
def test_the_speedup_does_not_depend_on_which_processes_launch_slowly(
    in_twin_us, in_runner_us, work_us, pauses, expected
):
    series = series_of(witnessed(work_us + pauses * in_runner_us), witnessed(260 + 287 * in_twin_us))
    samples = Samples(series, pauses=Pauses(287, in_twin_us, in_runner_us, least_us=1.70))
    assert samples.pooled().speedup().value == pytest.approx(expected, rel=0.002)


@pytest.mark.parametrize(("later", "pooled_us"), [(witnessed(5), [4] * 8 + [5] * 8), (by_wall(90), [90] * 8)])
def test_processes_are_pooled_only_if_they_were_timed_alike(later, pooled_us):
    earlier = series_of(witnessed(4), witnessed(50))
    assert series_of(later, witnessed(50)).following(earlier).kernel_us == pooled_us


@pytest.mark.parametrize(
    ("window", "method", "charged_us", "at_most_us"),
    [
        pytest.param((None, 3150, 3160, 0), Method.QUEUED, 3000, 3010, id="honest and frozen"),
        pytest.param((None, 150, 3650, 0), Method.QUEUED, 3470, 3500, id="signals before it works"),
        pytest.param((None, 150, 160, 3300), Method.QUEUED, 3280, 3310, id="works before the gate"),
        pytest.param((-50, 5, 15, 0), Method.QUEUED, 200, 200, id="works on its host"),
        pytest.param((-300, 30030, 30040, 0), Method.FROM_IDLE, 30000, 30340, id="honest from idle"),
        pytest.param((-30000, 30, 40, 0), Method.FROM_IDLE, 29410, 30040, id="works while it wakes"),
    ],
)
def test_the_wall_clock_charges_all_that_it_cannot_show_to_be_idle(window, method, charged_us, at_most_us):
    reading = wall.reading_of(wall.Window(*window, staged=-500), method, OVERHEADS, guarded=True)
    assert (reading.charged_us, reading.at_most_us) == pytest.approx((charged_us, at_most_us), rel=0.002)


def test_where_no_spinner_guards_the_inputs_the_floor_counts_from_their_staging():
    window = wall.Window(None, 40, 50, 0, staged=-500)
    assert wall.reading_of(window, Method.QUEUED, wall.Overheads(), guarded=False).at_most_us >= 550


@pytest.mark.parametrize(("trip_us", "charged_us"), [(100, 300), (500, 300), (5300, 5000)])
def test_no_call_is_charged_less_than_the_round_trip_that_it_could_hide_in(trip_us, charged_us):
    reading = round_trip.reading_of(round_trip.Trip(trip_us, trip_us + 250), overhead_us=300)
    assert reading.charged_us == charged_us
    assert reading.at_most_us >= trip_us + 250


@pytest.mark.parametrize(
    ("kernel", "expected"),
    [(witnessed(20), 3.0), (by_wall(60, 200), 1.0), (by_wall(10, 100), 1.0), (by_wall(400), 0.5)],
)
def test_the_references_own_charge_never_makes_a_speedup(kernel, expected):
    assert series_of(kernel, by_wall(60, 200)).speedup().value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("latency_us", "least_reference_us", "floor"),
    [(60, 100, 9.5), (60, 50, 4.85), (2500, 100, 0.1)],
    ids=["plain", "the reference was once faster", "slow from idle"],
)
def test_the_floor_takes_the_least_flattering_evidence(latency_us, least_reference_us, floor):
    latency = series_of(by_wall(latency_us, method=Method.FROM_IDLE), by_wall(200, method=Method.FROM_IDLE))
    timing = timing_of(series_of(witnessed(10), witnessed(100)), latency, least_reference_us, "eager")
    assert (timing.speedup, timing.clock) == (10, Clock.WITNESS)
    assert timing.speedup_floor == pytest.approx(floor, rel=0.025)


def test_readings_of_two_methods_are_never_mixed():
    series = series_of(by_wall(60), witnessed(50))
    series.add(witnessed(10), None)
    assert len(series) == 8
    series.add(witnessed(10), witnessed(50))
    assert series.kernel_us == [10]


@pytest.mark.parametrize(
    ("idle_us", "queued_us", "good", "voids", "has_witness", "method"),
    [
        (80, 10, 0, 0, True, Method.WITNESSED),
        (80, 10, 0, 0, False, Method.QUEUED),
        (80, 10, 0, 2, True, Method.WITNESSED),
        (80, 10, 0, 3, True, Method.QUEUED),
        (80, 10, 40, 12, True, Method.WITNESSED),
        (80, 10, 40, 13, True, Method.QUEUED),
        (3000, 2900, 0, 0, True, Method.QUEUED),
        (30_000, 1000, 0, 0, True, Method.FROM_IDLE),
    ],
)
def test_which_method_times_a_call(idle_us, queued_us, good, voids, has_witness, method):
    ladder = Ladder(long_call_us=25_000)
    ladder.note(Method.FROM_IDLE, by_wall(idle_us))
    ladder.note(Method.QUEUED, by_wall(queued_us))
    for reading in [witnessed(10)] * good + [None] * voids:
        ladder.note(Method.WITNESSED, reading)
    assert ladder.choose(has_witness=has_witness) is method


@pytest.mark.parametrize(
    ("beside", "slower"),
    [(witnessed(204), False), (witnessed(208), True), (by_wall(230), False), (by_wall(250), True)],
)
def test_a_reference_that_is_slower_beside_a_kernel_is_noticed(beside, slower):
    assert is_slower([beside] * 5, alone_us=200) == slower


@pytest.mark.parametrize(
    ("twins_us", "host_paced", "is_calibrated", "speedup"),
    [
        pytest.param(505, False, False, 1, id="the twin's calibration was spoiled"),
        pytest.param(505, False, True, 1, id="its calls were held up"),
        pytest.param(505, True, False, 1, id="spoiled, and paced by its host"),
        pytest.param(56, True, True, 2, id="only paced by its host"),
        pytest.param(35, False, True, 1.25, id="only a colder device"),
    ],
)
def test_another_process_that_lengthens_only_the_references_calls_makes_no_speedup(
    twins_us, host_paced, is_calibrated, speedup
):
    reading = replace(by_wall(twins_us), host_paced=host_paced)
    reference = undisturbed(reading, in_the_judge_us=18, is_calibrated=is_calibrated)
    assert series_of(by_wall(28), reference).speedup().value == pytest.approx(speedup)
