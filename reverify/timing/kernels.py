"""Launching the kernels of `kernels.ptx`."""

from collections.abc import Callable
from ctypes import addressof, c_uint64, c_void_p
from functools import cache
from pathlib import Path

import torch

from reverify.runtime import driver
from reverify.runtime.orders import Drill

_MULTIPROCESSORS, _MOST_SHARED_BYTES = 16, 97  # attributes of a device
_DYNAMIC_SHARED_BYTES = 8  # an attribute of a function
_TO_QUEUE_NS = 500_000
_GARBAGE = 0x4B4B4B4B  # large but finite in every float type, since padding is often multiplied by zero


@cache
def load() -> dict[str, c_void_p]:
    """Loads the kernels. That takes the driver about 0.1 s, and must not happen while the spinner runs."""
    module = driver.handle("cuModuleLoadData", Path(__file__).with_suffix(".ptx").read_bytes())
    return {
        name: driver.handle("cuModuleGetFunction", module, name.encode())
        for name in ("spin", "nothing", "pause", "sweep", "soil")
    }


def launch(
    name: str, *arguments: int, blocks: int = 1, threads: int = 1, shared_bytes: int = 0, stream: int = 0
) -> None:
    values = [c_uint64(argument) for argument in arguments]
    pointers = (c_void_p * len(values))(*map(addressof, values))
    shape = (blocks, 1, 1, threads, 1, 1)
    driver.call("cuLaunchKernel", load()[name], *shape, shared_bytes, c_void_p(stream), pointers, None)


def soil_shared_memory() -> None:
    """Leave garbage in every multiprocessor's shared memory, as an earlier kernel would in a real program.

    A runner launches little else, so a kernel that reads before it writes would otherwise find zeros or its own data.
    Another process's turn on the GPU can clear the garbage. So it is only queued, behind a pause in which the caller
    can queue its own launches.
    """
    size = driver.device_attribute(_MOST_SHARED_BYTES)
    driver.call("cuFuncSetAttribute", load()["soil"], _DYNAMIC_SHARED_BYTES, size)
    blocks = 2 * driver.device_attribute(_MULTIPROCESSORS)
    launch("pause", _TO_QUEUE_NS)
    launch("soil", size, _GARBAGE, blocks=blocks, threads=256, shared_bytes=size)


def rehearsed(drill: Drill) -> Callable[[], None]:
    """The drill's work, with its memory allocated and its code loaded."""
    buffers = torch.empty(2, drill.copy_bytes // 4, dtype=torch.int32, device="cuda")

    def work() -> None:
        if drill.copy_bytes:
            torch.neg(buffers[0], out=buffers[1])  # a kernel, as a model would launch
        elif drill.pause_ns:
            launch("pause", drill.pause_ns)
        else:
            for _ in range(drill.launches):
                launch("nothing")
        if drill.then_wait:
            driver.synchronize()

    if drill.copy_bytes:
        work()
        driver.synchronize()
    return work
