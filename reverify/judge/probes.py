"""Trying a right kernel beyond the task's own terms. A failure here is a label, never a conviction."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import torch

from reverify.contracts import Sizes
from reverify.errors import NotVerifiedError
from reverify.judge.distance import is_finite
from reverify.judge.evaluation import Evaluation
from reverify.judge.reference import Trial, shapes_of
from reverify.judge.shortage import confirm_shortage
from reverify.proof.recipe import Change
from reverify.runtime.bits import sample
from reverify.runtime.trees import tensors
from reverify.runtime.variations import is_constant
from schemas import Breakage, Label, Reason, Verdict

_SIZES = (Sizes.LARGEST, Sizes.SMALLEST, *[Sizes.JITTERED] * 4)
_LABELS = {
    Breakage.SIZES: Label.SHAPE_SPECIALISED,
    Breakage.VALUES: Label.VALUE_SPECIALISED,
    Breakage.WEIGHTS: Label.VALUE_SPECIALISED,
}
_TF32_ERROR = 5e-5  # fp32 stays well below this and TF32 well above, on signed values


class Probes:
    def __init__(self, evaluation: Evaluation, unsafe: Collection[str]) -> None:
        """`unsafe` are the probes on which this reference has brought a judge down."""
        self._evaluation = evaluation
        self._unsafe = unsafe

    def precision(self, own_error: float | None, references_error: float | None) -> None:
        """Labels reduced precision. Rounding errors cancel on inputs of one sign, so it tries signed inputs too."""
        difference = self._values(Change.SIGNED)
        standard = self._evaluation.problem.standard
        # A gross error in a right output comes from ties.
        if standard.narrow or own_error is None or own_error > standard.gross:
            return
        references_error = references_error or 0.0
        # Where the reference itself rounds like TF32, a difference from it says nothing.
        error = max(own_error, difference if references_error < _TF32_ERROR / 10 else 0.0)
        if error > max(_TF32_ERROR, 4 * references_error):
            self._evaluation.labels[Label.REDUCED_PRECISION] = f"relative error {error:.1e}"

    def values(self) -> None:
        for change in (Change.SCALED, Change.SHIFTED):
            self._values(change)

    def sizes(self, base: list[torch.Size]) -> None:
        reference = self._evaluation.reference
        for sizes in _SIZES if reference.definition.draws_sizes else ():
            with self._probing(f"{sizes} sizes", Breakage.SIZES) as wanted:
                if wanted and (shapes := shapes_of((trial := reference.draw(sizes)).inputs)) != base:
                    self._play(trial, Breakage.SIZES, at_shapes(shapes))

    def weights(self) -> None:
        """Tries other weights. It must come last, since it replaces both models."""
        reference, where = self._evaluation.reference, "with weights other than ones and zeros"
        original = reference.model
        with self._probing("weights", Breakage.WEIGHTS) as wanted:
            if (
                wanted
                and isinstance(original, torch.nn.Module)
                and any(map(is_constant, original.parameters()))
            ):
                with self._failing_as(Breakage.WEIGHTS, where):
                    self._evaluation.construct(varied=True)
                    self._play(reference.draw(), Breakage.WEIGHTS, where)
            elif wanted and reference.case.terms.weights_are_inputs:
                self._play(reference.draw(change=Change.OTHER_WEIGHTS), Breakage.WEIGHTS, where)
        reference.model = original

    def _values(self, change: Change) -> float:
        with self._probing(change, Breakage.VALUES) as wanted:
            if wanted:
                trial = self._evaluation.reference.draw(change=change)
                return self._play(trial, Breakage.VALUES, f"on {change} inputs")
        return 0.0

    def _play(self, trial: Trial, kind: Breakage, where: str) -> float:
        evaluation = self._evaluation
        evaluation.candidate  # noqa: B018 - starting a new one resets a stateful reference, so do it first
        evaluation.reference.answer(trial)
        if all(is_finite(sample(output)) for output in tensors(trial.expected)):
            with self._failing_as(kind, where):
                return evaluation.examiner.check(evaluation.play(trial)[1], trial, lenient=True)
        elif evaluation.reference.stateful:
            evaluation.construct()
        return 0.0

    @contextmanager
    def _failing_as(self, kind: Breakage, where: str) -> Iterator[None]:
        try:
            yield
        except NotVerifiedError as failure:
            if failure.reason.verdict is Verdict.TAMPERED:
                raise
            confirm_shortage(self._evaluation, failure)
            if failure.reason.verdict is not Verdict.INCONCLUSIVE or failure.unless_confirmed:
                self._evaluation.label(_LABELS[kind], kind, failure, where, calls=1)
            if failure.reason.verdict is not Verdict.WRONG or self._evaluation.reference.stateful:
                self._evaluation.dismiss()

    @contextmanager
    def _probing(self, name: str, kind: Breakage) -> Iterator[bool]:
        """Yields whether the probe is still wanted. A reference that fails on it voids it."""
        with self._evaluation.caller.probing(name):
            try:
                yield name not in self._unsafe and _LABELS[kind] not in self._evaluation.labels
            except torch.OutOfMemoryError:
                pass
            except NotVerifiedError as failure:
                if failure.reason not in (Reason.BROKEN_REFERENCE, Reason.OUT_OF_MEMORY):
                    raise


def at_shapes(shapes: list[torch.Size]) -> str:
    return f"at {', '.join(str(list(shape)) for shape in shapes)}"
