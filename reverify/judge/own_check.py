"""Checking outputs with a task's own code, which may hold them to a residual and not to the reference's elements."""

from typing import Any

from torch import Tensor

from reverify.errors import NotVerifiedError
from reverify.judge.acceptance import Standard
from reverify.judge.distance import Tolerance, distance, has_nan
from reverify.judge.examiner import Examiner, accuracy_of
from reverify.judge.mismatch import CAUSES_OF_NAN
from reverify.judge.reference import Trial
from reverify.runtime.bits import sample
from reverify.runtime.trees import tensors
from schemas import Reason
from schemas.verification import Accuracy

_NEXT_TO_NONE = Tolerance(0.0, 1e-7)


class TaskExaminer(Examiner):
    """The outputs must have the reference's shapes. Their types and values are for the task to judge."""

    @property
    def room_multiple(self) -> int:
        return 2

    def examine(self, outputs: Any, trial: Trial, *, lenient: bool = False) -> Accuracy:
        got = [pair.got for pair in self.pairs(outputs, trial)]
        comparisons = self._compare(got, trial, lenient=lenient)
        objection = self._reference.objection(trial, outputs)
        accuracy = accuracy_of(comparisons, trial, harness_pass=objection is None)
        if objection is None or self._is_as_exact(got, trial):
            return accuracy
        if lenient and all(one.is_right or one.oracle_disagrees for one in comparisons):
            return accuracy
        if own := self._reference.objection(trial, trial.expected):
            detail = f"The task's check rejects its own reference: {own:.500}"
            raise NotVerifiedError(Reason.BROKEN_REFERENCE, detail)
        detail = f"The task's check rejects it: {objection:.500}"
        if any(map(has_nan, got)) and not any(map(has_nan, tensors(trial.expected))):
            detail = f"{detail.rstrip('. ')}. {CAUSES_OF_NAN}"
        raise NotVerifiedError(Reason.WRONG_VALUES, detail, accuracy)

    def check(self, outputs: Any, trial: Trial, *, lenient: bool = False, whole: bool = False) -> float:
        if self._reference.objection(trial, outputs):
            self.examine(outputs, trial, lenient=lenient)
            return 0.0
        gaps = (distance(sample(pair.got), sample(pair.want)).relative for pair in self.pairs(outputs, trial))
        return max((gap for gap in gaps if gap < self.standard.gross), default=0.0)

    def _has_its_type(self, got: Tensor, want: Tensor) -> bool:
        return got.element_size() <= self.room_multiple * want.element_size()

    def _is_as_exact(self, got: list[Tensor], trial: Trial) -> bool:
        """Whether the kernel is as exact as the reference.

        A task's check can reject one that is closer to the truth.
        """
        strict = Standard(_NEXT_TO_NONE, self.standard.narrow)
        return trial.exact is not None and all(
            ours.dtype == want.dtype and strict.compare(ours, want, exact).is_right
            for ours, want, exact in zip(got, tensors(trial.expected), tensors(trial.exact), strict=True)
        )
