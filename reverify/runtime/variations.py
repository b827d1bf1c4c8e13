"""Other values and other layouts for a problem's inputs. Scripts carry this file's text, so it needs only torch."""

import random
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest import mock

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode


def change_values(tensor: Tensor, name: str) -> None:
    """Changes the tensor's values in place. Masks and labels that happen to be floats are left alone."""
    if name == "repeated_indices":
        return repeated_indices(tensor)
    if name == "other_weights":
        return other_weights(tensor)
    if not tensor.is_floating_point() or "float4" in str(tensor.dtype):
        return None
    some = tensor.reshape(-1)[:: tensor.numel() // 2**16 | 1].float()
    if (some == some.round()).all():
        return None
    size, change = float(some.nan_to_num(0, 0, 0).square().mean().sqrt()) or 1.0, CHANGES[name]
    for chunk in tensor.view(-1).split(2**24) if tensor.is_contiguous() else [tensor]:
        if chunk.element_size() > 1:
            change(chunk, size)
        else:  # fp8 has no arithmetic, and no infinity to overflow to
            most = torch.finfo(chunk.dtype).max
            chunk.copy_(change(chunk.float(), size).clamp_(-most, most))
    return None


# Each takes values and their typical size. It keeps zero, so triangular, symmetric and padded inputs stay so.
CHANGES: dict[str, Callable[[Tensor, float], Tensor]] = {
    "signed": lambda x, size: x.mul_(torch.sin(x.float() * (977 / size)).sign_()),
    "scaled": lambda x, size: x.mul_(8),
    "shifted": lambda x, size: x.sub_((x != 0).to(x.dtype), alpha=3 * size),
    "offset": lambda x, size: x.add_((x != 0).to(x.dtype), alpha=(2000 if x.itemsize > 2 else 30) * size),
    "sunken": lambda x, size: x.sub_((x != 0).to(x.dtype), alpha=200 + 3 * size),
    "huge": lambda x, size: x.mul_(100 / size),
    "tiny": lambda x, size: x.mul_(1e-3),
    "zeros": lambda x, size: x.zero_(),
    "ties": lambda x, size: x.div_(size).round_().mul_(size),
    "plain": lambda x, size: x.div_(size).mul_(2).ceil_(),
}


def repeated_indices(tensor: Tensor) -> None:
    """Sets every second index to the first one. Sorted indices are taken to be offsets, and are left alone."""
    flat = tensor.reshape(-1)
    if tensor.dtype in (torch.int32, torch.int64) and tensor.is_contiguous() and (flat.diff() < 0).any():
        flat[1::2] = flat[0].item()


def other_weights(tensor: Tensor) -> None:
    if tensor.dim() == 1 and is_constant(tensor):
        vary(tensor)


def is_constant(weight: Tensor) -> bool:
    if torch.nn.parameter.is_lazy(weight) or weight.layout != torch.strided or weight.is_nested:
        return False
    is_float = weight.is_floating_point() and weight.element_size() > 1
    return bool(is_float and weight.numel() and (weight == weight.flatten()[0]).all())


def vary(weight: Tensor, value: float | None = None) -> Tensor:
    """Give a constant weight a pattern around its value, or around that one."""
    value = weight.flatten()[0].item() if value is None else value
    pattern = value + 0.25 * torch.sin(torch.arange(1, weight.numel() + 1) * 1.7 + value)
    return weight.detach().copy_(pattern.view(weight.shape))


@contextmanager
def constants_varied() -> Iterator[None]:
    """Weights that would start as all ones or all zeros get a pattern instead.

    They get it at birth and without drawing, so a kernel that repacks them in `__init__` still agrees.
    """

    def on_registration(module: torch.nn.Module, name: str, weight: Any) -> None:
        if weight is not None and is_constant(weight):
            vary(weight)

    with (
        torch.nn.modules.module.register_module_parameter_registration_hook(on_registration),
        mock.patch.multiple(torch.nn.init, _no_grad_fill_=vary, _no_grad_zero_=lambda w: vary(w, 0.0)),
    ):
        yield


@contextmanager
def own_seeds_ignored() -> Iterator[None]:
    """Keeps a problem from seeding itself. All its numbers then come from the generators that the caller has seeded."""
    on_gpu = ("torch.cuda.manual_seed", "torch.cuda.manual_seed_all")
    with ExitStack() as stack, _WithoutGenerators():
        for name in ("torch.manual_seed", "torch.random.manual_seed", *on_gpu):
            stack.enter_context(mock.patch(name, return_value=torch.default_generator))
        for name in ("random.seed", *["numpy.random.seed"] * ("numpy" in sys.modules)):
            stack.enter_context(mock.patch(name))
        stack.enter_context(mock.patch.object(random, "Random", _drawing_its_seed(random.Random)))
        if numpys := sys.modules.get("numpy.random"):
            default_rng = numpys.default_rng
            fresh: dict[str, Any] = {
                "default_rng": lambda *_, **__: default_rng(random.getrandbits(64)),
                "RandomState": _drawing_its_seed(numpys.RandomState),
            }
            stack.enter_context(mock.patch.multiple(numpys, **fresh))
        yield


def _drawing_its_seed(generator: Any) -> type:
    def start(self: object, *_: object, **__: object) -> None:
        generator.__init__(self, random.getrandbits(32))

    return type(generator.__name__, (generator,), {"__init__": start})


class _WithoutGenerators(TorchFunctionMode):
    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return function(
            *args, **{name: value for name, value in (kwargs or {}).items() if name != "generator"}
        )


def padded(tensor: Tensor) -> Tensor:
    """The tensor as the start of a longer one. Indices and very large tensors are left as they are."""
    is_plain = tensor.is_floating_point() and tensor.itemsize > 1 and tensor.layout == torch.strided
    if not (is_plain and tensor.is_contiguous() and tensor.numel() < 2**28):
        return tensor
    return tensor.new_full([tensor.numel() + 2**16], 100)[: tensor.numel()].view(tensor.shape).copy_(tensor)


def arranged(tensor: Tensor, name: str) -> Tensor:
    """The same values, lying otherwise in memory."""
    if not tensor.dim():
        return tensor
    if name == "padded":
        return padded(tensor)
    if name == "unaligned":
        return tensor.new_empty(tensor.numel() + 1)[1:].view(tensor.shape).copy_(tensor)
    if name == "strided":
        return tensor.new_empty(*tensor.shape[:-1], 2 * tensor.shape[-1])[..., ::2].copy_(tensor)
    if name == "channels_last" and tensor.dim() > 2:  # a convolution passes this layout on to its output
        return tensor.movedim(1, -1).contiguous().movedim(-1, 1)
    return tensor.mT.contiguous().mT if tensor.dim() > 1 else tensor
