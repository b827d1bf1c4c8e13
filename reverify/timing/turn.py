"""One timed call in a runner, as steps that a clock takes."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from reverify.judge.candidate import Candidate
from reverify.runtime import driver
from reverify.runtime.arena import is_bytewise
from reverify.runtime.bits import same_bits, sample
from reverify.runtime.layout import ArenaName, Layout, Segment, Slot, Value, slots
from reverify.runtime.orders import Collect, Drill, Method, Outputs, Returned, TimedCall
from reverify.runtime.trees import leaves, tensors
from reverify.timing.capture import Capture
from reverify.timing.rig import Rig

_SPARE_BYTES = 2**28  # an output can be a thin slice of something larger


class Turn:
    """Once a clock has timed it, `outputs` holds what is to be checked."""

    def __init__(
        self,
        candidate: Candidate,
        inputs: list[Any],
        seed: int = 0,
        *,
        room: int = 0,
        check_form: Callable[[Any], None] = lambda _: None,
        drill: Drill | None = None,
        events: bool = False,
    ) -> None:
        """`room` is how many bytes the outputs should take. `check_form` sees their outline before they are read."""
        self.candidate = candidate
        self.gate = candidate.gate
        self.drill = drill
        self.outputs: Any = None
        self.events_us: float | None = None
        self.waited = False
        """Whether its host was found waiting for the device."""
        self._inputs = inputs
        self._seed = seed
        self._room = room
        self._check_form = check_form
        self._events = events
        self._returned: Returned | None = None

    def begin(self, method: Method) -> None:
        """Orders the call. The runner learns where the inputs will lie, but they are not there yet."""
        self.candidate.reserve(ArenaName.OUTPUTS, self._room)
        self._layout = self.candidate.plan_inputs(self._inputs)
        self._staged = [
            (slot, tensor if is_bytewise(tensor, slot) else torch.empty_like(tensor).copy_(tensor))
            for slot, tensor in zip(slots(self._layout), tensors(self._inputs), strict=True)
        ]
        self.gate.call += 1
        order = TimedCall(
            number=self.gate.call,
            method=method,
            inputs=self._layout,
            inputs_start=self.candidate.inputs_start,
            seed=self._seed,
            drill=self.drill,
            events=self._events,
        )
        self.candidate.order(order)

    def has_returned(self, *, within_s: float) -> bool:
        """False if its host is waiting for the device, and so for the gate."""
        self._returned = self.candidate.answer_within(Returned, within_s)
        self.waited = self._returned is None
        return not self.waited

    def await_return(self) -> Layout | None:
        """Waits for the runner to say where its outputs lie."""
        if self._returned is None:
            self._returned = self.candidate.answer(Returned)
        return self._returned.outputs

    def stage_on_the_host(self) -> None:
        self.candidate.arena(ArenaName.INPUTS).fill(self._layout, self._inputs)

    def stage(self, rig: Rig, *, flush: bool = True) -> None:
        """Put the inputs in place and flush the cache, using nothing that would wait for the spinner."""
        address = self.candidate.arena(ArenaName.INPUTS).address
        for slot, tensor in self._staged:
            driver.copy(address + slot.offset, tensor.data_ptr(), tensor.nbytes, rig.stream)
        if flush:
            rig.flush()
        driver.synchronize_stream(rig.stream)

    def plan_capture(self, rig: Rig) -> Capture | None:
        """Prepares to take the outputs from the runner's memory. None if they cannot be reached.

        A host that waits for the device has not said where its outputs are, so they are expected where they
        were last time.
        """
        guess = Value(value=None) if self.drill else self.candidate.last_outputs
        if (layout := self._returned.outputs if self._returned else guess) is None:
            return None
        if self._returned:
            self._check_form(self.candidate.outline(layout))
        try:
            if sum(slot.span_bytes for slot in slots(layout)) > 4 * self._room + _SPARE_BYTES:
                return None
            return Capture(layout, self._memory_of, rig.gpu.torch)
        except (ValueError, RuntimeError):
            return None

    def read_arena(self, layout: Layout) -> None:
        """Take a private copy of the outputs from their arena."""
        self._check_form(self.candidate.outline(layout))
        self.outputs = self.candidate.outputs(layout, copy=True)

    def finish(self, capture: Capture | None) -> bool:
        """Let the runner hand its outputs over at leisure. True if the capture held them already.

        Otherwise the late ones are checked, so that a kernel is never convicted because we read too early.
        """
        if self._returned and self.drill and not self._events:
            return True
        self.candidate.control.thaw()
        where = self.await_return()
        if not self.drill:
            self.candidate.last_outputs = where
        collected = self.candidate.ask(Collect(), Outputs)
        self.candidate.freeze()
        self.events_us = collected.events_us
        self._check_form(self.candidate.outline(collected.layout))
        self.outputs = self.candidate.outputs(collected.layout)
        self.candidate.mappings.trim()
        if capture is None or not _same(early := capture.outputs(), self.outputs):
            return False
        self.outputs = early
        return True

    def _memory_of(self, slot: Slot) -> range:
        if isinstance(slot.memory, Segment):
            return self.candidate.mappings.of(slot.memory)
        if slot.memory is ArenaName.GATE:
            raise ValueError("not on the device")
        arena = self.candidate.arena(slot.memory)
        start = self.candidate.inputs_start if slot.memory is ArenaName.INPUTS else 0
        return range(arena.address + start, arena.address + arena.size)


def _same(first: Any, second: Any) -> bool:
    """Whether two outputs are equal bit for bit.

    Of a large tensor, a sample is enough here: it is the first that is checked.
    """

    def same(one: Any, other: Any) -> bool:
        if not (isinstance(one, Tensor) and isinstance(other, Tensor)):
            return repr(one) == repr(other)
        alike = (one.shape, one.dtype) == (other.shape, other.dtype)
        return alike and same_bits(sample(one), sample(other))

    ones, others = list(leaves(first)), list(leaves(second))
    return len(ones) == len(others) and all(map(same, ones, others))
