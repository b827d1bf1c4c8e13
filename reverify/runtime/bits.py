"""Cheap looks at tensors that may be gigabytes. Scripts carry this file's text, so it needs only torch."""

import torch
from torch import Tensor

_CHUNK = 2**26


def sample(tensor: Tensor, salt: int = 0, size: int = 2**22) -> Tensor:
    """A sample of at most about twice `size` elements. Equal salts pick equal places, and every place can be picked."""
    if tensor.numel() <= 2 * size:
        return tensor
    step = tensor.numel() // size | 1
    return tensor.reshape(-1)[salt % step :: step].contiguous()


def checksum(tensor: Tensor) -> int:
    """A number that almost surely changes when the values or their order do."""
    chunks = _words(tensor).split(_CHUNK)
    return int(sum(c.sum() + 3 * c[::2].sum() + 7 * c[: len(c) // 3].sum() for c in chunks))


def same_bits(one: Tensor, other: Tensor) -> bool:
    return one.nbytes == other.nbytes and torch.equal(_words(one), _words(other).to(one.device))


def _words(tensor: Tensor) -> Tensor:
    flat = tensor.resolve_conj().resolve_neg().reshape(-1)
    if flat.stride() != (1,) or flat.storage_offset() * flat.element_size() % 4:
        flat = flat.clone(memory_format=torch.contiguous_format)
    return flat.view(torch.uint8).view(torch.uint8 if flat.nbytes % 4 else torch.int32)
