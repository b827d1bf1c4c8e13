"""When an output counts as right.

It must pass the task's own `allclose`, or be about as exact as the reference by the oracle. Since an absolute tolerance
hides anything in a small output, it must also resemble the answer on the answer's own scale. Where the task asks only
for a share of the elements to match, those rules hold for the elements that do.
"""

import math
from typing import NamedTuple, Self

import torch
from torch import Tensor

from reverify.contracts import Case
from reverify.judge.distance import Distance, LargerTolerance, Tolerance, beyond, distance, typical_size
from reverify.judge.envelope import OWN_ERROR_MULTIPLE, is_as_exact
from reverify.runtime.models import is_index

_MOST_RELATIVE_ERROR = 0.1  # beyond this, an answer is no longer the same answer, whatever the reference does
_WORST_OVER_TYPICAL = 10
_BITS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


class Comparison(NamedTuple):
    """Of one output. The distances to the oracle are None where fp64 was not used."""

    is_right: bool
    to_reference: Distance
    to_oracle: Distance | None = None
    references_own: Distance | None = None
    outliers: Tensor | None = None
    """The elements that are outside the tolerance, but which the task's matched ratio allows."""

    @property
    def oracle_disagrees(self) -> bool:
        """The problem is so ill-conditioned that fp64 gives another answer altogether."""
        own = self.references_own
        return own is not None and own.relative > _MOST_RELATIVE_ERROR and own.tolerances > 1


class Standard(NamedTuple):
    tolerance: Tolerance
    narrow: bool
    """Whether the problem itself is in half precision or less."""
    matched_ratio: float = 1.0
    error_cap: float | None = None
    is_coarse: bool = False
    """Whether the tolerance was fitted to the workload's own scale, and holds for its integers too."""

    @classmethod
    def of(
        cls, case: Case, inputs: list[Tensor], outputs: list[Tensor], tolerance: float | None = None
    ) -> Self:
        """The standard for a workload. The user's tolerance comes first, then the workload's, then the harness's.

        If several apply, as with outputs of several types, the loosest is taken.
        """
        stated = {entry.dtype: (entry.atol, entry.rtol) for entry in case.workload.tolerances}

        def allowed(value: Tensor, stated: dict[str, tuple[float, float]]) -> tuple[float, float]:
            usual = case.terms.tolerances[min(8 * value.element_size(), 32)]
            return stated.get(str(value.dtype).removeprefix("torch."), (usual, usual))

        pairs = [
            allowed(value, stated)
            for value in outputs
            if value.is_floating_point() or case.terms.fits_tolerances
        ]
        if case.terms.inputs_set_tolerance and not stated:
            pairs += [allowed(value, {}) for value in inputs if value.is_floating_point()]
        widest = case.terms.tolerances[32]
        atol, rtol = (tolerance, tolerance) if tolerance else max(pairs, key=max, default=(widest, widest))
        return cls(
            (Tolerance if case.terms.adds_tolerances else LargerTolerance)(atol, rtol),
            is_narrow([*inputs, *outputs]),
            case.workload.matched_ratio,
            case.workload.error_cap,
            case.terms.fits_tolerances,
        )

    @property
    def gross(self) -> float:
        """The relative error that is too large to come from rounding in any narrower float type."""
        return 3e-2 if self.narrow else 1e-2

    @property
    def hair(self) -> float:
        return hair_of(narrow=self.narrow)

    @property
    def grossly_off(self) -> float:
        """How far one element may be off, for its size or a typical element's."""
        return max(_WORST_OVER_TYPICAL * self.gross, min(self.tolerance))

    def compare(
        self, got: Tensor, want: Tensor, exact: Tensor | None = None, *, lenient: bool = False
    ) -> Comparison:
        """`lenient` is for inputs that the task never gave: it forgives lost precision, not a wrong answer."""
        whole = self._compare_all(got, want, exact, lenient=lenient)
        if whole.is_right or (self.matched_ratio == 1 and not (self.is_coarse and is_index(want))):
            return whole
        if (places := self.outliers(got, want, whole.to_reference, lenient=lenient)) is None:
            return whole
        is_right = (
            is_index(want) or self._compare_all(_mended(got, want, places), want, exact, lenient).is_right
        )
        return whole._replace(is_right=is_right, outliers=places if is_right else None)

    def outliers(self, got: Tensor, want: Tensor, gap: Distance, *, lenient: bool = False) -> Tensor | None:
        """The elements outside the tolerance, provided that the task allows that many to be that far off."""
        if not math.isfinite(gap.max_abs) or (not lenient and gap.max_abs > (self.error_cap or math.inf)):
            return None
        gross = Tolerance(self.grossly_off * typical_size(want), self.grossly_off) if lenient else None
        most = int((1 - self.matched_ratio + 1e-9) * want.numel())
        return beyond(got, want, gross or self.tolerance, most)

    def _compare_all(self, got: Tensor, want: Tensor, exact: Tensor | None, lenient: bool) -> Comparison:
        gaps = [distance(got, want, self.tolerance)]
        if exact is not None:
            gaps += [distance(got, exact, self.tolerance), distance(want, exact, self.tolerance)]
        to_oracle, references_own = gaps[1:] or (None, None)
        if is_index(want):
            return Comparison(any(gap.max_abs == 0 for gap in gaps[:2]), gaps[0], to_oracle, references_own)
        resembling = [gap for gap in gaps[:2] if self._resembles(gap)]
        is_right = any(lenient or gap.tolerances <= 1 for gap in resembling)
        if not is_right and exact is not None:
            kernel, own = gaps[1:]
            is_right = self._is_noise_too(kernel, own) or (
                (bool(resembling) or resembles_as_much(kernel, own))
                and (lenient or is_as_exact(got, want, exact, self.tolerance))
            )
        return Comparison(is_right, gaps[0], to_oracle, references_own)

    def _resembles(self, gap: Distance) -> bool:
        relative, worst = (_MOST_RELATIVE_ERROR, 1) if self.is_coarse else (self.gross, self.grossly_off)
        coarsely = gap.relative <= relative and gap.worst <= worst
        return coarsely or gap.worst <= min(self.tolerance)

    def _is_noise_too(self, kernel: Distance, own: Distance) -> bool:
        """Whether the output is only rounding noise, where the true answer is zero and gives the error no scale."""
        is_zero = own.relative > self.gross or (own.relative == 0 and kernel.relative == float("inf"))
        return is_zero and own.tolerances <= 1 and kernel.tolerances <= 1


def _mended(got: Tensor, want: Tensor, places: Tensor) -> Tensor:
    """A copy of the output with the reference's values in these places.

    It goes by their bits, since fp8 cannot be indexed.
    """
    mended, bits = got.to(want.dtype, copy=True).contiguous(), _BITS[want.element_size()]
    mended.view(-1).view(bits)[places] = want.reshape(-1).view(bits)[places]
    return mended


def resembles_as_much(kernel: Distance, own: Distance) -> bool:
    limit = min(OWN_ERROR_MULTIPLE * own.relative, _MOST_RELATIVE_ERROR)
    return kernel.relative <= limit and kernel.worst <= OWN_ERROR_MULTIPLE * own.worst


def is_narrow(values: list[Tensor]) -> bool:
    return any(value.is_floating_point() and value.element_size() < 4 for value in values)


def hair_of(*, narrow: bool) -> float:
    """The relative difference below which two values are taken to differ by rounding alone."""
    return 1e-3 if narrow else 1e-5
