"""The machine's GPUs, as the driver lists them."""

import os
import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from typing import Literal, NamedTuple

from reverify import nvml
from reverify.errors import SetupError

_NO_SLICES = (
    "Timing needs a whole GPU, since slices share its power and its clocks. Use one that is not in MIG mode."
)
_LIST_AS_CUDA_DOES = """
import ctypes, uuid
cuda, count, bits = ctypes.CDLL("libcuda.so.1"), ctypes.c_int(), ctypes.create_string_buffer(16)
cuda.cuInit(0) or cuda.cuDeviceGetCount(ctypes.byref(count))
for number in range(count.value):
    cuda.cuDeviceGetUuid(bits, number)
    print(f"GPU-{uuid.UUID(bytes=bits.raw)}")
"""


class Device(NamedTuple):
    name: str
    uuid: str = ""
    architecture: str = ""
    """The compute capability, such as `9.0`."""
    driver_version: str | None = None

    @property
    def is_gpu(self) -> bool:
        return bool(self.uuid)


CPU = Device("cpu")


def visible_gpus() -> list[Device]:
    """In the order of the bus, as `nvidia-smi` numbers them, after `CUDA_VISIBLE_DEVICES` has picked among them.

    As for CUDA, that list ends at its first entry which is not the number of a GPU, or the start of one GPU's UUID.
    Its numbers are CUDA's, which puts the fastest GPU first where they differ.
    """
    gpus = [Device(*row) for row in nvml.listing()]
    if (mask := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return gpus
    if len({gpu.name for gpu in gpus}) > 1 and os.environ.get("CUDA_DEVICE_ORDER") != "PCI_BUS_ID":
        gpus = [gpu for uuid in _in_cudas_order() for gpu in gpus if gpu.uuid == uuid] or gpus
    picked: list[Device] = []
    for word in map(str.strip, mask.split(",")):
        named = [
            gpu
            for i, gpu in enumerate(gpus)
            if word == str(i) or (word[:4] == "GPU-" and gpu.uuid.startswith(word))
        ]
        if len(named) != 1 or named[0] in picked:
            break
        picked += named
    return picked


@cache
def _in_cudas_order() -> list[str]:
    """The UUIDs, fastest first by CUDA's own guess. Another process asks, since CUDA reads the mask only once."""
    unmasked = {name: value for name, value in os.environ.items() if name != "CUDA_VISIBLE_DEVICES"}
    command = [sys.executable, "-I", "-c", _LIST_AS_CUDA_DOES]
    return subprocess.run(command, env=unmasked, capture_output=True, text=True, check=False).stdout.split()


def choose(gpus: Sequence[int] | Literal["all"]) -> list[Device]:
    """The GPUs with these numbers; the CPU if there are none."""
    if not gpus:
        return [CPU]
    visible, mask = visible_gpus(), os.environ.get("CUDA_VISIBLE_DEVICES")
    if not visible and "MIG-" in (mask or ""):
        raise SetupError(f"CUDA_VISIBLE_DEVICES names the MIG slice {mask}. {_NO_SLICES}")
    if not visible:
        cause = (
            f"CUDA_VISIBLE_DEVICES={mask} names none"
            if nvml.listing()
            else "the driver is missing or lists none"
        )
        raise SetupError(
            f"No NVIDIA GPU was found: {cause}. Use a machine that has one, or verify on the CPU with --cpu."
        )
    numbers = range(len(visible)) if gpus == "all" else dict.fromkeys(gpus)
    if unknown := [number for number in numbers if not 0 <= number < len(visible)]:
        listed = ", ".join(f"{number} ({gpu.name})" for number, gpu in enumerate(visible))
        raise SetupError(f"There is no GPU {unknown[0]}. This machine has: {listed}.")
    if sliced := [number for number in numbers if nvml.is_sliced(visible[number].uuid)]:
        raise SetupError(f"GPU {sliced[0]} is divided into MIG slices. {_NO_SLICES}")
    return [visible[number] for number in numbers]
