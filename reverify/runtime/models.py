"""Making a model and its arguments, as the original harness did."""

import random
from contextlib import nullcontext, suppress
from typing import Any

import numpy as np
import torch
from torch.nn.parameter import is_lazy
from torch.overrides import TorchFunctionMode

from reverify.contracts import Case, Definition
from reverify.contracts.terms import Weights
from reverify.runtime.trees import is_dense, map_tensors, tensors
from reverify.runtime.variations import constants_varied

WEIGHT_SEED = 42
DTYPES = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}
_HUGE_WEIGHT_BYTES = 2**28
_DRAWING = (
    torch.nn.init.normal_,
    torch.nn.init.uniform_,
    torch.nn.init.kaiming_uniform_,
    torch.Tensor.normal_,
    torch.Tensor.uniform_,
)


class PreparedAhead(torch.nn.Module):
    """A model whose harness does something before each call, which is not to be timed or traced."""

    def prepare_call(self) -> None:
        raise NotImplementedError


def seed_all(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)
    torch.default_generator.manual_seed(seed)
    if torch.cuda.is_initialized():
        torch.cuda.manual_seed(seed)


def init_arguments(definition: Definition, device: torch.device, precision: str | None) -> list[Any]:
    """The constructor's arguments, on the device.

    Those without a tensor in them stay the very objects that the problem made.
    """
    seed_all(WEIGHT_SEED)
    made = definition.init_inputs()
    return [placed(value, device, precision) if tensors(value) else value for value in made]


def placed(tree: Any, device: torch.device, precision: str | None) -> Any:
    """With each tensor on the device, in a dense layout, and in that precision if it holds floats."""

    def place(tensor: torch.Tensor) -> torch.Tensor:
        dtype = DTYPES.get(precision or "") if tensor.is_floating_point() else None
        return tensor.detach().to(device, dtype, copy=not (is_dense(tensor) and tensor.is_contiguous()))

    return map_tensors(place, tree)


def with_float_indices(arguments: list[Any], precision: str | None) -> list[Any]:
    """Casts integer and boolean tensors to floats, as the original harness did."""
    dtype = DTYPES.get(precision or "", torch.float32)
    return [value.to(dtype) if is_index(value) else value for value in arguments]


def is_index(value: object) -> bool:
    return isinstance(value, torch.Tensor) and not (value.is_floating_point() or value.is_complex())


def build_model(
    model_class: Any,
    arguments: list[Any],
    device: torch.device,
    case: Case,
    *,
    varied: bool = False,
) -> Any:
    """Weights come from the seed, so two models get the same ones if they make them in the same order."""

    def build() -> Any:
        seed_all(WEIGHT_SEED)
        with constants_varied() if varied else nullcontext(), torch.no_grad():
            model = model_class(*arguments)
            if not isinstance(model, torch.nn.Module):
                return model
            model = model.to(device=device, dtype=DTYPES.get(case.precision or ""))
            return model if case.terms.training else model.eval()

    if device.type == "cuda" and case.terms.weights is Weights.STATE_DICT:
        with suppress(RuntimeError, TypeError), _HugeWeightsDrawnOn(device):  # it may need them on the host
            return build()
    return build()


class _HugeWeightsDrawnOn(TorchFunctionMode):
    """Draws huge weights on the GPU, since a CPU takes a minute for a few billion.

    A GPU draws other values from the same seed, so this is only for harnesses that hand the weights over.
    """

    def __init__(self, device: torch.device) -> None:
        super().__init__()
        self._device = device

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function in _DRAWING:
            weight = args[0] if args else kwargs["tensor"]
            if (
                isinstance(weight, torch.nn.Parameter)
                and weight.is_cpu
                and weight.nbytes >= _HUGE_WEIGHT_BYTES
            ):
                weight.data = torch.empty_like(weight, device=self._device)
        return function(*args, **(kwargs or {}))


def has_own_loader(model: Any) -> bool:
    """Whether it does more with a state dict than copy it, such as packing the weights for its kernel."""
    plain = torch.nn.Module
    return isinstance(model, plain) and any(
        type(module).load_state_dict is not plain.load_state_dict
        or module._load_state_dict_pre_hooks
        or module._load_state_dict_post_hooks
        or not type(module)._load_from_state_dict.__module__.startswith("torch.")
        for module in model.modules()
    )


def weights_of(model: Any) -> dict[str, torch.Tensor]:
    """The weights that could be copied to another model."""
    state = model.state_dict() if isinstance(model, torch.nn.Module) else {}
    return {
        name: weight
        for name, weight in state.items()
        if isinstance(weight, torch.Tensor) and not is_lazy(weight) and is_dense(weight)
    }
