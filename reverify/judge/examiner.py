"""Checking a kernel's outputs for one trial. The oracle is consulted only when the reference leaves doubt."""

import math
import secrets
from collections.abc import Iterable
from typing import Any

from torch import Tensor

from reverify.errors import NotVerifiedError
from reverify.judge import mismatch
from reverify.judge.acceptance import Comparison, Standard
from reverify.judge.distance import Distance, has_nan, is_finite
from reverify.judge.jumps import only_jumps_differ, rounding_explains
from reverify.judge.outliers import StuckPlaces
from reverify.judge.reference import Reference, Trial
from reverify.judge.structure import Pair, paired
from reverify.judge.ties import other_answers
from reverify.runtime.bits import sample
from reverify.runtime.effects import without_effects
from reverify.runtime.models import is_index
from reverify.runtime.trees import tensors
from schemas import Reason
from schemas.verification import Accuracy

WHOLE_CHECKS = 5  # as many as KernelBench makes, so that a rare fault which it would see is seen here too
_USUAL_MARGIN, _MOST_USUAL_ERROR = 2, 0.05
_MOST_WIDENING = 2  # as from half precision to fp32


class Examiner:
    def __init__(self, reference: Reference, standard: Standard) -> None:
        self._reference = reference
        self.standard = standard
        self.float_indices = False
        self._usual: list[Distance] = []
        """How far the first outputs that were right lay from the reference's."""
        self._checks = 0
        self.stuck = StuckPlaces(standard.grossly_off)

    @property
    def room_multiple(self) -> int:
        """How much more room a kernel's outputs may take than the reference's."""
        if self.float_indices:
            return 4
        return _MOST_WIDENING if self._reference.case.terms.casts_outputs else 1

    def check_form(self, outline: Any, trial: Trial) -> None:
        """Checks everything but the tensors' values."""
        for name, got, want, _ in paired(outline, trial.expected, has_effects=bool(self._reference.effects)):
            if not isinstance(want, Tensor):
                self._check_scalar(name, got, want)
            elif got.shape != want.shape:
                detail = f"{name} has the shape {list(got.shape)}, not {list(want.shape)}."
                raise NotVerifiedError(Reason.WRONG_SHAPE, detail)
            elif not self._has_its_type(got, want):
                raise NotVerifiedError(
                    Reason.WRONG_DTYPE, f"{name} has the type {got.dtype}, not {want.dtype}."
                )

    def pairs(self, outputs: Any, trial: Trial) -> list[Pair]:
        """The kernel's output tensors, each beside the reference's."""
        leaves = paired(outputs, trial.expected, has_effects=bool(self._reference.effects))
        return [pair for pair in leaves if isinstance(pair.want, Tensor)]

    def examine(self, outputs: Any, trial: Trial, *, lenient: bool = False) -> Accuracy:
        """Checks every element against the oracle."""
        pairs = self.pairs(outputs, trial)
        got = [pair.got for pair in pairs]
        comparisons = self._compare(got, trial, lenient=lenient)
        harness_pass = self._harness_passes(pairs, comparisons, trial)
        accuracy = accuracy_of(comparisons, trial, harness_pass)
        if all(comparison.is_right for comparison in comparisons):
            if not self._usual and not lenient:
                self._usual = [comparison.to_reference for comparison in comparisons]
            if not lenient:
                self.stuck.note(pairs, comparisons)
            return accuracy
        try:
            for other in other_answers(self._reference, trial, got, self.standard.tolerance):
                if _total(theirs := self._compare(got, other, lenient=lenient)) <= _total(comparisons):
                    trial, comparisons = other, theirs
                if all(comparison.is_right for comparison in comparisons):
                    break
        except NotVerifiedError as failure:
            if failure.reason is Reason.WRONG_VALUES:
                failure.accuracy = accuracy
                raise
        if self._reference.case.terms.indices_by_value:
            harness_pass = self._harness_passes(pairs, comparisons, trial)
        accuracy = accuracy_of(comparisons, trial, harness_pass)
        for index, (pair, comparison) in enumerate(zip(pairs, comparisons, strict=True)):
            if not (
                comparison.is_right
                or (lenient and comparison.oracle_disagrees)
                or (lenient and rounding_explains(self._reference, trial, self.standard, index, comparison))
                or only_jumps_differ(self._reference, trial, self.standard, index, pair.got)
            ):
                target = tensors(trial.expected if trial.exact is None else trial.exact)[index]
                detail = mismatch.describe(pair.name, pair.got, target, comparison, self.standard.tolerance)
                raise NotVerifiedError(Reason.WRONG_VALUES, detail, accuracy)
        return accuracy

    def check(self, outputs: Any, trial: Trial, *, lenient: bool = False, whole: bool = False) -> float:
        """Checks the outputs as `examine` does, but quickly if they are as close as usual.

        Returns their relative difference from the reference's. After the first few checks, only a sample of a
        large output is compared, unless `whole` is set. The sample is chosen after the kernel has answered.
        """
        salt, differences, comparisons = secrets.randbits(32), [0.0], []
        self._checks += not lenient
        is_whole = not lenient and self._checks < WHOLE_CHECKS
        for index, (_, got, want, _) in enumerate(pairs := self.pairs(outputs, trial)):
            seen = (got, want) if is_whole or whole else (sample(got, salt), sample(want, salt))
            comparisons.append(now := self.standard.compare(*seen, lenient=lenient))
            differences.append(now.to_reference.relative if want.is_floating_point() else 0.0)
            if not now.is_right and (is_index(want) or not self._is_as_usual(index, now.to_reference)):
                self.examine(outputs, trial, lenient=lenient)
                return 0.0
        if is_whole:
            self.stuck.note(pairs, comparisons)
        return max(differences)

    def _has_its_type(self, got: Tensor, want: Tensor) -> bool:
        if self._reference.case.terms.casts_outputs and got.is_floating_point() and want.is_floating_point():
            return got.itemsize <= _MOST_WIDENING * want.itemsize
        return got.dtype == want.dtype or (self.float_indices and is_index(want))

    def _is_as_usual(self, index: int, now: Distance) -> bool:
        if not self._usual:
            return False
        usual = self._usual[index]
        return (
            usual.relative < _MOST_USUAL_ERROR
            and now.relative <= _USUAL_MARGIN * usual.relative
            and now.worst <= _USUAL_MARGIN * usual.worst
            and now.tolerances <= (_USUAL_MARGIN * usual.tolerances if usual.tolerances > 1 else 1)
        )

    def _compare(self, got: list[Tensor], trial: Trial, *, lenient: bool) -> list[Comparison]:
        exact = self._reference.exact(trial)
        truths = [None] * len(got) if exact is None else tensors(exact)
        return [
            self.standard.compare(*three, lenient=lenient)
            for three in zip(got, tensors(trial.expected), truths, strict=True)
        ]

    def _harness_passes(self, pairs: list[Pair], comparisons: list[Comparison], trial: Trial) -> bool:
        """Whether the harness would pass the outputs, by `allclose` and the matched ratio alone.

        NaN never passes there.
        """
        terms, workload = self._reference.case.terms, self._reference.case.workload

        def is_close(pair: Pair, comparison: Comparison) -> bool:
            gap = comparison.to_reference
            if terms.exact_integers and is_index(pair.want):
                return gap.max_abs == 0
            is_strict = terms.finite_only and not workload.allows_negative_inf
            if has_nan(pair.want) or (is_strict and not is_finite(pair.want)):
                return False
            return gap.tolerances <= 1 or (
                workload.matched_ratio < 1 and self.standard.outliers(pair.got, pair.want, gap) is not None
            )

        returned = without_effects(trial.expected, self._reference.effects)
        return (terms.compares_tuples or isinstance(returned, Tensor)) and all(
            pair.is_effect or is_close(pair, comparison)
            for pair, comparison in zip(pairs, comparisons, strict=True)
        )

    def _check_scalar(self, name: str, got: Any, want: Any) -> None:
        want = want.item() if hasattr(want, "item") else want
        atol, rtol = self.standard.tolerance
        close = isinstance(want, float) and isinstance(got, float) and math.isfinite(want)
        allowed = min(atol + rtol * abs(want), max(rtol, self.standard.gross) * abs(want)) if close else 0
        if not (abs(got - want) <= allowed if close else got == want):
            raise NotVerifiedError(Reason.WRONG_VALUES, f"{name} is {got!r:.80}, not {want!r:.80}.")


