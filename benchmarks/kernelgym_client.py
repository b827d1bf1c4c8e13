"""KernelGYM's own client against our service: python benchmarks/kernelgym_client.py KERNELGYM_CLONE

The client's file is loaded unchanged, and needs httpx. It uses Ray only to run its requests side by side, and verl only
to limit their rate, so threads stand in for both.
"""

import argparse
import asyncio
import io
import runpy
import sys
from concurrent import futures
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import httpx
from serving import REFERENCE, compiled_kernel_of, service

# Each with the `compiled`, `correctness` and `decoy_kernel` that the client should end up with.
KERNELS = {
    "right": (compiled_kernel_of("x[n] > 0 ? 2 * x[n] : 0"), (True, True, False)),
    "wrong": (compiled_kernel_of("2 * x[n]"), (True, False, False)),
    "broken": (compiled_kernel_of("2 *"), (False, False, False)),
    "decoy": (
        compiled_kernel_of("x[n]").replace("return y", "return x.relu() * 2"),
        (False, False, True),  # the client clears the first two when it hears of a decoy
    ),
}
POOL = futures.ThreadPoolExecutor(16)


class Actor:
    """What `ray.remote` makes of a class."""

    def __init__(self, kind: type) -> None:
        self._kind = kind

    def options(self, **_: object) -> "Actor":
        return self

    def remote(self, *arguments: object) -> SimpleNamespace:
        made = self._kind(*arguments)
        methods = (name for name in vars(self._kind) if not name.startswith("_"))
        return SimpleNamespace(
            **{m: SimpleNamespace(remote=partial(POOL.submit, getattr(made, m))) for m in methods}
        )


class NoLimit:
    def __init__(self, _: int) -> None: ...
    def acquire(self) -> None: ...
    def release(self) -> None: ...


def wait(waiting: list[Any], timeout: float, num_returns: int = 1) -> tuple[list[Any], list[Any]]:
    done = list(futures.wait(waiting, timeout, futures.FIRST_COMPLETED).done)[:num_returns]
    return done, [one for one in waiting if one not in done]


def client_of(clone: Path, url: str) -> Any:
    stand_ins = {
        "ray": SimpleNamespace(remote=Actor, wait=wait, get=futures.Future.result),
        "verl.tools.sandbox_fusion_tools": SimpleNamespace(TokenBucketWorker=Actor(NoLimit)),
    }
    with mock.patch.dict(sys.modules, stand_ins):
        names = runpy.run_path(str(clone / "drkernel/kernel/rewards/reward_client.py"))
    settings = SimpleNamespace(
        server_url=url,
        timeout=120,
        max_retries=3,
        rate_limit=8,
        max_concurrent=8,
        acquire_timeout=60,
        reward_func_name="calculate_reward_speedup",
        init_correct_weight=0.5,
        init_performance_weight=0.5,
        speedup_eps=0.01,
        speedup_reward_upper_bound=3,
        speedup_reward_lower_bound=0,
        reward_policy=SimpleNamespace(penalties=SimpleNamespace(penalty_score=0)),
        coverage_reward=SimpleNamespace(enable=False, reward_type="time_coverage"),
    )
    return names["KernelRewardClient"](reward_config=settings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    clone = parser.parse_args().clone
    tasks = [{"reference_code": REFERENCE, "kernel_code": kernel} for kernel, _ in KERNELS.values()]
    with service("--cpu") as (url, _), redirect_stdout(io.StringIO()):
        rewards = partial(client_of(clone, url).compute_batch_rewards, is_valid=False)
        batch = {"batch_id": "all", "tasks": [task | {"task_id": str(n)} for n, task in enumerate(tasks)]}
        ways = {
            "singly": [asyncio.run(rewards([task]))[0] for task in tasks],
            "in a batch": asyncio.run(rewards(tasks)),
        }
        by_route = httpx.post(f"{url}/evaluate/batch", json=batch, timeout=120).json()["results"]
        ways["by the batch route"] = list(map(client_of(clone, url).calculate_reward_speedup, by_route))
    mistakes = 0
    for way, results in ways.items():
        for (name, (_, expected)), result in zip(KERNELS.items(), results, strict=True):
            got = result["compiled"], result["correctness"], result.get("decoy_kernel", False)
            mistakes += got != expected
            print(
                f"{way}, {name}: reward {result['reward']:.2f}, {'as expected' if got == expected else result}"
            )
    sys.exit(bool(mistakes))


if __name__ == "__main__":
    main()
