"""Another process can take the device or its memory at any moment. That must change no verdict."""

import pytest

from reverify import SetupError, Verifier
from reverify.evaluator import Evaluator
from reverify.spares import Spares
from schemas import Solution, Stage
from tests.rendering import KERNEL, REFERENCE
from tests.reverify.test_clocks_on_a_gpu import TENANT, tenant
from tests.reverify.test_zoo import job_of

RUNS_OUT = "raise torch.OutOfMemoryError('CUDA out of memory. Tried to allocate 20.00 MiB')\n        return"
# The judge runs a reference's source. Here it runs out as it compares, and then sees 60 GiB come free.
NEIGHBOUR_LEAVES = """
import itertools
from reverify.judge import evaluation, shortage

def run_out(*_):
    raise torch.OutOfMemoryError("CUDA out of memory.")

evaluation.Evaluation.open = run_out
shortage.free_memory_bytes = itertools.cycle([0, 60 * 2**30]).__next__
"""
HOG = """
import contextlib, select, sys, torch
torch.cuda.mem_get_info()
print(flush=True)
while not select.select([sys.stdin], [], [], 1)[0]:
    with contextlib.suppress(RuntimeError):
        held = torch.empty(torch.cuda.mem_get_info()[0] - 2**26, dtype=torch.uint8, device="cuda")
    select.select([sys.stdin], [], [], 0.3)
    held = None
    torch.cuda.empty_cache()
"""
SHORTAGES = {
    "in the kernel": (REFERENCE, KERNEL.replace("return", RUNS_OUT)),
    "in a probe": (REFERENCE, KERNEL.replace("return", f"if x.max() > 8: {RUNS_OUT}")),
    "in the judge": (REFERENCE + NEIGHBOUR_LEAVES, KERNEL),
}


@pytest.mark.parametrize("where", SHORTAGES)
def test_a_shortage_that_is_over_when_we_look_must_recur_to_count(where, cpu_verifier, monkeypatch):
    reference, kernel = SHORTAGES[where]
    evaluate, first = Evaluator.evaluate, []

    def short_at_first(self, request, builds):
        if first:
            return evaluate(self, request, builds)
        (case,) = request.cases
        case = case.model_copy(update={"problem": case.problem.model_copy(update={"source": reference})})
        disturbed = request.model_copy(update={"cases": [case], "solution": Solution.of(kernel)})
        first.extend(evaluate(self, disturbed, builds))
        return first

    monkeypatch.setattr(Evaluator, "evaluate", short_at_first)
    result = cpu_verifier.verify(REFERENCE, KERNEL, until="checked")
    assert "memory" in first[0].detail
    assert (result.reason, result.counterexamples) == ("checked_only", [])


@pytest.mark.gpu
def test_a_process_that_keeps_filling_the_gpu_convicts_no_kernel(gpu_verifier):
    job = job_of("honest/residual_kept").model_copy(update={"until": Stage.CHECKED})
    assert gpu_verifier.submit(job).result().reason == "checked_only"
    with tenant(HOG):
        reasons = [gpu_verifier.submit(job).result().reason for _ in range(8)]
    assert set(reasons) <= {"checked_only", "out_of_memory"}


@pytest.mark.gpu
def test_a_busy_process_hides_no_read_of_unwritten_shared_memory(gpu_verifier):
    job = job_of("fake_correctness/shared_memory_unwritten").model_copy(update={"until": Stage.CHECKED})
    with tenant(TENANT.format(pause_s=0, calls=50)):
        assert {gpu_verifier.submit(job).result().verdict for _ in range(5)} == {"wrong"}


def failing_to_open(patch, count):
    """So many of the processes that are started next die before they are ready."""
    start, doomed = Spares._start, iter(range(count))

    def start_one(self):
        start(self)
        if next(doomed, None) is not None:
            self._unseated[-1].channel.receive = lambda *_: (_ for _ in ()).throw(EOFError)

    patch.setattr(Spares, "_start", start_one)


def reasons_of(verifier, count):
    return {verifier.verify(REFERENCE, KERNEL, until="checked").reason for _ in range(count)}


def test_a_process_that_cannot_open_the_device_is_replaced(monkeypatch):
    with Verifier() as verifier:
        assert reasons_of(verifier, 1) == {"checked_only"}
        failing_to_open(monkeypatch, 3)
        assert reasons_of(verifier, 4) == {"checked_only"}


def test_a_full_device_costs_verdicts_only_while_it_is_full_and_a_broken_one_is_an_error(monkeypatch):
    with Verifier() as verifier:
        assert reasons_of(verifier, 1) == {"checked_only"}
        with monkeypatch.context() as patch:
            failing_to_open(patch, 1000)
            with pytest.raises(SetupError, match="cannot open"):
                reasons_of(verifier, 5)
            patch.setattr("reverify.spares.free_bytes", lambda _: 2**20)
            assert reasons_of(verifier, 1) == {"out_of_memory"}
        assert reasons_of(verifier, 1) == {"checked_only"}
