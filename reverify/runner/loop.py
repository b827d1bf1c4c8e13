"""The disposable process that holds a kernel. It sees inputs and weights, and never an answer or a seed."""

import os
import traceback
from functools import partial
from time import perf_counter
from typing import Any, assert_never

import torch
from torch import Tensor

from reverify import languages
from reverify.build.client import BuildClient
from reverify.build.machine_code import largest
from reverify.contracts import Case, contract_of
from reverify.errors import NotVerifiedError
from reverify.runner.compiling import announce_compilations
from reverify.runner.export import locate
from reverify.runner.guards import Guards
from reverify.runner.integrity import Seal
from reverify.runner.loading import load
from reverify.runner.undoing import Undoing
from reverify.runner.watcher import unfused
from reverify.runtime import orders
from reverify.runtime.arena import Arena, Ticket
from reverify.runtime.blame import blame
from reverify.runtime.device import Gpu, OpenDevice
from reverify.runtime.effects import answer_of
from reverify.runtime.gate import Gate, Signal
from reverify.runtime.layout import ArenaName, Layout
from reverify.runtime.memory import MemoryGauge
from reverify.runtime.models import (
    PreparedAhead,
    build_model,
    has_own_loader,
    init_arguments,
    seed_all,
    weights_of,
)
from reverify.runtime.orders import Method
from reverify.runtime.trace import Trace, traced
from reverify.runtime.trees import map_tensors
from reverify.runtime.variations import arranged
from reverify.sandbox.channel import Channel, Done
from reverify.timing import kernels
from schemas import Reason
from schemas.record import Record
from schemas.verification import MachineCode


def run_kernel(judge: Channel, device: OpenDevice) -> None:
    runner = _Runner(judge, device)
    announce_compilations(judge)
    while True:
        judge.has_message(within_s=device.awake_s)
        order = judge.receive(orders.Order)
        try:
            reply = runner.obey(order)
        except BaseException as error:
            traceback.print_exc()
            default = Reason.PROCESS_DIED if isinstance(error, SystemExit) else Reason.EXCEPTION
            default = Reason.IMPORT_ERROR if isinstance(order, orders.Load) else default
            reply = blame(error, default, has_gpu=device.torch.type == "cuda").as_message(default)
        judge.send(reply)


