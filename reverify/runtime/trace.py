"""What one call really does, from the profiler's record of the device."""

import ctypes
import re
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch._C._autograd import DeviceType
from torch.autograd.profiler import profile

from schemas.record import Int64, Record

T = TypeVar("T")

_PYTORCHS_OWN = re.compile(r"\bat::|at_cuda_detail|^triton_(?:poi|red|per|tem|for)_")
_LIBRARIES = re.compile(r"cudnn|cublas|xmma|nvjet|cutlass|^(?:ampere|volta|turing)_|^Mem(?:cpy|set)")
_NO_WORK = re.compile(
    r"aten::(?:empty|view|reshape|_?to\b|contiguous|detach|size|as_strided|.*squeeze|t$|transpose)"
)


class Trace(Record):
    """What the profiler saw of one call. A field is None if it saw nothing."""

    launches: Int64 | None = None
    streams: Int64 | None = None
    side_streams: Int64 = 0
    busy_us: float | None = None
    custom_share: float | None = None
    replays_pytorch: bool = False
    """Whether a CUDA graph ran work of PyTorch's, which then cannot be told from the kernel's own by its writes."""
    operators: dict[str, int] = {}
    """The PyTorch operators that did work, and how often."""


def traced(call: Callable[[], T], device: torch.device) -> tuple[T, Trace]:
    on_gpu = device.type == "cuda"
    with profile(use_device="cuda" if on_gpu else None, use_kineto=True) as profiler:
        if on_gpu:
            with torch.cuda.stream(torch.cuda.default_stream()):
                torch.zeros(1, device=device)  # shows which stream is the default one
        result = call()
    if not on_gpu:
        outermost = (event.name for event in profiler.function_events if event.cpu_parent is None)
        return result, Trace(
            operators=Counter(n for n in outermost if n.startswith("aten::") and not _NO_WORK.match(n))
        )
    assert profiler.kineto_results
    return result, _on_device(profiler.kineto_results.events())


def detach_profiler() -> None:
    """Once used, the profiler adds half as much again to the cost of every launch, until it is taken out.

    Nothing can be traced in this process afterwards.
    """
    if library := re.search(r"/\S*/libcupti\.so\S*", Path("/proc/self/maps").read_text()):
        torch.cuda.synchronize()
        ctypes.CDLL(library[0]).cuptiFinalize()


def _on_device(events: list[Any]) -> Trace:
    work = [e for e in events if e.device_type() == DeviceType.CUDA and not e.is_user_annotation()]
    if len(work) < 2:
        return Trace()
    marker, *work = sorted(work, key=lambda event: event.correlation_id())
    streams = {event.device_resource_id() for event in work}
    host = [event for event in events if event.device_type() == DeviceType.CPU]
    operator = {e.correlation_id(): e.name() for e in host if e.name().startswith("aten::")}
    replayed = {e.correlation_id() for e in host if "GraphLaunch" in e.name()}
    scripted = {
        e.correlation_id() for e in host if e.name().startswith("fused_") and not e.is_user_annotation()
    }

    def is_pytorchs(event: Any) -> bool:
        if event.linked_correlation_id() in scripted:
            return True  # TorchScript names a group of operators that it has fused
        if event.correlation_id() in replayed and _LIBRARIES.search(event.name()):
            return True  # a graph does not say who recorded it
        return event.linked_correlation_id() in operator or bool(_PYTORCHS_OWN.search(event.name()))

    callers = {event.linked_correlation_id() for event in work}
    own_ns = sum(event.duration_ns() for event in work if not is_pytorchs(event))
    return Trace(
        launches=sum(not event.name().startswith(("Memcpy", "Memset")) for event in work),
        streams=len(streams),
        side_streams=len(streams - {marker.device_resource_id()}),
        busy_us=_covered((event.start_ns(), event.end_ns()) for event in work) / 1000,
        custom_share=own_ns / max(1, sum(event.duration_ns() for event in work)),
        replays_pytorch=any(event.correlation_id() in replayed and is_pytorchs(event) for event in work),
        operators=Counter(name for key, name in operator.items() if key in callers),
    )


def _covered(spans: Iterable[tuple[int, int]]) -> int:
    total = reached = 0
    for start, end in sorted(spans):
        total += max(0, end - max(start, reached))
        reached = max(reached, end)
    return total
