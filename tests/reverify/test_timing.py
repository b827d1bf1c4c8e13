"""The rules of timing, on made-up times."""

from types import SimpleNamespace
from unittest import mock

import pytest

from reverify.interval import speedup
from reverify.judge.baseline import Baseline
from reverify.judge.reference import Trial
from reverify.judge.timing import _Samples


@pytest.mark.parametrize(
    ("kernel_us", "reference_us", "could_be_equal"),
    [(7, 8.3, True), (57, 55.5, True), (7, 14, False), (57, 61, False), (3000, 3030, False)],
)
def test_a_gap_that_two_processes_can_show_is_no_speedup(kernel_us, reference_us, could_be_equal):
    ratio = speedup([kernel_us] * 8, [reference_us] * 8)
    assert ratio.value == pytest.approx(reference_us / kernel_us)
    assert (ratio.low <= 1 <= ratio.high) == could_be_equal


@pytest.mark.parametrize(
    ("solo_us", "busy_us", "stateful", "turns"),
    [
        (300, 40, False, ["judge", "twin", "judge"]),
        (300, 40, True, ["judge", "twin", "judge"]),
        (5_000, 4_900, False, ["judge", "judge"]),
        (80_000, 9_000, False, ["twin", "judge"]),
        (80_000, 70_000, False, ["judge"]),
    ],
)
def test_who_times_the_reference_and_the_kernel_always_follows_the_judge(
    monkeypatch, solo_us, busy_us, stateful, turns
):
    taken = []
    twin, reference = mock.Mock(), mock.Mock(stateful=stateful)
    twin.call.side_effect = lambda *_, **__: taken.append("twin") or SimpleNamespace(device_us=7)
    reference.answer.side_effect = lambda *_, **__: taken.append("judge")
    monkeypatch.setattr("reverify.judge.baseline.Candidate", lambda *_, **__: twin)
    problem = SimpleNamespace(solo_us=solo_us, trace=SimpleNamespace(busy_us=busy_us))
    time_us = Baseline(None, reference, problem, 60).time(Trial([], 1, None, ref_us=5), Trial([], 0, None))
    assert taken == turns
    assert time_us == (7 if "twin" in turns else 5)


def test_a_busy_machine_gets_time_for_one_undisturbed_call():
    samples = _Samples("cuda", 400, kernel=[1000] * 8, reference=[4000] * 8, by_judge=[4000] * 8)
    assert (samples.hides_time, samples.enough(0.7), samples.enough(3)) == (True, False, True)
    samples.by_judge[-1] = 1200
    assert (samples.hides_time, samples.enough(0.7)) == (False, True)