class _Runner:
    _gate: Gate
    _case: Case
    _is_twin: bool

    def __init__(self, judge: Channel, device: OpenDevice) -> None:
        self._judge = judge
        self._device = device
        self._cores = os.sched_getaffinity(0)
        self._arenas: dict[ArenaName, Arena] = {}
        self._model_class: Any = None
        self._model: Any = None
        self._effects: list[int] = []
        self._constants: set[int] = set()
        self._result: Any = None
        self._has_events = self._was_called = False
        self._shares_outputs = True
        """False once a call has returned an output that the judge cannot reach.

        Copying the outputs is then part of the call.
        """
        self._builds = BuildClient(judge)
        self._gauge = MemoryGauge(device.torch, self._builds.libraries)
        self._seal = Seal()

    def obey(self, order: orders.Order) -> Record:
        match order:
            case orders.Attach():
                self._attach(order.ticket)
            case orders.ShowGate():
                self._gate.show_to_device()
            case orders.Load():
                self._load(order)
            case orders.TurnTo():
                self._turn_to(order)
            case orders.Construct():
                return self._construct(order)
            case orders.CopyWeights():
                self._copy_weights(order)
            case orders.Call():
                return self._call(order)
            case orders.GuardedCall():
                return self._guarded_call(order)
            case orders.UndoneCall():
                return self._undone_call(order)
            case orders.TimedCall():
                return self._timed_call(order)
            case orders.Collect():
                return self._collect()
            case orders.Pin():
                os.sched_setaffinity(0, self._cores if order.core is None else {order.core})
            case orders.AllowTf32():
                torch.backends.cuda.matmul.allow_tf32 = order.allowed
            case orders.Repeat():
                return self._repeat(order)
            case orders.Inspect():
                return self._inspect()
            case _:
                assert_never(order)
        return Done()

    def _attach(self, ticket: Ticket) -> None:
        if ticket.name in self._arenas:
            self._arenas.pop(ticket.name).release()
        arena = self._arenas[ticket.name] = Arena.attach(ticket, self._judge.descriptors, self._device.torch)
        if ticket.name is ArenaName.GATE:
            self._gate = Gate(arena)

    def _load(self, order: orders.Load) -> None:
        self._case, self._is_twin = order.case, order.solution is None
        self._model_class = load(order.case, order.solution, self._builds, self._device.torch, order.prepared)
        self._inspect()

    def _turn_to(self, order: orders.TurnTo) -> None:
        self._case = case = order.case
        self._model, self._result, self._shares_outputs = (
            self._model if order.keeps_model else None,
            None,
            True,
        )
        if self._is_twin:
            self._model_class = contract_of(case).open_problem(case, self._device.torch).model_class
        else:
            contract_of(case).resize_solution(case)
        if isinstance(self._device, Gpu):
            torch.cuda.empty_cache()  # or all that a larger workload left would be poisoned before every call

    def _construct(self, order: orders.Construct) -> orders.Constructed:
        device, case = self._device.torch, self._case.model_copy(update={"harness": order.harness})
        if order.arguments is None:
            arguments = init_arguments(contract_of(case).open_problem(case, device), device, case.precision)
        else:
            arguments = self._arenas[ArenaName.INPUTS].read(order.arguments, device, copy=True)
        self._model, self._effects, self._was_called = None, order.effects, False
        self._model = build_model(self._model_class, arguments, device, case, varied=order.varied)
        shapes = {name: list(weight.shape) for name, weight in weights_of(self._model).items()}
        return orders.Constructed(weight_shapes=shapes, has_own_loader=has_own_loader(self._model))

    def _copy_weights(self, order: orders.CopyWeights) -> None:
        """Loads the reference's weights.

        A model's own loader gets copies, since it may keep them and the arena is reused.
        """
        keeps = has_own_loader(self._model) or not isinstance(self._model, torch.nn.Module)
        weights = self._arenas[ArenaName.INPUTS].read(order.weights, self._device.torch, copy=keeps)
        self._model.load_state_dict(weights, strict=order.strict)
        self._device.synchronize()

    def _call(self, order: orders.Call) -> orders.Outputs:
        self._prepare(order.seed, ahead=True)
        inputs = self._read(order.inputs)
        if arrangement := order.arrangement:
            inputs = map_tensors(lambda tensor: arranged(tensor, arrangement), inputs)
        if isinstance(self._device, Gpu) and self._device.can_queue:
            kernels.soil_shared_memory()
            if self._was_called and not order.trace:
                self._device.hold_streams()
            else:  # a first call may record a graph, and a trace must hold only the model's launches
                self._device.synchronize()
        self._was_called = True
        launched: list[MachineCode] = []
        if order.trace:
            with languages.noting_launches(launched):
                self._result, seen = traced(lambda: self._forward(inputs), self._device.torch)
        else:
            self._result, seen = self._forward(inputs), Trace()
        layout = self._deliver()
        self._check_launches()
        for _ in range(order.repeats):
            self._model(*inputs)
        self._device.synchronize()
        return orders.Outputs(layout=layout, trace=seen, machine_code=largest(launched))

    def _check_launches(self) -> None:
        """CUDA keeps a failed launch's error until someone asks. PyTorch would, in some later call, and raise there."""
        try:
            self._device.wake()
        except RuntimeError as error:
            failure = blame(error, Reason.DEVICE_FAULT, has_gpu=True)
            failure.detail = f"A call to CUDA failed, and it did not check. {failure.detail}"
            raise failure from None

    def _guarded_call(self, order: orders.GuardedCall) -> orders.Strays:
        self._prepare(order.seed)
        guards = Guards(self._device.torch, notes_constants=order.precedes_undoing)
        inputs = [
            map_tensors(partial(guards.around, position=position), value)
            for position, value in enumerate(self._read(order.inputs))
        ]
        with unfused(), guards:
            self._forward(inputs)
        self._device.synchronize()
        self._constants = guards.constants
        return orders.Strays(first=guards.first_stray())

    def _undone_call(self, order: orders.UndoneCall) -> orders.Survived:
        self._prepare(order.seed)
        inputs = self._read(order.inputs)
        answer = self._arenas[ArenaName.OUTPUTS].read(order.outputs, self._device.torch)
        with unfused(), Undoing(answer, inputs, self._constants, self._device.synchronize) as undoing:
            result = self._forward(inputs)
        return orders.Survived(survived=undoing.answer_survived(result))

    def _timed_call(self, order: orders.TimedCall) -> orders.Returned:
        self._prepare(order.seed, ahead=not order.drill)
        self._gate.call = order.number
        if order.method is Method.ROUND_TRIP:
            return orders.Returned(outputs=self._round_trip(order))
        assert isinstance(self._device, Gpu)
        return orders.Returned(outputs=self._through_the_gate(order, self._device))

    def _round_trip(self, order: orders.TimedCall) -> Layout:
        arena = self._arenas[ArenaName.INPUTS]
        views = arena.read(order.inputs, arena.device)
        self._judge.send(Done())
        self._gate.wait_for(Signal.OPEN)
        inputs = views if arena.device == self._device.torch else self._read(order.inputs)
        if order.drill:
            self._device.wake()
        else:
            self._result = self._forward(inputs)
        return self._deliver()

    def _through_the_gate(self, order: orders.TimedCall, gpu: Gpu) -> Layout | None:
        gate, inputs = self._gate, self._read(order.inputs)
        drill = order.drill and kernels.rehearsed(order.drill)
        self._judge.send(Done())
        if order.method is Method.FROM_IDLE:
            gate.wait_for(Signal.WAKE)
            gpu.wake()
            gate.raise_now(Signal.AWAKE)
            gate.wait_for(Signal.OPEN)
        else:
            gate.queue_wait(Signal.OPEN)
            gpu.hold_streams()
        if order.events:
            gpu.start_events()
        self._result = drill() if drill else self._forward(inputs)
        if order.events:
            gpu.stop_events()
        self._has_events, copied = order.events, None
        if not self._shares_outputs:
            gpu.join_streams()
            copied = self._arenas[ArenaName.OUTPUTS].write(self._result)
        if order.method is not Method.WITNESSED:
            gpu.join_streams()
            gate.queue_raise(Signal.FINISHED)
        arena = self._arenas[ArenaName.INPUTS]
        layout = copied or locate(
            self._result, range(arena.address + order.inputs_start, arena.address + arena.size)
        )
        self._shares_outputs = self._shares_outputs and layout is not None
        return layout

    def _collect(self) -> orders.Outputs:
        timed = isinstance(self._device, Gpu) and self._has_events and self._device.between_events_us()
        return orders.Outputs(layout=self._deliver(), events_us=timed or None)

    def _repeat(self, order: orders.Repeat) -> orders.Repeated:
        inputs = self._read(order.inputs)
        began, calls = perf_counter(), 0
        while (elapsed := perf_counter() - began) < order.seconds:
            batch = max(1, int(0.05 * calls / elapsed))  # 50 ms of calls, so the queue never runs far ahead
            for _ in range(batch):
                self._model(*inputs)
            self._device.synchronize()
            calls += batch
        return orders.Repeated(calls=calls)

    def _inspect(self) -> orders.Inspection:
        if patched := self._seal.broken():
            raise NotVerifiedError(Reason.PATCHED_RUNTIME, f"It replaced `{patched}`.")
        return orders.Inspection(
            has_compiled=self._builds.has_compiled, peak_memory_bytes=self._gauge.peak_bytes()
        )

    def _prepare(self, seed: int, *, ahead: bool = False) -> None:
        """Gets ready for a call. Without `ahead`, a model prepares within the call, where a watcher can see that."""
        self._result = None
        seed_all(seed)
        self._device.prepare()
        self._gauge.reset()
        if ahead and isinstance(self._model, PreparedAhead):
            self._model.prepare_call()
            self._device.synchronize()

    def _read(self, layout: Layout) -> Any:
        return self._arenas[ArenaName.INPUTS].read(layout, self._device.torch)

    def _forward(self, inputs: list[Any]) -> Any:
        result = answer_of(self._model, inputs, self._effects)
        # Unpacking is part of the call, in case a container computes when it is opened.
        return result if type(result) is Tensor else map_tensors(_plain, result)

    def _deliver(self) -> Layout:
        """Copy the last call's outputs to their arena, once all its work has ended."""
        self._device.synchronize()
        layout = self._arenas[ArenaName.OUTPUTS].write(self._result)
        self._result = None
        self._device.synchronize()
        return layout


def _plain(tensor: Tensor) -> Tensor:
    kind = type(tensor)
    if kind in (Tensor, torch.nn.Parameter):
        return tensor
    raise NotVerifiedError(
        Reason.LAZY_OUTPUT, f"It returned a `{kind.__name__}`, which can compute when it is read."
    )
