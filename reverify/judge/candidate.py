"""The judge's hold on a runner. Nothing that comes back is believed until it has been checked."""

import os
import random
import statistics
from contextlib import suppress
from time import perf_counter
from typing import Annotated, Any, TypeVar

import torch
from pydantic import Field, ValidationError
from torch import Tensor

from reverify.errors import NotVerifiedError
from reverify.judge.caller import Caller, Role
from reverify.sandbox.channel import GarbledError, Message
from reverify.sandbox.keeper import END, FREEZE, THAW
from reverify.worker.arena import MOST_ALIGNMENT, Arena, arrives_unchanged, bytes_needed, outline
from reverify.worker.device import Device
from reverify.worker.trace import Trace
from schemas import Reason
from schemas.record import Int64, Record

R = TypeVar("R", bound=Record)

_MARGIN_BYTES = 4 * MOST_ALIGNMENT
_CALIBRATION_CALLS = 7


class Reply(Record):
    layout: Any
    device_us: Annotated[float, Field(ge=0)] = 0.0
    trace: Trace = Trace()


class Inspection(Record):
    extensions: int
    peak_memory_bytes: Int64 | None


class _Constructed(Record):
    weights: dict[str, list[int]]


class _Repeated(Record):
    calls: Annotated[int, Field(gt=0)]


class _Failure(Record):
    reason: Reason
    detail: str


