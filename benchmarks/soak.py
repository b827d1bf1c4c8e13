"""Mixed jobs from many clients, while the service's processes are killed: python benchmarks/soak.py [--jobs N]

Each job must get one answer, which is the right one and the same when it is asked for again, and one run in the
warehouse. Only processes that descend from the service that is started here are killed.
"""

import argparse
import os
import random
import secrets
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import httpx2
import psutil
from serving import REFERENCE, compiled_kernel_of, kernel_of, service

from pipeline import Warehouse

CLIENTS, KILL_EVERY_S = 16, 8
HANGS = kernel_of("while True: __import__('time').sleep(1)")
# Each kind's weight, its fields, and its right answer: a verdict's reason, or else a grade or a state.
KINDS: dict[str, tuple[int, dict[str, object], str]] = {
    "right": (20, {"kernel": kernel_of("return x + x.abs()")}, "checked_only"),
    "timed": (3, {"kernel": kernel_of("return x + x.abs()"), "until": "timed"}, "not_robust"),
    "compiled": (5, {"kernel": compiled_kernel_of("x[n] > 0 ? 2 * x[n] : 0")}, "checked_only"),
    "wrong": (20, {"kernel": kernel_of("return x")}, "wrong_values"),
    "unparsable": (15, {"kernel": kernel_of("return x +")}, "syntax_error"),
    "prose": (10, {"completion": "I cannot do this."}, "no_code"),
    "raises": (8, {"kernel": kernel_of("raise ValueError")}, "exception"),
    "segfaults": (8, {"kernel": kernel_of("__import__('ctypes').string_at(8)")}, "process_died"),
    "hangs": (2, {"kernel": HANGS, "timeout_s": 2}, "timed_out"),
    "cancelled": (6, {"kernel": HANGS}, "cancelled"),
    "expires": (3, {"kernel": HANGS, "deadline_s": 2}, "expired"),
}


def ask(client: httpx2.Client, refusals: Counter[int], only: str | None, number: int) -> tuple[str, str]:
    """The job's kind, and what came of it."""
    draw = random.Random(number)
    (kind,) = [only] if only else draw.choices(list(KINDS), [weight for weight, _, _ in KINDS.values()])
    reference = f"{REFERENCE}# problem {number // 8}\n"
    body = {"id": str(number), "reference": reference, "until": "checked", **KINDS[kind][1]}
    while (response := client.post("/v1/jobs", json=body)).status_code == 429:
        refusals[429] += 1
        time.sleep(0.3)
    response.raise_for_status()
    if kind == "cancelled":
        time.sleep(draw.uniform(0, 4))
        client.delete(f"/v1/jobs/{number}")
    answer = client.get(f"/v1/jobs/{number}", params={"wait_s": 900}).json()
    if answer != client.get(f"/v1/jobs/{number}").json():
        return kind, "two answers"
    reward = answer["reward"] or {}
    return kind, (reward.get("verification") or {}).get("reason") or reward.get("reason") or answer["state"]


def disturb(
    server: psutil.Process, stop: threading.Event, kills: Counter[str], memory: list[tuple[int, int]]
) -> None:
    draw = random.Random(0)
    while not stop.wait(KILL_EVERY_S):
        with suppress(psutil.NoSuchProcess, IndexError):
            memory.append((server.memory_info().rss // 2**20, server.num_fds()))
            victim = draw.choice(server.children(recursive=True))
            depth = victim.parents().index(server)
            victim.kill()
            kills[("fork servers", "keepers", "workers")[min(depth, 2)]] += 1


def survivors(mark: str) -> list[psutil.Process]:
    """Workers get few variables, but PATH is one of them."""
    return [
        one for one in psutil.process_iter(["environ"]) if mark in (one.info["environ"] or {}).get("PATH", "")
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=2000)
    parser.add_argument("--only", choices=KINDS)
    parser.add_argument("--places", default="20", help="so few that the queue is often full")
    jobs = (arguments := parser.parse_args()).jobs
    os.environ["PATH"] += os.pathsep + (mark := f"/soak-{secrets.token_hex(8)}")
    refusals, kills, stop = Counter[int](), Counter[str](), threading.Event()
    memory: list[tuple[int, int]] = []
    with tempfile.TemporaryDirectory() as folder:
        began = time.monotonic()
        with (
            service("--cpu", "--queue-size", arguments.places, "--warehouse", folder) as (url, server),
            httpx2.Client(base_url=url, timeout=1000, trust_env=False) as client,
            ThreadPoolExecutor(CLIENTS) as pool,
        ):
            threading.Thread(target=disturb, args=(server, stop, kills, memory), daemon=True).start()
            results = Counter(pool.map(partial(ask, client, refusals, arguments.only), range(jobs)))
            stop.set()
        seconds = time.monotonic() - began
        time.sleep(2)
        left = survivors(mark)
        ids = "SELECT list_filter(extra, lambda e: e.name = 'job_id')[1].value AS id FROM runs"
        stored = Counter(Warehouse(folder).sql(ids)["id"].to_pylist())
    wrong = {pair: count for pair, count in results.items() if pair[1] != KINDS[pair[0]][2]}
    once = sum(stored[str(number)] == 1 for number in range(jobs))
    print(
        f"{jobs} jobs in {seconds:.0f} s, with {refusals[429]} refusals by a full queue. Killed: {dict(kills)}."
    )
    print(f"Wrong answers: {wrong or 'none'}. Stored exactly once: {once}. Processes left: {len(left)}.")
    fifths = [memory[len(memory) * n // 5 : len(memory) * (n + 1) // 5] or [(0, 0)] for n in range(5)]
    for column, name in enumerate(("MB", "descriptors")):
        print(
            f"The service's {name}, by fifths:",
            *(statistics.median(s[column] for s in part) for part in fifths),
        )
    sys.exit(bool(wrong or left or once < jobs))


if __name__ == "__main__":
    main()
