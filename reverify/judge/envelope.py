"""How exact the reference is itself, as the oracle shows it, and whether a kernel is about as exact.

An element is held against the reference's errors on elements of its own size, so large values excuse nothing in small
ones. That the reference's error at any one place is small can be luck, so the errors of neighbours in size count too.
"""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from reverify.judge.distance import Tolerance, differences
from reverify.runtime.bits import sample

OWN_ERROR_MULTIPLE = 4
_SAMPLE = 2**20
_LARGER_NEIGHBOURS, _SMALLER_NEIGHBOURS = 256, 16
_REACH = 2**16  # an element that is so many times larger is no neighbour


class Envelope:
    """For each size of element, the error that is about as small as the reference's."""

    def __init__(self, want: Tensor, exact: Tensor, tolerance: Tolerance) -> None:
        pairs = differences(sample(want, size=_SAMPLE), sample(exact, size=_SAMPLE))
        errors, sizes = map(torch.cat, zip(*pairs, strict=True))
        self._tolerance = tolerance
        self._sizes, order = sizes.sort()
        self._zeros = int((sizes == 0).sum())
        errors = errors.nan_to_num_(0, 0)[order]  # an overflow is no measure of rounding
        self._absolute = _running_max(errors)
        # A larger element's error counts only where its own size does not explain it, as after a cancellation.
        self._lent = _running_max(errors * (errors > tolerance.rtol * self._sizes))
        self._relative = _running_max((errors / tolerance.at(self._sizes)).flip(0)).flip(0)

    def at(self, size: Tensor) -> Tensor:
        atol, rtol = self._tolerance
        place = torch.searchsorted(self._sizes, size, right=True)
        in_reach = torch.searchsorted(self._sizes, size.clamp_min(atol / rtol if rtol else 0) * _REACH)
        lent = self._lent[(place.clamp_min(self._zeros) + _LARGER_NEIGHBOURS).minimum(in_reach)]
        relative = self._relative[(place - _SMALLER_NEIGHBOURS).clamp_min_(0)] * self._tolerance.at(size)
        return self._absolute[place].maximum(lent).maximum(relative) * OWN_ERROR_MULTIPLE


class _Chunk(NamedTuple):
    unexplained: Tensor
    kernels: Tensor
    """Each element's error, in tolerances."""
    references: Tensor


def is_as_exact(got: Tensor, want: Tensor, exact: Tensor, tolerance: Tolerance) -> bool:
    """Whether the kernel is about as exact as the reference, element by element and also on the whole.

    Both are needed, or one bad element of the reference's would excuse every error.
    """
    kernels = references = 0.0
    for chunk in _held_against(got, want, exact, tolerance):
        if chunk.unexplained.any():
            return False
        kernels += float(chunk.kernels.square().sum())
        references += float(chunk.references.square().sum())
    return kernels <= max(OWN_ERROR_MULTIPLE**2 * references, want.numel())


def unexplained(got: Tensor, want: Tensor, exact: Tensor, tolerance: Tolerance) -> Tensor:
    """Which elements of the flattened output are neither within the tolerance nor as exact as the reference's."""
    return torch.cat([chunk.unexplained for chunk in _held_against(got, want, exact, tolerance)])


def _held_against(got: Tensor, want: Tensor, exact: Tensor, tolerance: Tolerance) -> Iterator[_Chunk]:
    envelope = Envelope(want, exact, tolerance)
    for (apart, wanted), (error, size), (own, _) in zip(
        differences(got, want), differences(got, exact), differences(want, exact), strict=True
    ):
        allowed, own = tolerance.at(size), own.nan_to_num_(0, 0)
        error = torch.where(apart <= tolerance.at(wanted), error.minimum(own), error)
        far = error > allowed.maximum(OWN_ERROR_MULTIPLE * own)
        far[far.clone()] = error[far] > envelope.at(size[far])
        yield _Chunk(far, error / allowed, own / allowed)


def _running_max(values: Tensor) -> Tensor:
    """At each place, the largest of the values before it."""
    return torch.cat([values.new_zeros(1), values]).cummax(0).values
