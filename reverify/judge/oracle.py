"""Running any model in fp64."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from reverify.runtime.effects import answer_of
from reverify.runtime.trees import map_tensors

_WIDER = {torch.float32: torch.float64, torch.complex64: torch.complex128}


def in_fp64(
    model: torch.nn.Module, inputs: list[Any], effects: Sequence[int], nudge: Callable[[Tensor], Tensor]
) -> Any:
    twin = copy.deepcopy(model)._apply(_widened)
    for module in twin.modules():
        vars(module).update({k: _widened(v) for k, v in vars(module).items() if isinstance(v, Tensor)})
    arguments = map_tensors(lambda t: nudge(_widened(t)) if t.is_floating_point() else _widened(t), inputs)
    default = torch.get_default_dtype()
    torch.set_default_dtype(torch.float64)
    try:
        with _NeverFp32():
            return answer_of(twin, arguments, effects)
    finally:
        torch.set_default_dtype(default)


def _widened(tensor: Tensor) -> Tensor:
    dtype = torch.complex128 if tensor.is_complex() else torch.float64 if tensor.is_floating_point() else None
    return tensor.to(dtype or tensor.dtype, copy=True)


class _NeverFp32(TorchFunctionMode):
    """Makes casts to fp32 give fp64. A reference calls `.float()` to gain precision, so it must not lose any here."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        def wider(value: Any) -> Any:
            return _WIDER.get(value, value) if isinstance(value, torch.dtype) else value

        if function is Tensor.view:  # there, a type says how to read the bits
            return function(*args, **(kwargs or {}))
        function = Tensor.double if function is Tensor.float else function
        return function(*map(wider, args), **{name: wider(value) for name, value in (kwargs or {}).items()})
