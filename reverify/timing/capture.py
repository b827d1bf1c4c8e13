"""Taking a runner's outputs from its own GPU memory, while it can do nothing about it."""

import ctypes
import random
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from reverify.runtime import driver
from reverify.runtime.gate import Gate, Signal
from reverify.runtime.layout import Layout, Segment, Slot, decode, dtype_named, slots

_MOST_SEGMENTS = 64
_ROWS, _ROW_BYTES = 256, 32
_PEEK_BYTES = _ROWS * _ROW_BYTES
_MOST_PEEKED = 8
_HOST, _DEVICE = 1, 2
_MEMCPY_2D = struct.Struct("QQI4xQQQQ QQI4xQQQQ QQ")  # CUDA_MEMCPY2D


class Mappings:
    """The allocations of one runner that the judge has mapped."""

    def __init__(self) -> None:
        self._mapped: dict[Segment, range] = {}

    def of(self, segment: Segment) -> range:
        """Raises RuntimeError if the driver refuses the handle."""
        if segment not in self._mapped:
            self._mapped[segment] = driver.allocation_around(driver.open_exported(segment.handle))
        return self._mapped[segment]

    def trim(self) -> None:
        """Closes the mappings if there are too many.

        Each keeps its memory alive, even after the runner has freed it.
        """
        if len(self._mapped) > _MOST_SEGMENTS:
            self.close()

    def close(self) -> None:
        while self._mapped:
            driver.close_exported(self._mapped.popitem()[1].start)


class Capture:
    """Private memory for one call's outputs. Making it allocates, and `take` then only copies."""

    def __init__(self, layout: Layout, memory_of: Callable[[Slot], range], device: torch.device) -> None:
        """Raises ValueError if a tensor does not lie within its memory."""
        self.layout = layout
        self.sources = [_within(slot, memory_of(slot)) for slot in slots(layout)]
        self.buffers = [torch.empty(len(source), dtype=torch.uint8, device=device) for source in self.sources]

    def take(self, stream: int) -> None:
        for buffer, source in zip(self.buffers, self.sources, strict=True):
            driver.copy(buffer.data_ptr(), source.start, len(source), stream)
        driver.synchronize_stream(stream)

    def outputs(self) -> Any:
        buffers = iter(self.buffers)
        return decode(
            self.layout,
            lambda slot: next(buffers).view(dtype_named(slot.dtype)).as_strided(slot.shape, slot.strides),
        )


class _Rows(NamedTuple):
    """Evenly spaced pieces of one output."""

    output: int
    start: int
    pitch: int
    width: int
    height: int


class Peek:
    """A random part of the outputs, read the moment that the runner's device says that it has finished.

    A copy engine reads it, which takes about 10 μs and no change of context. A whole capture takes hundreds.
    """

    def __init__(self) -> None:
        self._stream = driver.new_stream()
        self._pinned = driver.allocate_pinned(_MOST_PEEKED * _PEEK_BYTES + 4)
        self._mark = ctypes.c_uint32.from_address(self._pinned + _MOST_PEEKED * _PEEK_BYTES)
        self._ones = driver.allocate(4)
        self._rows: list[_Rows] = []
        self._copies: list[bytes] = []
        driver.fill(self._ones, 4, 1)
        driver.synchronize()

    def is_over(self) -> bool:
        return bool(self._mark.value)

    def plan(self, capture: Capture | None) -> None:
        sources = capture.sources if capture else []
        chosen = random.SystemRandom().sample(range(len(sources)), min(len(sources), _MOST_PEEKED))
        self._rows = [_rows_of(output, len(sources[output])) for output in chosen if sources[output]]
        self._copies = [
            _copy_of(self._pinned + number * _PEEK_BYTES, sources[rows.output].start, rows)
            for number, rows in enumerate(self._rows)
        ]
        self._copies.append(_copy_of(ctypes.addressof(self._mark), self._ones, _Rows(0, 0, 4, 4, 1)))

    def queue(self, gate: Gate) -> None:
        self._mark.value = 0
        gate.queue_wait(Signal.FINISHED, self._stream)
        for description in self._copies:
            driver.call("cuMemcpy2DAsync_v2", description, ctypes.c_void_p(self._stream))

    def agrees_with(self, capture: Capture) -> bool:
        for number, rows in enumerate(self._rows):
            now = capture.buffers[rows.output].as_strided(
                (rows.height, rows.width), (rows.pitch, 1), rows.start
            )
            if now.cpu().numpy().tobytes() != ctypes.string_at(
                self._pinned + number * _PEEK_BYTES, now.numel()
            ):
                return False
        return True


def _copy_of(target: int, base: int, rows: _Rows) -> bytes:
    source = (0, 0, _DEVICE, 0, base + rows.start, 0, rows.pitch)
    return _MEMCPY_2D.pack(*source, 0, 0, _HOST, target, 0, 0, rows.width, rows.width, rows.height)


def _within(slot: Slot, memory: range) -> range:
    if slot.offset + slot.span_bytes > len(memory):
        raise ValueError("outside its memory")
    return range(memory.start + slot.offset, memory.start + slot.offset + slot.span_bytes)


def _rows_of(output: int, size: int) -> _Rows:
    if size <= _PEEK_BYTES:
        return _Rows(output, 0, size, size, 1)
    # An odd multiple of the width, so that the pieces do not fall into the same few columns of a matrix.
    pitch = (size // _PEEK_BYTES - 1 | 1) * _ROW_BYTES
    room = size - (_ROWS - 1) * pitch - _ROW_BYTES
    return _Rows(output, random.SystemRandom().randrange(0, room + 1, _ROW_BYTES), pitch, _ROW_BYTES, _ROWS)
