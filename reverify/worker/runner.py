"""The disposable process that holds a kernel. It sees inputs and weights, and never an answer or a seed."""

import traceback
from time import perf_counter
from typing import Any

import torch
from torch import Tensor

from reverify.errors import NotVerifiedError
from reverify.sandbox.channel import Channel, Message
from reverify.worker.arena import Arena
from reverify.worker.blame import blame
from reverify.worker.device import Device
from reverify.worker.extensions import request_builds
from reverify.worker.integrity import Seal
from reverify.worker.loading import run_kernel_source, run_reference
from reverify.worker.memory import MemoryGauge
from reverify.worker.models import build_model, init_arguments, seed_all, weights_of
from reverify.worker.trace import traced
from reverify.worker.trees import map_tensors
from reverify.worker.triton_ahead import adopt
from schemas import Reason


def run_kernel(judge: Channel, device: Device) -> None:
    runner = _Runner(judge, device)
    while True:
        judge.stay_awake(device.awake_s)
        request = judge.receive()
        order = request.pop("order")
        try:
            reply = getattr(runner, order)(**request) or {}
        except BaseException as error:
            traceback.print_exc()
            default = Reason.IMPORT_ERROR if order == "load" else Reason.EXCEPTION
            if isinstance(error, SystemExit) and order != "load":
                default = Reason.PROCESS_DIED
            reply = blame(error, default, has_gpu=device.torch.type == "cuda").columns
        judge.send(reply)


class _Runner:
    """Each public method is an order that the judge can give."""

    def __init__(self, judge: Channel, device: Device) -> None:
        self._judge = judge
        self._device = device
        self._arenas: dict[str, Arena] = {}
        self._reference = ""
        self._model_class: Any = None
        self._model: Any = lambda: None  # until a kernel is loaded, calls measure the protocol's own cost
        self._extensions = request_builds(judge)
        self._gauge = MemoryGauge(device.torch, self._extensions)
        self._seal = Seal()

    def attach(self, name: str, ticket: Message) -> None:
        if name in self._arenas:
            self._arenas.pop(name).release()
        self._arenas[name] = Arena.attach(ticket, self._judge.descriptors, self._device.torch)

    def load(self, kernel: str, reference: str, triton: str | None) -> None:
        if triton:
            adopt(triton)
        self._reference = reference
        self._model_class = run_kernel_source(kernel, reference, self._device.torch)
        self.inspect()

    def construct(self, layout: Any, precision: str | None, varied: bool) -> Message:
        device = self._device.torch
        if layout is None:
            arguments = init_arguments(run_reference(self._reference, device), device, precision)
        else:
            arguments = self._arenas["inputs"].read(layout, device, copy=True)
        self._model = None
        self._model = build_model(self._model_class, arguments, device, precision, varied=varied)
        return {"weights": {name: weight.shape for name, weight in weights_of(self._model).items()}}

    def copy_weights(self, layout: Any) -> None:
        own = weights_of(self._model)
        for name, weight in self._arenas["inputs"].read(layout, self._device.torch).items():
            own[name].copy_(weight)
        self._device.synchronize()

    def prepare(self, seed: int, flushes: int) -> None:
        self._device.flushes = flushes
        seed_all(seed)
        self._device.prepare()
        self._gauge.reset()

    def call(self, layout: Any, from_idle: bool, trace: bool) -> Message:
        inputs = self._arenas["inputs"].read(layout, self._device.torch)
        reply: Message = {}

        def call() -> Any:
            result = self._model(*inputs)
            # Unpacking is part of the timed call, in case a container computes when it is opened.
            return result if type(result) is Tensor else map_tensors(_plain, result)

        def capture(result: Any) -> None:
            reply["layout"] = self._arenas["outputs"].write(result)

        if trace:
            result, seen = traced(call, self._device.torch)
            capture(result)
            self._device.synchronize()
            return reply | {"trace": seen.model_dump()}
        _, reply["device_us"] = self._device.timed(call, capture, from_idle=from_idle)
        return reply

    def burst(self, layout: Any, calls: int) -> None:
        inputs = self._arenas["inputs"].read(layout, self._device.torch)
        for _ in range(calls):
            self._model(*inputs)
        self._device.synchronize()

    def allow_tf32(self, allowed: bool) -> None:
        torch.backends.cuda.matmul.allow_tf32 = allowed

    def repeat(self, layout: Any, seconds: float) -> Message:
        inputs = self._arenas["inputs"].read(layout, self._device.torch)
        began, calls = perf_counter(), 0
        while (elapsed := perf_counter() - began) < seconds:
            batch = max(1, int(0.05 * calls / elapsed))  # 50 ms of calls, so the queue never runs far ahead
            for _ in range(batch):
                self._model(*inputs)
            self._device.synchronize()
            calls += batch
        return {"calls": calls}

    def inspect(self) -> Message:
        if patched := self._seal.broken():
            raise NotVerifiedError(Reason.PATCHED_RUNTIME, f"It replaced `{patched}`.")
        return {"extensions": len(self._extensions), "peak_memory_bytes": self._gauge.peak_bytes()}


def _plain(tensor: Tensor) -> Tensor:
    kind = type(tensor)
    if kind in (Tensor, torch.nn.Parameter):
        return tensor
    raise NotVerifiedError(
        Reason.LAZY_OUTPUT, f"It returned a `{kind.__name__}`, which can compute when it is read."
    )
