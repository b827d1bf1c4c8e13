"""The judge's hold on a runner. Nothing that comes back is believed until it has been checked."""

import os
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from time import perf_counter
from typing import Any, TypeVar, cast

import torch
from torch import Tensor

from reverify.build.requests import BuildRequest
from reverify.contracts import Case
from reverify.errors import Failure, NotVerifiedError, RunnerDiedError
from reverify.judge.caller import Caller
from reverify.messages import Seat
from reverify.proof.recipe import Arrangement
from reverify.runtime import driver, orders
from reverify.runtime.arena import CPU, MOST_ALIGNMENT, Arena, bytes_needed
from reverify.runtime.device import OpenDevice
from reverify.runtime.gate import GATE_BYTES, Gate
from reverify.runtime.layout import ArenaName, Layout, Value, arrives_unchanged, outline
from reverify.sandbox.channel import Done, GarbledError
from reverify.sandbox.control import Stillness
from reverify.timing.capture import Mappings
from schemas import Harness, Reason, Solution
from schemas.record import Record

R = TypeVar("R", bound=Record)

_MARGIN_BYTES = 4 * MOST_ALIGNMENT
_LEAST_PATIENCE_S = 0.003
_TIMEOUTS_TO_COMPILE, _MOST_TIMEOUTS = 2, 5  # for one compilation, and for all of an order's