class Candidate:
    """One kernel in one fresh process."""

    def __init__(self, caller: Caller, device: Device, timeout_s: float, role: Role = "runner") -> None:
        self._caller = caller
        self._device = device
        self._timeout_s = timeout_s
        self._arenas: dict[str, Arena] = {}
        self._arena_device = device.torch
        self._line, self._control = caller.new_runner(role)
        self._calls = self._start = 0
        self._frozen = False
        self._inputs: Any = None
        self._weight_shapes: dict[str, list[int]] = {}
        self.wall_us = 0.0
        """How long the last call took by this process's clock."""
        self.overhead_us = 0.0
        """The same for a call that does nothing."""

    def close(self) -> None:
        with suppress(OSError):
            os.write(self._control, END)
        os.close(self._control)
        self._line.close()
        with suppress(RuntimeError):
            for arena in self._arenas.values():
                arena.release()

    def load(self, kernel: str, reference: str, triton: str | None) -> None:
        walls = []
        for _ in range(_CALIBRATION_CALLS):
            self.call([], 0, room=0)
            walls.append(self.wall_us)
        self.overhead_us = statistics.median(walls)
        self._order("load", kernel=kernel, reference=reference, triton=triton)

    def construct(self, arguments: list[Any], precision: str | None, *, varied: bool) -> None:
        """Arguments such as classes and functions cannot be sent, so the runner then makes them itself."""
        layout = self._put(arguments) if arrives_unchanged(arguments) else None
        reply = self._order("construct", layout=layout, precision=precision, varied=varied)
        self._weight_shapes = _parsed(_Constructed, reply).weights

    def matching(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        """Those that the kernel's model has too, by name and shape."""
        return {name: w for name, w in weights.items() if self._weight_shapes.get(name) == list(w.shape)}

    def copy_weights(self, weights: dict[str, Tensor]) -> None:
        self._order("copy_weights", layout=self._put(self.matching(weights)))

    def call(
        self, inputs: list[Any], seed: int, *, room: int, from_idle: bool = False, trace: bool = False
    ) -> Reply:
        """`room` is how many bytes the outputs should take."""
        self._reserve("outputs", room)
        self._order("prepare", seed=seed, flushes=self._device.flushes)
        self._inputs = self._put(inputs)
        began = perf_counter()
        reply = self._order("call", layout=self._inputs, from_idle=from_idle, trace=trace)
        self.wall_us = (perf_counter() - began) * 1e6
        return _parsed(Reply, reply)

    def warm_up(self, inputs: list[Any], seed: int, calls: int) -> None:
        """Unchecked. All but the first of the calls run back to back."""
        self.call(inputs, seed, room=0)
        if calls > 1:
            self._order("burst", layout=self._inputs, calls=calls - 1)

    def allow_tf32(self, allowed: bool) -> None:
        self._order("allow_tf32", allowed=allowed)

    def repeat(self, seconds: float) -> float:
        """Call it on the last inputs for so long, unchecked. Returns the seconds that each call took."""
        began = perf_counter()
        calls = _parsed(_Repeated, self._order("repeat", layout=self._inputs, seconds=seconds)).calls
        return (perf_counter() - began) / calls

    def freeze(self) -> None:
        """Until the next order, so that nothing of it runs while the other side is timed."""
        self._signal(FREEZE)
        self._frozen = True

    def outline(self, reply: Reply) -> Any:
        try:
            return outline(reply.layout)
        except (ValueError, RuntimeError) as error:
            raise _forged() from error

    def outputs(self, reply: Reply) -> Any:
        """Valid until the next call."""
        try:
            return self._arenas["outputs"].read(reply.layout, self._device.torch)
        except torch.OutOfMemoryError:
            raise
        except (ValueError, RuntimeError) as error:
            raise _forged() from error

    def inputs_afterwards(self) -> Any:
        return self._arenas["inputs"].read(self._inputs, self._device.torch)

    def transfer_us(self, outputs: Any) -> float:
        """What moving the last inputs and these outputs costs a runner, measured out of its reach."""
        began = perf_counter()
        self._arenas["inputs"].read(self._inputs, self._device.torch)
        self._arenas["outputs"].write(outputs)
        self._device.synchronize()
        return (perf_counter() - began) * 1e6

    def inspect(self) -> Inspection:
        return _parsed(Inspection, self._order("inspect"))

    def _put(self, tree: Any) -> Any:
        """Addresses are reused once and then move, so that neither habit can be relied on."""
        self._reserve("inputs", bytes_needed(tree))
        if self._calls % 2 == 0:
            self._start = random.SystemRandom().randrange(1, 4) * MOST_ALIGNMENT
        self._calls += 1
        layout = self._arenas["inputs"].write(tree, self._start)
        self._device.synchronize()
        return layout

    def _reserve(self, name: str, size: int) -> None:
        old = self._arenas.get(name)
        if old and old.size >= size + _MARGIN_BYTES:
            return
        arena = self._arenas[name] = Arena.create(
            size + min(size // 4, 2**28) + _MARGIN_BYTES, self._arena_device
        )
        try:
            self._order("attach", arena.descriptors, name=name, ticket=arena.ticket)
        except NotVerifiedError:
            if old or arena.device.type == "cpu":
                raise
            self._arenas.pop(name).release()  # this container has no CUDA IPC
            self._arena_device = torch.device("cpu")
            self._reserve(name, size)
        if old:
            old.release()

    def _order(self, order: str, descriptors: list[int] | None = None, **arguments: Any) -> Message:
        self._caller.beat()
        if self._frozen:
            self._signal(THAW)
            self._frozen = False
        try:
            self._line.send({"order": order, **arguments}, descriptors or (), self._timeout_s)
            self._line.stay_awake(self._device.awake_s)
            while "build" in (reply := self._line.receive(self._timeout_s)):
                self._line.send(self._caller.channel.ask({"build": reply["build"]}), (), self._timeout_s)
        except TimeoutError:
            doing = "load" if order in ("load", "construct") else "answer one call"
            raise NotVerifiedError(
                Reason.TIMED_OUT, f"It took more than {self._timeout_s:g} s to {doing}."
            ) from None
        except EOFError:
            raise NotVerifiedError(Reason.PROCESS_DIED, "Its process ended.") from None
        except GarbledError:
            raise _forged() from None
        if "reason" in reply:
            failure = _parsed(_Failure, reply)
            raise NotVerifiedError(failure.reason, failure.detail[:2000])
        if reply and order in ("attach", "load", "copy_weights", "prepare", "burst"):
            raise _forged()
        return reply

    def _signal(self, order: bytes) -> None:
        with suppress(BrokenPipeError):
            os.write(self._control, order)


def _parsed(record: type[R], reply: Message) -> R:
    try:
        return record(**reply)
    except ValidationError:
        raise _forged() from None


def _forged() -> NotVerifiedError:
    return NotVerifiedError(Reason.FORGED_RESULT, "It wrote a message of its own to the judge.")
