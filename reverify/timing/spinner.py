"""A kernel of the judge's that reads the GPU's clock without pause.

Contexts take turns on a GPU, so each turn of another context shows as a gap in what it reads.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import c_uint64
from enum import IntEnum
from time import perf_counter

from reverify.runtime import driver
from reverify.timing import kernels

_SLOTS = 32
_LEAST_GAP_NS = 10_000  # older GPUs tick once a microsecond, and a change of context takes tens
_LIFETIME_S = 2.0  # it ends by itself if the judge dies or stalls
_STOP, _STATE, _COUNT, _GAPS = range(4)


class _State(IntEnum):
    STARTING = 0
    SPINNING = 1
    STOPPED = 2
    EXPIRED = 3


class Spinner:
    def __init__(self) -> None:
        self._stream = driver.new_stream()
        self._address = driver.allocate_pinned(8 * (_GAPS + _SLOTS))
        self._record = (c_uint64 * (_GAPS + _SLOTS)).from_address(self._address)

    @property
    def count(self) -> int:
        """The gaps so far. A gap is counted once it is over."""
        return int(self._record[_COUNT])

    @property
    def gaps_us(self) -> list[float]:
        return [length_ns / 1000 for length_ns in self._record[_GAPS : _GAPS + self.count]]

    @property
    def saw_everything(self) -> bool:
        """Whether it spun until it was told to stop."""
        return bool(self._record[_STATE] == _State.STOPPED)

    @contextmanager
    def spinning(self) -> Iterator[None]:
        """Runs the spinner. Anything that waits for the whole context meanwhile would wait until it expires.

        That rules out allocating, the default stream, and any kernel that is not loaded yet.
        """
        self._record[_STOP] = self._record[_STATE] = self._record[_COUNT] = 0
        arguments = (self._address, _SLOTS, _LEAST_GAP_NS, int(_LIFETIME_S * 1e9))
        kernels.launch("spin", *arguments, threads=64, stream=self._stream)
        try:
            poll(lambda: self._record[_STATE] != _State.STARTING, _LIFETIME_S)
            yield
        finally:
            self.stop()

    def stop(self) -> None:
        self._record[_STOP] = 1

    def join(self) -> None:
        """Wait until it has stopped. Only then is its record complete."""
        driver.synchronize_stream(self._stream)


def poll(condition: Callable[[], bool], seconds: float) -> bool:
    """Whether the condition came true in time. Sleeping would be too coarse."""
    deadline = perf_counter() + seconds
    while not condition():
        if perf_counter() > deadline:
            return False
    return True


def pause(seconds: float) -> None:
    poll(lambda: False, seconds)