class Candidate:
    """One kernel in one fresh process."""

    def __init__(
        self, caller: Caller, device: OpenDevice, timeout_s: float, seat: Seat = Seat.RUNNER
    ) -> None:
        self._caller = caller
        self._device = device
        self._timeout_s = timeout_s
        self._arena_device = device.torch
        self._line, self.control = caller.new_runner(seat)
        self._doing = "load"
        self._compiling_since: float | None = None
        self._calls = 0
        self._core: int | None = None
        self._inputs: Layout = Value(value=None)
        self.model = orders.Constructed(weight_shapes={}, has_own_loader=False)
        self._arenas = {ArenaName.GATE: Arena.create(ArenaName.GATE, GATE_BYTES, CPU)}
        self.gate = Gate(self._arenas[ArenaName.GATE])
        self.mappings = Mappings()
        self.inputs_start = 0
        """Where in their arena the present inputs begin."""
        self.last_outputs: Layout | None = None
        """Where the last timed call left its outputs."""
        self.patience_s = _LEAST_PATIENCE_S
        """How long a call may take before the judge stops waiting for it and looks for the cause."""
        self._attach(self._arenas[ArenaName.GATE])
        self.reserve(ArenaName.OUTPUTS, 0)

    def close(self) -> None:
        self.control.end()
        self.control.close()
        self._line.close()
        with suppress(RuntimeError):
            self.mappings.close()
            self.gate.hide_from_device()
            while self._arenas:
                self._arenas.popitem()[1].release()

    def load(self, case: Case, solution: Solution | None, prepared: Path | None = None) -> None:
        """With no solution, it loads the reference."""
        self.order(orders.Load(case=case, solution=solution, prepared=prepared))

    def turn_to(self, case: Case, *, keeps_model: bool = False) -> None:
        self.mappings.close()
        self.last_outputs, self.patience_s = None, _LEAST_PATIENCE_S
        self.order(orders.TurnTo(case=case, keeps_model=keeps_model))

    def construct(self, arguments: list[Any], harness: Harness, effects: list[int], *, varied: bool) -> None:
        layout = self._put(arguments) if arrives_unchanged(arguments) else None
        self.model = self.ask(
            orders.Construct(arguments=layout, harness=harness, varied=varied, effects=effects),
            orders.Constructed,
        )

    def copy_weights(self, weights: dict[str, Tensor], *, strict: bool) -> None:
        self.order(orders.CopyWeights(weights=self._put(weights), strict=strict))

    def call(
        self,
        inputs: list[Any],
        seed: int,
        *,
        room: int = 0,
        trace: bool = False,
        repeats: int = 0,
        arrangement: Arrangement | None = None,
    ) -> orders.Outputs:
        """An untimed call. `room` is how many bytes the outputs should take."""
        self.reserve(ArenaName.OUTPUTS, room)
        order = orders.Call(
            inputs=self._put(inputs), seed=seed, arrangement=arrangement, trace=trace, repeats=repeats
        )
        return self.ask(order, orders.Outputs)

    def guarded_call(self, inputs: list[Any], seed: int, *, precedes_undoing: bool) -> orders.Stray | None:
        order = orders.GuardedCall(inputs=self._put(inputs), seed=seed, precedes_undoing=precedes_undoing)
        return self.ask(order, orders.Strays).first

    def survives_undoing(self, inputs: list[Any], seed: int) -> bool:
        outputs = self.call(inputs, seed).layout
        order = orders.UndoneCall(inputs=self._put(inputs), seed=seed, outputs=outputs)
        return self.ask(order, orders.Survived).survived

    def repeat(self, seconds: float) -> float:
        """Call it on the last inputs for so long, unchecked. Returns the seconds that each call took."""
        began = perf_counter()
        calls = self.ask(orders.Repeat(inputs=self._inputs, seconds=seconds), orders.Repeated).calls
        return (perf_counter() - began) / calls

    def inspect(self) -> orders.Inspection:
        return self.ask(orders.Inspect(), orders.Inspection)

    def outline(self, layout: Layout) -> Any:
        try:
            return outline(layout)
        except (ValueError, RuntimeError, TypeError) as error:
            raise forged() from error

    def outputs(self, layout: Layout, *, copy: bool = False) -> Any:
        """Reads the outputs from their arena. Unless they are copied, they are valid only until the next call."""
        try:
            return self._arenas[ArenaName.OUTPUTS].read(layout, self._device.torch, copy=copy)
        except torch.OutOfMemoryError:
            raise
        except (ValueError, RuntimeError, TypeError) as error:
            raise forged() from error

    def inputs_afterwards(self) -> Any:
        return self._arenas[ArenaName.INPUTS].read(self._inputs, self._device.torch)

    def transfer_us(self, outputs: Any) -> float:
        """How long a runner needs to move the last inputs and these outputs.

        The judge measures it, so it cannot be forged.
        """
        began = perf_counter()
        if self._arena_device != self._device.torch:
            self.inputs_afterwards()
        self._arenas[ArenaName.OUTPUTS].write(outputs)
        self._device.synchronize()
        return (perf_counter() - began) * 1e6

    def arena(self, name: ArenaName) -> Arena:
        return self._arenas[name]

    def plan_inputs(self, tree: Any) -> Layout:
        """Chooses where the inputs will lie.

        Each address is used twice and then changes, so a kernel can rely neither on the same address nor on
        a new one.
        """
        self.reserve(ArenaName.INPUTS, bytes_needed(tree))
        if self._calls % 2 == 0:
            self.inputs_start = random.SystemRandom().randrange(1, 4) * MOST_ALIGNMENT
        self._calls += 1
        self._inputs = self._arenas[ArenaName.INPUTS].plan(tree, self.inputs_start)
        return self._inputs

    def reserve(self, name: ArenaName, size: int) -> None:
        old = self._arenas.get(name)
        if old and old.size >= size + _MARGIN_BYTES:
            return
        size_bytes = size + min(size // 4, 2**28) + _MARGIN_BYTES
        arena = self._arenas[name] = Arena.create(name, size_bytes, self._arena_device)
        try:
            self._attach(arena)
        except NotVerifiedError:
            if old or arena.device.type == "cpu":
                raise
            self._arenas.pop(name).release()  # this container has no CUDA IPC
            self._arena_device = CPU
            self.reserve(name, size)
        self._arena_device = self._arenas[name].device
        if old:
            old.release()

    def share_gate_with_device(self) -> bool:
        """Whether calls can be queued behind the gate, and their outputs be read from here."""
        if self._arena_device.type != "cuda" or not driver.works(self.gate.show_to_device):
            return False
        try:
            self.order(orders.ShowGate())
        except NotVerifiedError:
            return False
        return True

    def expect_calls_of(self, latency_us: float) -> None:
        self.patience_s = min(_LEAST_PATIENCE_S + 2 * latency_us / 1e6, self._timeout_s)

    def freeze(self, *, keep_warm: bool = False) -> Stillness:
        """Stops the runner until the next order, so that it cannot work while the judge stages or times."""
        return self.control.freeze(self._core if keep_warm else None)

    @contextmanager
    def pinned(self, core: int | None = None) -> Iterator[None]:
        """On a GPU, the runner's main thread gets one core to itself, which the keeper can then keep warm."""
        cores = os.sched_getaffinity(0)
        if self._device.torch.type != "cuda" or len(cores) < 3:
            yield
            return
        self._core = random.choice(list(cores)) if core is None else core
        self.order(orders.Pin(core=self._core))
        os.sched_setaffinity(0, cores - {self._core})
        try:
            yield
        finally:
            os.sched_setaffinity(0, cores)
        self._core = None
        self.order(orders.Pin(core=None))
        self.freeze()

    def order(self, order: orders.Order, descriptors: Sequence[int] = ()) -> None:
        self.ask(order, Done, descriptors)

    def ask(self, order: orders.Order, expected: type[R], descriptors: Sequence[int] = ()) -> R:
        self._caller.beat()
        self.control.thaw()
        self._doing = "load" if isinstance(order, orders.Load | orders.Construct) else "answer one call"
        self._compiling_since = None
        with self._trouble_as_verdict():
            self._line.send(order, descriptors, self._timeout_s)
        self._line.has_message(within_s=self._device.awake_s)
        return self.answer(expected)

    def answer_within(self, expected: type[R], seconds: float) -> R | None:
        while self._line.has_message(within_s=seconds):
            if reply := self._next_message(expected):
                return reply
        return None

    def answer(self, expected: type[R]) -> R:
        while (reply := self._next_message(expected)) is None:
            pass
        return reply

    def _next_message(self, expected: type[R]) -> R | None:
        """The runner's next reply. None if it asked for a build, which is served here, or announced a compilation."""
        accepted = cast(type[Record], expected | BuildRequest | orders.Compiling | Failure)
        with self._trouble_as_verdict():
            reply = self._line.receive(accepted, self._seconds_to_wait())
            if isinstance(reply, orders.Compiling):
                self._caller.beat()
                self._compiling_since = self._compiling_since or perf_counter()
                return None
            if isinstance(reply, BuildRequest):
                self._line.send(self._caller.build(reply), (), self._timeout_s)
                self._compiling_since = None
                return None
        if isinstance(reply, Failure):
            raise reply.as_error()
        return cast(R, reply)

    def _seconds_to_wait(self) -> float:
        """The timeout for the next message.

        A compilation extends it, but only up to a limit, since a runner can lie about that.
        """
        if self._compiling_since is None:
            return self._timeout_s
        if (left_s := self._compiling_since + _MOST_TIMEOUTS * self._timeout_s - perf_counter()) <= 0:
            raise TimeoutError
        return min(_TIMEOUTS_TO_COMPILE * self._timeout_s, left_s)

    def _put(self, tree: Any) -> Layout:
        layout = self.plan_inputs(tree)
        self._arenas[ArenaName.INPUTS].fill(layout, tree)
        self._device.synchronize()
        return layout

    def _attach(self, arena: Arena) -> None:
        self.order(orders.Attach(ticket=arena.ticket), arena.descriptors)

    @contextmanager
    def _trouble_as_verdict(self) -> Iterator[None]:
        try:
            yield
        except TimeoutError:
            detail = f"It took more than {self._timeout_s:g} s to {self._doing}."
            raise NotVerifiedError(Reason.TIMED_OUT, detail) from None
        except EOFError:
            raise RunnerDiedError from None
        except GarbledError:
            raise forged() from None


def forged() -> NotVerifiedError:
    return NotVerifiedError(Reason.FORGED_RESULT, "It wrote a message of its own to the judge.")
