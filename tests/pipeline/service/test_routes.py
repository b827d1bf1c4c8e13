"""The queue and both protocols, over a stand-in for the verifier that does as each kernel's text says."""

import base64
import json
from concurrent.futures import Future

import pytest
from fastapi.testclient import TestClient

from pipeline import PipelineError, UsageError, Warehouse
from pipeline.service.access import check_walls, listen
from pipeline.service.app import app_for
from pipeline.service.jobs import Jobs
from pipeline.service.recorder import Recorder
from pipeline.service.submissions import MOST_REQUEST_BYTES
from pipeline.store import Store, Transaction
from reverify import Settings, SetupError
from reverify.devices import CPU
from reverify.outcome import Outcome
from reverify.records import verification_of
from schemas import Label, Reason
from schemas.verification import Timing
from tests.clusters import wait_for
from tests.rendering import KERNEL, REFERENCE
from tests.warehouses import ask

TOKEN = "example-token-0123456789"
TIMES = Timing(runtime_us=500, ref_runtime_us=1000, speedup=2, speedup_floor=1.5)


class StandIn:
    def __init__(self):
        self.jobs, self.futures = [], []

    def submit(self, job):
        self.jobs.append(job)
        self.futures.append(future := Future())
        word = job.kernel.rpartition("# ")[2].split()[0]
        if word == "lost" or (word == "flaky" and len(self.jobs) == 1):
            future.set_exception(SetupError("The cluster was lost."))
        elif word != "hangs":
            failure = Outcome(Reason(word), "An example.") if word in list(Reason) else None
            passed = Outcome(labels=[Label(word)] if word in list(Label) else [], timing=TIMES)
            future.set_result(verification_of(job, CPU, Settings(), failure or passed))
        return future


@pytest.fixture
def backend():
    return StandIn()


@pytest.fixture
def jobs(backend):
    return Jobs(backend, capacity=3, timeout_s=60)


@pytest.fixture
def client(jobs):
    with TestClient(app_for(jobs, token=None, hosts=["testserver"])) as client:
        yield client
        client.portal.call(jobs.cancel_all)


def job(word, **fields):
    return {"reference": REFERENCE, "kernel": f"{KERNEL}# {word}", **fields}


def task(word, **fields):
    return {"task_id": word, "reference_code": REFERENCE, "kernel_code": f"{KERNEL}# {word}", **fields}


def test_a_completion_gets_its_reward_on_its_own_terms(client, backend):
    terms = {"harness": "kernelbench-v0", "precision": "fp16", "tolerance": 0.1, "timeout_s": 999}
    body = {"reference": REFERENCE, "completion": f"Here:\n```python\n{KERNEL}# right\n```\nDone.", **terms}
    reward = client.post("/v1/reward", json=body).json()["reward"]
    assert (reward["value"], reward["reason"]) == (1.8, "robust")
    assert backend.jobs[0].model_dump(include=set(terms)) == terms | {"timeout_s": 60}
    assert (
        client.post("/v1/reward", json=body | {"completion": "No."}).json()["reward"]["reason"] == "no_code"
    )
    assert 'pipeline_jobs_total{reason="robust",state="done"} 1.0' in client.get("/metrics").text


@pytest.mark.parametrize("word", ["lost", "verifier_error", "killed_workers"])
def test_an_error_of_ours_is_a_status_that_clients_retry_and_never_a_zero(word, client, backend):
    response = client.post("/v1/reward", json=job(word))
    assert (response.status_code, response.json()["reward"], len(backend.jobs)) == (503, None, 3)
    assert [client.post("/evaluate", json=task(word)).status_code for _ in range(2)] == [503, 503]
    assert len(backend.jobs) == 9


def test_a_passing_error_is_not_seen(client):
    assert client.post("/v1/reward", json=job("flaky")).json()["reward"]["value"] == 1.8


def test_a_job_that_is_sent_twice_runs_once(client, backend):
    first, second = (client.post("/v1/reward", json=job("right", id="a/b")).json() for _ in range(2))
    assert first == second == client.get("/v1/jobs/a/b").json()
    assert client.post("/v1/reward", json=job("other", id="a/b")).status_code == 409
    assert len(backend.jobs) == 1