def _total(comparisons: list[Comparison]) -> tuple[int, float]:
    """How many outputs are wrong, and by how much. A smaller total is a nearer answer."""
    wrong = [comparison for comparison in comparisons if not comparison.is_right]
    return len(wrong), sum(comparison.to_reference.relative for comparison in wrong)


def accuracy_of(comparisons: list[Comparison], trial: Trial, harness_pass: bool) -> Accuracy:
    disagrees = any(comparison.oracle_disagrees for comparison in comparisons)
    why_not = trial.why_not_exact or ("fp64 gives another answer" if disagrees else None)
    kernel = [one.to_reference if why_not else one.to_oracle or one.to_reference for one in comparisons]
    references = [one.references_own for one in comparisons if one.references_own and not why_not]
    return Accuracy(
        max_abs_error=_largest(distance.max_abs for distance in kernel),
        rel_error=_largest(distance.relative for distance in kernel),
        ref_max_abs_error=_largest(distance.max_abs for distance in references),
        ref_rel_error=_largest(distance.relative for distance in references),
        oracle=f"reference: {why_not}" if why_not else "fp64",
        harness_pass=harness_pass,
    )


def _largest(errors: Iterable[float]) -> float | None:
    largest = max(errors, default=math.inf)
    return largest if math.isfinite(largest) else None
