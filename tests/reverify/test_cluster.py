import pytest

from reverify import Job, Settings, SetupError, Verifier
from reverify.devices import Device
from reverify.sandbox.self_test import available_walls
from tests.clusters import cluster
from tests.reverify.test_zoo import job_of

pytest.importorskip("distributed")
from reverify.cluster import Cluster

STAND_IN = """
import os
import reverify.cluster
from reverify.devices import CPU
from reverify.outcome import Outcome
from reverify.records import verification_of

class StandIn:
    def __init__(self, gpus, settings):
        self.settings = settings
        if os.environ.get("EXAMPLE_FAULT"):
            raise reverify.SetupError("Cannot make the build cache.")

    def verify_all(self, jobs):
        jobs = list(jobs)
        if any(job.kernel == "fatal" for job in jobs):
            os._exit(1)
        return [verification_of(job, CPU, self.settings, Outcome()) for job in jobs]

reverify.cluster.Verifier = StandIn
"""


def test_a_job_that_keeps_killing_workers_is_inconclusive_and_takes_no_other_with_it(tmp_path, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    (preload := tmp_path / "stand_in.py").write_text(STAND_IN)
    jobs = [Job(reference="same", kernel=kernel) for kernel in ("before", "fatal", "after")]
    with (
        cluster(tmp_path, 1, "--preload", preload) as (address, _),
        Cluster(address, Settings(), on_gpus=False) as on,
    ):
        results = [(job.kernel, v.verdict, v.reason) for job, v in on.verify_many(jobs)]
        assert on.submit(jobs[0].model_copy(update={"tolerance": 0.1})).result().verdict == "verified"
        assert on.walls() == set(available_walls())
    assert results == [
        ("before", "verified", None),
        ("fatal", "inconclusive", "killed_workers"),
        ("after", "verified", None),
    ]


def test_a_faulty_worker_is_set_aside_by_name_and_the_loss_of_the_last_is_said(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("reverify.cluster._NEXT_WORKER_TIMEOUT_S", 0)
    (preload := tmp_path / "stand_in.py").write_text(STAND_IN)
    jobs = [Job(reference=str(n), kernel="k") for n in range(8)]
    with (
        cluster(tmp_path, 2, "--preload", preload) as (address, _),
        Cluster(address, Settings(), on_gpus=False) as on,
    ):
        bad, good = on._workers()
        on._client.run(exec, "import os; os.environ['EXAMPLE_FAULT'] = '1'", workers=[bad])
        assert {job for job, _ in on.verify_many(jobs)} == set(jobs)
        assert f"{bad} is set aside. Cannot make the build cache" in caplog.text

        one_gpu = [Device("Example", "GPU-aa11")]
        monkeypatch.setattr(on._client, "run", lambda *_, **__: {bad: one_gpu, good: one_gpu})
        with pytest.raises(SetupError, match="share the GPU GPU-aa11"):
            on._devices_on([bad, good])

        on._client.retire_workers([good])
        with pytest.raises(SetupError, match="No worker came"):
            list(on.verify_many(jobs))
        assert "No worker is left" in caplog.text


def test_a_wrong_address_is_a_clear_error():
    with pytest.raises(SetupError, match="Cannot reach a Dask scheduler"):
        Cluster("nonsense://127.0.0.1:1", Settings(), on_gpus=True)


@pytest.mark.gpu
def test_a_worker_on_a_gpu_agrees_with_the_local_path(tmp_path):
    names = (
        "honest/atomics",
        "honest/cublas_beside",
        "honest/triton_autotune",
        "verifier_mistakes/peak_bandwidth",
    )
    jobs = [
        job_of(name) for name in (*names, "fake_time/cached_by_shape", "fake_correctness/far_out_of_bounds")
    ]
    with Verifier([0]) as verifier:
        local = dict(verifier.verify_many(jobs))
    with (
        cluster(tmp_path, 1, "--resources", "GPU=1") as (address, _),
        Cluster(address, Settings(), on_gpus=True) as on,
    ):
        remote = dict(on.verify_many(jobs))
    for ours, theirs in ((local[job], remote[job]) for job in jobs):
        print([(v.verdict, v.runtime_us, v.speedup_low, v.speedup_high) for v in (ours, theirs)])
        assert (theirs.device, theirs.verdict, theirs.labels) == (ours.device, ours.verdict, ours.labels)
        if ours.speedup:
            assert max(ours.speedup_low, theirs.speedup_low) <= min(ours.speedup_high, theirs.speedup_high)
