"""`pipeline serve` as a user starts it, with real kernels."""

import os
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx2
import psutil
import pytest

from pipeline import Warehouse
from reverify import Settings
from reverify.sandbox.self_test import available_walls
from tests.clusters import wait_for
from tests.rendering import KERNEL, REFERENCE
from tests.warehouses import ROOT, ask, command

TOKEN = "example-token-0123456789"
PRYING = """
import contextlib, socket
with contextlib.suppress(OSError):
    print(open("/proc/{pid}/environ").read())
print("connecting gave", socket.socket().connect_ex(("127.0.0.1", {port})))
"""


@pytest.mark.skipif(not {"network", "environment"} <= set(available_walls()), reason="needs more walls")
def test_it_serves_stores_and_drains(tmp_path):
    arguments = command("serve", "--cpu", "--port", "0", "--warehouse", tmp_path)
    environment = os.environ | {"PIPELINE_TOKEN": TOKEN}
    with subprocess.Popen(arguments, cwd=ROOT, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = next(filter(None, (re.search(r"Serving at \S+:(\d+)", line) for line in server.stderr)))[1]
            client = httpx2.Client(
                base_url=f"http://trainer:{TOKEN}@127.0.0.1:{port}", timeout=120, trust_env=False
            )
            prying = PRYING.format(pid=server.pid, port=port) + KERNEL
            body = {"reference": REFERENCE, "kernel": prying, "until": "checked"}
            log = client.post("/v1/reward", json=body).json()["reward"]["verification"]["log"]
            assert TOKEN not in log and re.search("connecting gave [1-9]", log)

            task = {
                "task_id": "last",
                "entry_point": "Scale",
                "reference_code": REFERENCE.replace("class Model", "class Scale"),
                "kernel_code": KERNEL.replace("ModelNew", "ScaleNew").replace("x.abs()", "1"),
            }
            with ThreadPoolExecutor() as pool:
                answer = pool.submit(client.post, "/evaluate", json=task)
                wait_for(lambda: client.get("/status/last").is_success)
                family = psutil.Process(server.pid).children(recursive=True)
                server.send_signal(signal.SIGTERM)
            assert answer.result().json()["error_code"] == "CORRECTNESS_ERROR"
            assert client.get("/results/last").json()["compiled"]
            assert server.wait(60) == 0
        finally:
            server.kill()
    wait_for(lambda: not any(one.is_running() and one.status() != psutil.STATUS_ZOMBIE for one in family), 10)
    stored = ask(warehouse := Warehouse(tmp_path), "SELECT reason FROM submissions ORDER BY started_at")
    assert stored == [("checked_only",), ("wrong_values",)]
    assert warehouse.pending(settings=Settings(no_excuse=["*"])).num_rows == 1
