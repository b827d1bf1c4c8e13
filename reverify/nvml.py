"""What the driver's management library says of a GPU. It only ever reads."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import pynvml


def listing() -> list[tuple[str, str, str, str]]:
    """Each GPU's name, UUID, compute capability and driver version. With no driver, there is none."""
    gpus = []
    with suppress(pynvml.NVMLError):
        pynvml.nvmlInit()
        for number in range(pynvml.nvmlDeviceGetCount()):
            with suppress(pynvml.NVMLError):  # a Slurm job may not open the GPUs of others
                handle = pynvml.nvmlDeviceGetHandleByIndex(number)
                major, minor = pynvml.nvmlDeviceGetCudaComputeCapability(handle)
                name, uuid = pynvml.nvmlDeviceGetName(handle), pynvml.nvmlDeviceGetUUID(handle)
                gpus.append((name, uuid, f"{major}.{minor}", pynvml.nvmlSystemGetDriverVersion()))
    return gpus


def is_sliced(uuid: str) -> bool:
    return bool(_read(uuid, lambda handle: pynvml.nvmlDeviceGetMigMode(handle)[0]))


def process_count(uuid: str) -> int | None:
    return _read(uuid, lambda handle: len(pynvml.nvmlDeviceGetComputeRunningProcesses(handle)))


def free_bytes(uuid: str) -> int | None:
    return _read(uuid, lambda handle: pynvml.nvmlDeviceGetMemoryInfo(handle).free)


def energy_mj(uuid: str) -> int | None:
    """Since the driver was loaded. It ticks about every 100 ms."""
    return _read(uuid, pynvml.nvmlDeviceGetTotalEnergyConsumption)


def _read(uuid: str, query: Callable[[Any], int]) -> int | None:
    with suppress(pynvml.NVMLError):
        return query(_handle(uuid))
    return None


@cache
def _handle(uuid: str) -> Any:
    pynvml.nvmlInit()
    return pynvml.nvmlDeviceGetHandleByUUID(uuid)
