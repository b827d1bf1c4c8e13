"""Seeing every PyTorch operator of one untimed call, whether Python or C++ calls it."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import torch
from torch import Tensor
from torch._C import DispatchKey, DispatchKeySet
from torch.jit._fuser import optimized_execution
from torch.utils._python_dispatch import TorchDispatchMode

from reverify.runtime.trees import is_dense, tensors


class Watcher(TorchDispatchMode):
    """Sees each operator. One that the solution registered is its own code, so the operators inside it are seen too."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]

    def on_operator(self, operator: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        raise NotImplementedError

    def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if operator.namespace in ("aten", "prim", "prims", "profiler"):
            return self.on_operator(operator, args, kwargs or {})
        on_gpu = any(tensor.is_cuda for tensor in tensors([args, kwargs]))
        with self:
            keys = DispatchKeySet(DispatchKey.CUDA if on_gpu else DispatchKey.CPU)
            return operator.redispatch(keys, *args, **(kwargs or {}))


@contextmanager
def unfused() -> Iterator[None]:
    """Turns fusion off.

    TorchScript's fused groups would bypass the watcher, and `torch.compile` would give up for good.
    """
    for thing in gc.get_objects():
        if type(thing) in (torch.ScriptFunction, torch.ScriptMethod):
            with suppress(RuntimeError):  # it has never run
                thing._debug_flush_compilation_cache()
    with optimized_execution(False), torch.compiler.set_stance("force_eager"):
        yield


def with_memory(tree: Any) -> list[Tensor]:
    return [t for t in tensors(tree) if is_dense(t) and not t.is_meta and t.untyped_storage().nbytes()]


def bytes_of(storage: torch.UntypedStorage) -> Tensor:
    return torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage)


def reads_values(operator: Any) -> bool:
    name = operator.overloadpacket.__name__
    return not (operator.is_view or name.endswith("_like") or name.startswith("new_"))