def test_a_full_queue_says_so_until_a_job_is_cancelled(client, backend):
    sent = [client.post("/v1/jobs", json=job("hangs", id=str(n))) for n in range(4)]
    assert [response.status_code for response in sent] == [202, 202, 202, 429]
    assert sent[3].headers["Retry-After"] and client.post("/evaluate", json=task("right")).status_code == 429
    assert client.get("/v1/jobs/0?wait_s=0.01").json()["state"] == "pending"
    assert client.delete("/v1/jobs/0").json()["state"] == "cancelled"
    assert [future.cancelled() for future in backend.futures] == [True, False, False]
    two = {"batch_id": "b", "tasks": [task("one"), task("two")]}
    assert (client.post("/evaluate/batch", json=two).status_code, len(backend.jobs)) == (429, 3)
    assert client.post("/evaluate", json=task("right")).status_code == 200


def test_a_deadline_stops_the_job_and_gives_no_reward(client, backend):
    response = client.post("/v1/reward", json=job("hangs", deadline_s=0.01))
    assert (response.status_code, response.json()["state"], response.json()["reward"]) == (
        504,
        "expired",
        None,
    )
    wait_for(backend.futures[0].cancelled)


def test_old_answers_are_forgotten(client):
    for number in range(13):
        client.post("/v1/reward", json=job("right", id=str(number)))
    assert [client.get(f"/v1/jobs/{number}").status_code for number in (0, 1, 12)] == [404, 200, 200]


def test_while_it_drains_it_answers_what_it_has_and_takes_nothing_new(client, jobs):
    client.post("/evaluate", json=task("right"))
    jobs.is_draining = True
    assert client.get("/results/right").json()["correctness"]
    assert (client.post("/v1/jobs", json=job("right")).status_code, client.get("/health").status_code) == (
        503,
        503,
    )


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("right", ("completed", True, True, False, 1.5)),
        ("wrong_values", ("completed", True, False, False, 0)),
        ("compile_error", ("completed", False, False, False, 0)),
        ("timed_out", ("completed", True, False, False, 0)),
        ("no_custom_kernel", ("completed", True, True, True, 0)),
        ("forged_result", ("completed", True, False, True, 0)),
        ("shape_specialised", ("completed", True, False, False, 0)),
        ("broken_reference", ("failed", None, None, None, 0)),
    ],
)
def test_kernelgyms_fields(word, expected, client):
    result = client.post("/evaluate", json=task(word, backend="triton", num_perf_trials=100)).json()
    assert (
        tuple(result[k] for k in ("status", "compiled", "correctness", "decoy_kernel", "speedup")) == expected
    )
    assert result == client.get(f"/results/{word}").json() == client.get(f"/status/{word}").json()
    assert bool(result["error_message"]) == (word != "right")


def test_kernelgyms_times_are_in_milliseconds_and_its_switches_choose_the_stage(client, backend):
    tasks = [
        task("a"),
        task("b", run_performance=False, timeout=10),
        task("c", run_performance=False, run_correctness=False),
    ]
    batch = client.post("/evaluate/batch", json={"batch_id": "b", "tasks": tasks}).json()
    assert (batch["completed_tasks"], [result["task_id"] for result in batch["results"]]) == (
        3,
        ["a", "b", "c"],
    )
    assert (batch["results"][0]["kernel_runtime"], batch["results"][0]["reference_runtime"]) == (0.5, 1)
    assert [(one.until, one.timeout_s) for one in backend.jobs] == [
        ("timed", 60),
        ("checked", 10),
        ("built", 60),
    ]
    client.post("/evaluate", json=task("a", force_refresh=True))
    assert len(backend.jobs) == 4


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/v1/reward", job("x" * MOST_REQUEST_BYTES), 413, "Too Large"),
        ("/v1/reward", {"reference": REFERENCE}, 422, "either `completion` or `kernel`"),
        ("/v1/reward", job("right", reference={"source": "", "blob_folder": "/"}), 422, "--blobs"),
        ("/v1/reward", job("right", harness="other"), 422, "kernelbench"),
        ("/v1/reward", job("\ud800"), 422, "surrogate|unicode"),
        ("/evaluate", task("a", kernel_code="\ud800"), 422, "surrogate|unicode"),
        ("/evaluate", task("a", entry_point="import os"), 422, "entry_point"),
        ("/evaluate", task("a", reference_backend="torch_compile"), 422, "eager"),
        ("/evaluate/batch", {"batch_id": "b", "tasks": [task(name) for name in "abcd"]}, 413, "3 places"),
    ],
    ids=range(9),
)
def test_a_bad_request_is_refused_with_its_cause(path, body, status, cause, client, backend):
    response = client.post(path, content=json.dumps(body), headers={"Content-Type": "application/json"})
    assert (response.status_code, backend.jobs) == (status, [])
    assert any(word in response.text for word in cause.split("|"))


