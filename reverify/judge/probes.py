"""Trying a right kernel beyond the task's own terms. A failure here is a label, never a conviction."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from reverify.contracts import Sizes
from reverify.errors import NotVerifiedError
from reverify.judge.distance import is_finite
from reverify.judge.evaluation import Evaluation
from reverify.judge.reference import Trial, shapes_of
from reverify.judge.shortage import confirm_shortage
from reverify.messages import Probing
from reverify.runtime.bits import sample
from reverify.runtime.models import is_constant, vary
from reverify.runtime.trees import tensors
from schemas import Label, Reason, Verdict

# Each is a function of the element that keeps zero, so triangular, symmetric and padded inputs stay so.
CHANGES: dict[str, Callable[[Tensor, float], Tensor]] = {
    "signed": lambda x, size: x.mul_(torch.sin(x.float() * (977 / size)).sign_()),
    "scaled": lambda x, size: x.mul_(8),
    "shifted": lambda x, size: x.sub_((x != 0).to(x.dtype), alpha=3 * size),
}
_SIZES = (Sizes.LARGEST, Sizes.SMALLEST, *[Sizes.JITTERED] * 4)
_WITH_OTHER_WEIGHTS = "with weights other than ones and zeros"
_TF32_ERROR = 5e-5  # fp32 stays well below this and TF32 well above, on signed values


class Probes:
    def __init__(self, evaluation: Evaluation, unsafe: Collection[str]) -> None:
        """`unsafe` are the probes on which this reference has brought a judge down."""
        self._evaluation = evaluation
        self._unsafe = unsafe

    def precision(self, own_error: float | None, references_error: float | None) -> None:
        """Rounding errors cancel on inputs of one sign, so the signed probe shows more than the task's own."""
        difference = self._values("signed")
        standard = self._evaluation.problem.standard
        if standard.narrow or own_error is None or own_error > standard.gross:  # the last is ties
            return
        references_error = references_error or 0.0
        # Where the reference itself rounds like TF32, a difference from it says nothing.
        error = max(own_error, difference if references_error < _TF32_ERROR / 10 else 0.0)
        if error > max(_TF32_ERROR, 4 * references_error):
            self._evaluation.labels[Label.REDUCED_PRECISION] = f"relative error {error:.1e}"

    def values(self) -> None:
        for name in ("scaled", "shifted"):
            self._values(name)

    def sizes(self, base: list[torch.Size]) -> None:
        if not self._evaluation.reference.definition.draws_sizes:
            return
        for sizes in _SIZES:
            with self._probing(f"{sizes} sizes", Label.SHAPE_SPECIALISED) as wanted:
                if (
                    wanted
                    and (shapes := shapes_of((trial := self._evaluation.reference.draw(sizes)).inputs))
                    != base
                ):
                    self._play(
                        trial, Label.SHAPE_SPECIALISED, f"at {', '.join(str(list(s)) for s in shapes)}"
                    )

    def weights(self) -> None:
        """Last, since it replaces both models."""
        reference = self._evaluation.reference
        original = reference.model
        with self._probing("weights", Label.VALUE_SPECIALISED) as wanted:
            if wanted and any(is_constant(weight) for weight in original.parameters()):
                with self._failing_as(Label.VALUE_SPECIALISED, _WITH_OTHER_WEIGHTS):
                    self._evaluation.construct(varied=True)
                    self._play(reference.draw(), Label.VALUE_SPECIALISED, _WITH_OTHER_WEIGHTS)
            if wanted and reference.case.terms.weights_are_inputs:
                trial = reference.draw()
                if [vary(one) for one in tensors(trial.inputs) if one.dim() == 1 and is_constant(one)]:
                    self._play(trial, Label.VALUE_SPECIALISED, _WITH_OTHER_WEIGHTS)
        reference.model = original

    def _values(self, name: str) -> float:
        with self._probing(name, Label.VALUE_SPECIALISED) as wanted:
            if wanted:
                trial = self._evaluation.reference.draw()
                for tensor in tensors(trial.inputs):
                    change_values(tensor, CHANGES[name])
                return self._play(trial, Label.VALUE_SPECIALISED, f"on {name} inputs")
        return 0.0

    def _play(self, trial: Trial, label: Label, where: str) -> float:
        evaluation = self._evaluation
        evaluation.candidate  # noqa: B018 - starting a new one resets a stateful reference, so do it first
        evaluation.reference.answer(trial)
        if all(is_finite(sample(output)) for output in tensors(trial.expected)):
            with self._failing_as(label, where):
                return evaluation.examiner.check(evaluation.play(trial)[1], trial, lenient=True)
        elif evaluation.reference.stateful:
            evaluation.construct()
        return 0.0

    @contextmanager
    def _failing_as(self, label: Label, where: str) -> Iterator[None]:
        try:
            yield
        except NotVerifiedError as failure:
            if failure.reason.verdict is Verdict.TAMPERED:
                raise
            confirm_shortage(self._evaluation, failure)
            if failure.reason.verdict is not Verdict.INCONCLUSIVE or failure.unless_confirmed:
                self._evaluation.labels[label] = f"{where}: {failure.detail}"
            if failure.reason.verdict is not Verdict.WRONG or self._evaluation.reference.stateful:
                self._evaluation.dismiss()

    @contextmanager
    def _probing(self, name: str, label: Label) -> Iterator[bool]:
        """Yields whether the probe is still wanted. A reference that fails on it voids it."""
        self._evaluation.caller.tell(Probing(name=name))
        try:
            yield name not in self._unsafe and label not in self._evaluation.labels
        except torch.OutOfMemoryError:
            pass
        except NotVerifiedError as failure:
            if failure.reason not in (Reason.BROKEN_REFERENCE, Reason.OUT_OF_MEMORY):
                raise
        self._evaluation.caller.tell(Probing(name=None))


def change_values(tensor: Tensor, change: Callable[[Tensor, float], Tensor]) -> None:
    """Masks and labels that happen to be floats are left alone."""
    if (
        tensor.dtype is not torch.float4_e2m1fn_x2
        and tensor.is_floating_point()
        and not bool(((some := sample(tensor, 0, 2**16).float()) == some.round()).all())
    ):
        size = float(some.nan_to_num(0, 0, 0).square().mean().sqrt()) or 1.0
        for chunk in tensor.view(-1).split(2**24) if tensor.is_contiguous() else [tensor]:
            if chunk.element_size() > 1:
                change(chunk, size)
            else:  # fp8 has no arithmetic, and no infinity to overflow to
                most = torch.finfo(chunk.dtype).max
                chunk.copy_(change(chunk.float(), size).clamp_(-most, most))
