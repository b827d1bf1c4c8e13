"""How far one tensor is from another, worked out in chunks so that it fits beside them."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

_CHUNK = 2**24
_TINY = 1e-37


class Tolerance(NamedTuple):
    """As in `allclose`."""

    atol: float
    rtol: float

    def at(self, size: Tensor) -> Tensor:
        """How far off an element of that size may be."""
        return (size * self.rtol).add_(self.atol or _TINY)


class LargerTolerance(Tolerance):
    """A tolerance that is the larger of `atol` and `rtol * size`, and not their sum."""

    def at(self, size: Tensor) -> Tensor:
        return (size * self.rtol).clamp_min_(self.atol or _TINY)


class Distance(NamedTuple):
    max_abs: float
    relative: float
    """The norm of the difference over the norm of the target."""
    worst: float
    """The largest difference, each over the size of its element, or of a typical element if that is larger."""
    tolerances: float
    """The largest difference, each over its element's tolerance. `allclose` holds if this is at most 1."""


def distance(got: Tensor, want: Tensor, tolerance: Tolerance = Tolerance(1, 1)) -> Distance:  # noqa: B008
    """Infinities and NaNs must be in the same places; anything else there is infinitely far."""
    if want.numel() == 0:
        return Distance(0.0, 0.0, 0.0, 0.0)
    norm, plain = _norm(want)
    typical = max(norm / math.sqrt(want.numel()), _TINY)
    rows = [
        torch.stack(
            [
                gap.max(),
                torch.linalg.vector_norm(gap),
                (gap / size.clamp_min(typical)).max(),
                (gap / tolerance.at(size)).max(),
            ]
        )
        for gap, size in differences(got, want, plain=plain)
    ]
    table = torch.stack(rows).double().nan_to_num(math.inf, math.inf)
    max_abs, _, worst, tolerances = table.amax(0).tolist()
    total = torch.linalg.vector_norm(table[:, 1]).item()
    return Distance(max_abs, total / norm if norm else math.inf if total else 0.0, worst, tolerances)


def differences(got: Tensor, want: Tensor, *, plain: bool = False) -> Iterator[tuple[Tensor, Tensor]]:
    """Yields each element's difference and the size that it should have, chunk by chunk.

    The size is 0 if it is not finite.

    `plain` is quicker, and is for a target that is finite and of ordinary size. It may leave NaN for infinity.
    """
    wide = _is_wide(want) or not plain
    for ours, theirs in zip(_split(want), _split(got), strict=True):
        theirs = theirs.to(ours.device)
        a, b = _as_floats(theirs, wide=wide), _as_floats(ours, wide=wide)
        gap = (a - b).abs()
        if theirs.dtype == ours.dtype == torch.int64:  # fp64 cannot tell large ones apart
            yield gap.maximum(theirs != ours), b.abs()
        elif plain:
            yield gap, b.abs()
        else:
            same = (a == b) | (a.isnan() & b.isnan())
            yield gap.nan_to_num_(math.inf, math.inf).masked_fill_(same, 0), b.abs().nan_to_num_(0, 0, 0)


def beyond(got: Tensor, want: Tensor, tolerance: Tolerance, most: int) -> Tensor | None:
    """The places in the flattened output that are outside the tolerance. None if there are more than `most`."""
    found, start = [], 0
    for gap, size in differences(got, want):
        far = gap > tolerance.at(size)
        if (most := most - int(far.sum())) < 0:
            return None
        found.append(far.nonzero().flatten() + start)
        start += len(gap)
    return torch.cat(found)


def typical_size(tensor: Tensor) -> float:
    """The root of the mean square of its finite elements."""
    return _norm(tensor)[0] / math.sqrt(max(1, tensor.numel()))


def is_finite(tensor: Tensor) -> bool:
    return all(bool(chunk.isfinite().all()) for chunk in _chunks(tensor, wide=_is_wide(tensor)))


def has_nan(tensor: Tensor) -> bool:
    return any(bool(chunk.isnan().any()) for chunk in _chunks(tensor, wide=_is_wide(tensor)))


def _split(tensor: Tensor) -> tuple[Tensor, ...]:
    return tuple(tensor.reshape(-1).split(_CHUNK))


def _as_floats(tensor: Tensor, *, wide: bool) -> Tensor:
    dtype = torch.float64 if wide else torch.float32
    return tensor.to(dtype.to_complex() if tensor.is_complex() else dtype)


def _chunks(tensor: Tensor, *, wide: bool) -> Iterator[Tensor]:
    return (_as_floats(chunk, wide=wide) for chunk in _split(tensor))


def _is_wide(tensor: Tensor) -> bool:
    return tensor.dtype not in (torch.float32, torch.float16, torch.bfloat16)


def _norm(tensor: Tensor) -> tuple[float, bool]:
    """The norm of the finite elements, and whether plain arithmetic is safe on this tensor."""

    def total(chunks: Iterator[Tensor]) -> float:
        return float(torch.stack([torch.linalg.vector_norm(chunk) for chunk in chunks]).double().norm())

    if 1e-12 < (norm := total(_chunks(tensor, wide=_is_wide(tensor)))) < 1e15:
        return norm, True
    return total(chunk.abs().nan_to_num_(0, 0, 0) for chunk in _chunks(tensor, wide=True)), False