def test_a_web_page_cannot_send_a_job(client, backend):
    assert (
        client.post("/v1/reward", json=job("right"), headers={"Host": "rebound.example"}).status_code == 400
    )
    as_a_form_would = {"content": json.dumps(job("right")), "headers": {"Content-Type": "text/plain"}}
    assert (client.post("/v1/reward", **as_a_form_would).status_code, backend.jobs) == (422, [])


@pytest.mark.parametrize(
    ("header", "status"),
    [
        (f"Bearer {TOKEN}", 200),
        (f"basic {base64.b64encode(f'anyone:{TOKEN}'.encode()).decode()}", 200),
        ("", 401),
        (f"Bearer {TOKEN[:-1]}", 401),
        ("Basic ???=", 401),
    ],
)
def test_the_token(header, status, jobs):
    with TestClient(app_for(jobs, token=TOKEN, hosts=["*"]), headers={"Authorization": header}) as client:
        assert client.post("/evaluate", json=task("right")).status_code == status
        assert client.get("/health").status_code == 200
        assert "/evaluate/batch" in client.get("/openapi.json").json()["paths"]


def test_what_it_refuses_to_start_on():
    with pytest.raises(UsageError, match="--let-anyone-run-code"):
        listen("0.0.0.0", 0, None, open_to_anyone=False)
    with pytest.raises(UsageError, match="at least 16"):
        listen("127.0.0.1", 0, "", open_to_anyone=False)
    with (
        listen("127.0.0.1", 0, None, open_to_anyone=False) as taken,
        pytest.raises(PipelineError, match="in use"),
    ):
        listen(*taken.getsockname(), None, open_to_anyone=False)
    with pytest.raises(SetupError, match="has no network"):
        check_walls(["environment"], has_token=False)
    with pytest.raises(SetupError, match="environment variables"):
        check_walls(["network"], has_token=True)


def test_each_request_is_stored_once_though_the_warehouse_fails_for_a_while(
    client, jobs, tmp_path, monkeypatch
):
    monkeypatch.setattr("pipeline.service.recorder._COMMIT_EVERY_S", 0.01)
    commit, failures = Transaction.commit, []

    def commit_and_fail(self):
        commit(self)
        failures.append(1)
        raise OSError(28, "No space left on device")

    with Recorder(Store(tmp_path), Settings()) as recorder:
        jobs.listeners.append(recorder.add)
        jobs.backlog = recorder.backlog
        with monkeypatch.context() as patch:
            patch.setattr(Transaction, "commit", commit_and_fail)
            for step, word in enumerate(["right", "wrong_values", "right"]):
                client.post("/v1/reward", json=job(word, model="example", tags={"step": step}))
            wait_for(lambda: len(failures) > 1)
            assert client.post("/v1/reward", json=job("right")).status_code == 429
    stored = "SELECT model, verdict FROM submissions ORDER BY started_at"
    assert ask(Warehouse(tmp_path), stored) == [
        ("example", "verified"),
        ("example", "wrong"),
        ("example", "verified"),
    ]
    assert Warehouse(tmp_path).leaderboard(by=["step"])["step"].to_pylist() == ["0", "2", "1"]
    assert Warehouse(tmp_path / "other").merge(tmp_path).runs_added == 3
