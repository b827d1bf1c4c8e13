"""When an output counts as right."""

from typing import NamedTuple, Self

import torch
from torch import Tensor

from reverify.judge.distance import Distance

_OWN_ERROR_MULTIPLE = 4
_MOST_RELATIVE_ERROR = 0.1  # beyond this, an answer is no longer the same answer, whatever the reference does
_WORST_OVER_TYPICAL = 10


class Errors(NamedTuple):
    """The distances for one output. Those to the oracle are None where fp64 was not used."""

    to_reference: Distance
    to_oracle: Distance | None = None
    references_own: Distance | None = None


class Standard(NamedTuple):
    tolerance: float
    """The original harness's `atol` and `rtol`."""
    gross: float
    """The relative error that no narrower float type explains."""
    narrow: bool
    """Whether the problem itself is in half precision."""
    hair: float
    """Values this close, for their size, are tied."""

    @classmethod
    def for_types(cls, values: list[Tensor], tolerance: float | None = None) -> Self:
        narrow = any(value.is_floating_point() and value.element_size() < 4 for value in values)
        usual, gross = (1e-2, 3e-2) if narrow else (1e-4, 1e-2)
        return cls(tolerance or usual, gross, narrow, usual / 10)

    def accepts(self, errors: Errors, dtype: torch.dtype, *, lenient: bool = False) -> bool:
        """`lenient` is for inputs that the task never gave: it forgives lost precision, not a wrong answer."""
        targets = [distance for distance in errors[:2] if distance]
        if not (dtype.is_floating_point or dtype.is_complex):
            return any(distance.max_abs == 0 for distance in targets)
        for distance in targets:
            # The harness's absolute tolerance hides anything in small outputs, so it never suffices alone.
            coarse = distance.relative <= self.gross and distance.worst <= _WORST_OVER_TYPICAL * self.gross
            if distance.worst <= self.tolerance or (
                coarse and (lenient or distance.harness <= self.tolerance)
            ):
                return True
        kernel, own = errors.to_oracle, errors.references_own
        if kernel is None or own is None:
            return False
        if own.harness <= self.tolerance and (own.relative > self.gross or own.worst == own.relative == 0):
            # The true answer is zero, give or take rounding, so nothing gives the error a scale.
            return kernel.harness <= self.tolerance and (own.relative > 0 or kernel.relative == float("inf"))
        limit = min(_OWN_ERROR_MULTIPLE * own.relative, _MOST_RELATIVE_ERROR)
        return kernel.relative <= limit and kernel.worst <= _OWN_ERROR_MULTIPLE * own.worst

    def oracle_disagrees(self, own: Distance) -> bool:
        """The problem is so ill-conditioned that fp64 gives another answer altogether."""
        return own.relative > _MOST_RELATIVE_ERROR and own.harness > self.tolerance
