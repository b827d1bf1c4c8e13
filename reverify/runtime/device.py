"""Making one call under the same conditions every time. Judge and runner both use this."""

import ctypes
import os
from collections.abc import Callable
from functools import cached_property
from time import perf_counter
from typing import Protocol, TypeVar

import torch

from reverify.runtime import driver

T = TypeVar("T")

_POISON = 0xFF  # NaN in every float type, and -1 in every integer type
_MALLOPT_PERTURB = -6
_FLUSH_US, _FEWEST_FLUSHES, _MOST_FLUSHES = 85, 2, 8


class OpenDevice(Protocol):
    torch: torch.device
    awake_s: float
    """How long to poll for a message before sleeping."""

    def __hash__(self) -> int: ...

    def prepare(self) -> None:
        """Poison free memory, so that `torch.empty` holds no earlier result."""

    def flush(self) -> None:
        """Queue work that leaves the cache cold."""

    def timed(
        self, call: Callable[[], T], *, flushes: int = _FEWEST_FLUSHES, from_idle: bool = False
    ) -> tuple[T, float]:
        """The call's result and its microseconds, by this process's own clock. It is for trusted code only."""

    def synchronize(self) -> None: ...

    def wake(self) -> None:
        """Bring this process onto the device, with the least work that does so."""


def flushes_before(call_us: float) -> int:
    """How many cache flushes to queue before a call of this length.

    The host queues the call's launches while they run, so the clock shows the device's time alone. A
    busy host needs longer for that, so a long call gets more flushes, up to a quarter of its own length.
    """
    return min(max(int(call_us / 4 / _FLUSH_US), _FEWEST_FLUSHES), _MOST_FLUSHES)


def open_device() -> OpenDevice:
    torch.set_grad_enabled(False)
    return Gpu() if os.environ["CUDA_VISIBLE_DEVICES"] else Cpu()


class Cpu:
    def __init__(self) -> None:
        self.torch = torch.device("cpu")
        self.awake_s = 0.0  # polling would take a core from the work that is timed
        ctypes.CDLL(None).mallopt(_MALLOPT_PERTURB, 0x100)  # glibc fills each allocation with the complement

    def prepare(self) -> None:
        pass

    def flush(self) -> None:
        pass

    def timed(self, call: Callable[[], T], *, flushes: int = 0, from_idle: bool = False) -> tuple[T, float]:
        start = perf_counter()
        result = call()
        return result, (perf_counter() - start) * 1e6

    def synchronize(self) -> None:
        pass

    def wake(self) -> None:
        pass


class Gpu:
    def __init__(self) -> None:
        self.torch = torch.device("cuda", 0)
        self.awake_s = 0.1
        self._warm_libraries()
        self._scratch = torch.zeros(1, device=self.torch).add_(1)
        self._context = driver.handle("cuCtxGetCurrent")
        self._start, self._stop = (driver.handle("cuEventCreate", 0) for _ in range(2))
        self._fence = driver.handle("cuEventCreate", 2)  # it takes no timestamp
        self._can_fence = driver.works(self.join_streams) and driver.works(self.hold_streams)
        self._can_unpin = driver.works(lambda: driver.call("cuCtxResetPersistingL2Cache"))
        self.can_queue = self._can_fence
        """Whether a call can wait, with all its streams, behind a word in memory. That takes CUDA 12.5."""

    def prepare(self) -> None:
        driver.synchronize()
        for segment in torch.cuda.memory_snapshot():
            if tuple(segment["segment_pool_id"]) == (0, 0):  # a CUDA graph's own pool is not free memory
                address = segment["address"]
                for block in segment["blocks"]:
                    if block["state"] == "inactive":
                        driver.fill(address, block["size"], _POISON)
                    address += block["size"]
        self.unpin_cache()
        driver.synchronize()

    def unpin_cache(self) -> None:
        """Lines that were marked as persisting would outlast a flush."""
        if self._can_unpin:
            driver.call("cuCtxResetPersistingL2Cache")

    def flush(self, stream: int = 0) -> None:
        driver.fill(self.flush_buffer.start, len(self.flush_buffer), 0, stream)

    def timed(
        self, call: Callable[[], T], *, flushes: int = _FEWEST_FLUSHES, from_idle: bool = False
    ) -> tuple[T, float]:
        for _ in range(flushes):
            self.flush()
        if from_idle:
            driver.synchronize()
        self.start_events()
        result = call()
        self.stop_events()
        return result, self.between_events_us()

    def synchronize(self) -> None:
        driver.synchronize()

    def wake(self) -> None:
        """It brings PyTorch's launching code into the host's caches too."""
        self._scratch.add_(1)
        driver.synchronize()

    def hold_streams(self) -> None:
        """Whatever is queued from now on, on any stream, waits for what the default stream holds now."""
        driver.call("cuEventRecord", self._fence, None)
        driver.call("cuCtxWaitEvent", self._context, self._fence)

    def join_streams(self) -> None:
        """The default stream waits for what every stream holds now."""
        driver.call("cuCtxRecordEvent", self._context, self._fence)
        driver.call("cuStreamWaitEvent", None, self._fence, 0)

    def start_events(self) -> None:
        driver.call("cuEventRecord", self._start, None)

    def stop_events(self) -> None:
        if self._can_fence:
            self.join_streams()
        driver.call("cuEventRecord", self._stop, None)

    def between_events_us(self) -> float:
        driver.synchronize()
        return driver.elapsed_us(self._start, self._stop)

    @cached_property
    def flush_buffer(self) -> range:
        size = max(5 * torch.cuda.get_device_properties(0).L2_cache_size, 64 * 2**20)
        return range(address := driver.allocate(size), address + size)

    def _warm_libraries(self) -> None:
        """cuBLAS and cuDNN each take a good part of a second on first use."""
        x = torch.rand(8, 8, 16, 16, device=self.torch)
        (torch.conv2d(x, x) + (x @ x).double().sum()).cpu()
