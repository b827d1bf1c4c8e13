"""What keeps a search from running on long after its time."""

from itertools import chain, count, repeat
from types import SimpleNamespace
from unittest import mock

import pytest
import torch

from reverify import Settings
from reverify.contracts import Case
from reverify.errors import NotVerifiedError
from reverify.evaluator import Evaluator
from reverify.judge.reference import Reference
from reverify.messages import Heartbeat, Probing, Verify
from reverify.sandbox.channel import Done
from reverify.search.attempts import Attempts
from schemas import Harness, Problem, Reason, Workload


@pytest.mark.parametrize(("busy_s", "is_ended"), [(100, False), (1000, True)])
def test_a_search_is_ended_once_it_is_far_over_its_time(monkeypatch, caplog, busy_s, is_ended):
    """The judge is never silent, as when a kernel is slow on every call, but not too slow."""
    monkeypatch.setattr("reverify.evaluator.monotonic", count().__next__)
    news = chain([Probing(name="search rows")], repeat(Heartbeat(), busy_s), [Done()])
    processes = mock.MagicMock()
    processes.judge().channel.receive_unless.side_effect = news
    evaluator = Evaluator(processes, mock.Mock(), int)
    evaluator.search(Verify.model_construct(settings=Settings(search_s=10)), mock.Mock())
    assert processes.retire_judge.call_count == ("still running" in caplog.text) == is_ended
    assert not evaluator._unsafe_probes, "one slow kernel must not spare the next ones a test"


@pytest.mark.parametrize("resized", [{}, {"rows": 2**31}])
def test_only_the_tasks_own_input_is_drawn_on_the_host_when_the_device_is_full(resized):
    reference = Reference.__new__(Reference)
    reference.case = Case.model_construct(
        problem=Problem.model_construct(),
        workload=Workload(workload_id=""),
        harness=Harness.KERNELBENCH,
        resized=resized,
    )
    reference.device, reference.precision = SimpleNamespace(torch=torch.device("cpu")), None
    reference.definition = mock.Mock(**{"inputs.side_effect": [torch.OutOfMemoryError("out of memory"), []]})
    reference.draws_on_device, reference.seeds_itself, reference._beat = True, False, int
    reference.model = None
    reference.reseed(0)
    if resized:
        with pytest.raises(NotVerifiedError) as caught:
            reference.draw()
        assert caught.value.reason is Reason.OUT_OF_MEMORY
    else:
        assert not reference.draw().draw.on_device


@pytest.mark.parametrize("draws_on_device", [True, False])
def test_gigabytes_are_tried_only_if_the_device_draws_them(monkeypatch, draws_on_device):
    monkeypatch.setattr("torch.cuda.mem_get_info", lambda: (80 * 2**30,) * 2)
    monkeypatch.setattr(
        "reverify.search.attempts.Sizing", lambda *_: mock.Mock(moved_bytes_at=lambda _: 2**33)
    )
    opened = mock.MagicMock(**{"reference.device.torch.type": "cuda", "reference.init_inputs": list})
    opened.reference.draws_on_device = draws_on_device
    opened.problem.moved_bytes = opened.problem.weight_bytes = 2**20
    assert Attempts(opened, 10)._fits({"rows": 2**20}, has_new_weights=False) is draws_on_device
