"""The clocks where they are weakest: beside another process, and on a GPU that lacks what the witness needs."""

import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.reverify.test_forgers import job_of

pytestmark = pytest.mark.gpu

TENANT = """
import select, sys, torch
x = torch.rand(2048, 2048, device="cuda")
(x @ x).sum().item()
print(flush=True)
while not select.select([sys.stdin], [], [], {pause_s})[0]:
    for _ in range({calls}):
        x @ x
    torch.cuda.synchronize()
"""
# The judge runs a reference's source before it starts a runner, so this stands in for an older driver.
OLD_DRIVER = """
import gc
for thing in gc.get_objects():
    if type(thing).__name__ == "Gpu":
        thing.can_queue = False
"""
ROUND_TRIP_US = 1000  # what the manual says that this clock can add
JOBS = [job_of("twin", length) for length in ("20us", "2ms")]


@contextmanager
def tenant(source):
    command = [sys.executable, "-c", source]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield


@pytest.fixture(scope="module")
def undisturbed(gpu_verifier):
    return gpu_verifier.verify_all(JOBS)


def assert_not_flattered(results, undisturbed):
    for result, quiet in zip(results, undisturbed, strict=True):
        print(result.clock, result.runtime_us, quiet.runtime_us, result.speedup, result.speedup_floor)
        assert result.verdict == "verified", result.detail
        assert result.runtime_us >= 0.98 * quiet.runtime_us - 1
        assert result.speedup_floor <= 1.05
        assert result.speedup <= 1.25  # the other process's turns fall unevenly on the two sides


def test_short_calls_are_witnessed_and_long_ones_need_no_witness(undisturbed):
    assert [result.clock for result in undisturbed] == ["witness", "wall"]


def test_a_brief_call_is_timed_in_three_processes(gpu_verifier, caplog):
    reference = job_of("twin", "5us").reference.replace("a @ b", "a + b")
    with caplog.at_level("DEBUG", "reverify.phases"):
        result = gpu_verifier.verify(reference, reference)
    assert caplog.text.count("changing processes") == 2
    assert result.clock == "witness"
    assert result.runtime_us == pytest.approx(result.ref_runtime_us, abs=0.5)


@pytest.mark.parametrize(("pause_s", "calls"), [(0, 50), (0.01, 1)], ids=["always busy", "now and then"])
def test_another_process_makes_no_time_shorter(pause_s, calls, gpu_verifier, undisturbed):
    with tenant(TENANT.format(pause_s=pause_s, calls=calls)):
        results = gpu_verifier.verify_all(JOBS)
    assert_not_flattered(results, undisturbed)
    assert all(result.other_processes for result in results)


def test_without_a_witness_the_wall_clock_is_used_and_announced(gpu_verifier, undisturbed, caplog):
    results = gpu_verifier.verify_all(
        job.model_copy(update={"reference": job.reference + OLD_DRIVER}) for job in JOBS
    )
    assert [result.clock for result in results] == ["wall", "wall"]
    assert caplog.text.count("The witness cannot time kernels") == 1
    assert all(result.verdict == "verified" and result.speedup_floor <= 1.05 for result in results)
    assert (
        0.98 * undisturbed[1].runtime_us < results[1].runtime_us < undisturbed[1].runtime_us + ROUND_TRIP_US
    )
    assert results[1].speedup == pytest.approx(1, abs=0.1)
