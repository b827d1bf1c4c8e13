from types import SimpleNamespace
from unittest import mock

import pytest

from reverify.judge.baseline import Baseline
from reverify.judge.reference import Trial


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
