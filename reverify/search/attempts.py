"""Trying a kernel on one input after another in a warm runner, and telling which failures are fair."""

from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

import torch

from reverify.contracts import Sizes
from reverify.errors import NotVerifiedError
from reverify.judge.distance import distance, is_finite, typical_size
from reverify.judge.evaluation import Evaluation
from reverify.judge.reference import Reference, Trial, release_memory, shapes_of
from reverify.judge.shortage import confirm_shortage
from reverify.proof.recipe import Arrangement, Change, Draw, Proof, effect_of
from reverify.resources import free_memory_bytes
from reverify.runtime.layout import arrives_unchanged
from reverify.runtime.trees import tensors
from reverify.search.sizing import Axes, Sizing
from schemas import Breakage, Effect, Verdict

_COPIES = 12  # of the inputs and outputs: in the judge, the arenas and the runner, and in fp64
_HOST_BYTES_PER_SECOND = 2**26  # drawing more on the host would outlast the whole search
_MOST_NEW_WEIGHT_BYTES = 2**27  # they are drawn on the CPU
_FEW_ELEMENTS = 16


@dataclass(frozen=True)
class Variation:
    kind: Breakage
    resized: Axes = field(default_factory=dict)
    change: Change | None = None
    arrangement: Arrangement | None = None
    sizes: Sizes = Sizes.BASE
    repeats: int = 1
    axis: str | None = None
    """The one size that sets it apart from sizes at which the kernel is right."""
    mixed: tuple[str, ...] = ()
    """The sizes that were changed along with each other or the values. A failure may need only some of that."""
    draw: Draw | None = None
    """The values that it failed on."""
    earlier: Axes | None = None
    """The sizes of a call to make first."""

    @property
    def in_domain(self) -> bool:
        return not (self.resized or self.change or self.arrangement or self.earlier)

    @property
    def name(self) -> str:
        """All that have the same name are skipped once one has brought a judge down."""
        parts = ["mixture"] if self.mixed else [self.axis, self.change, self.arrangement]
        return " ".join(filter(None, ["search", *parts]))

    def at(self, **sizes: int) -> "Variation":
        return replace(self, resized=self.resized | sizes)

    def unchanged(self) -> "Variation":
        """The same draw at the same sizes, with its values and layout as they came."""
        kind = Breakage.SIZES if self.resized else Breakage.TASK
        return replace(self, kind=kind, change=None, arrangement=None)


class Result(Enum):
    RIGHT = auto()
    NO_TEST = auto()
    """The reference rejects the input, is not finite or not sure on it, or it does not fit."""


@dataclass(frozen=True)
class Broken:
    variation: Variation
    failure: NotVerifiedError
    proof: Proof
    shapes: list[torch.Size]
    began_with: Axes
    """The sizes of the first call that the same model had."""

    @property
    def effect(self) -> Effect:
        return self.proof.effect

    @property
    def is_refusal(self) -> bool:
        """Whether it is a clear error on an input that the problem cannot draw."""
        return self.effect is Effect.RAISED and not self.variation.in_domain

    def alike(self, result: "Broken | Result") -> "Broken | None":
        """The result, if it is a failure that shows in the same way."""
        return result if isinstance(result, Broken) and result.effect is self.effect else None


class Attempts:
    def __init__(self, opened: Evaluation, seconds: float) -> None:
        """The kernel has been right in `opened`, whose runner this takes over."""
        self.count = 0
        self._host_bytes = min(_HOST_BYTES_PER_SECOND * seconds, 2**32)
        self._opened = self._present = opened
        self._base = opened.reference
        self.sizing = Sizing(self._base, opened.problem)
        self._began_with: Axes = {}
        self._waits_to_turn = self._keeps_model = False
        self._negligible = 0.0
        """Changed values can make an answer all but zero, and an error below this then means nothing."""
        self._base_arguments = _plain_arguments(self._base)

    def open(self, trial: Trial) -> None:
        """The first call, on one of the task's own inputs."""
        self._opened.open(trial)
        sizes = [typical_size(output) for output in tensors(trial.expected) if output.is_floating_point()]
        self._negligible = self._opened.problem.standard.hair * min([1.0, *sizes])

    def close(self) -> None:
        self._present.dismiss()

    def afresh(self, variation: Variation) -> Broken | Result:
        """Tries the variation in a process that has had no other call."""
        self._present.dismiss()
        if variation.earlier is not None:
            self.attempt(Variation(variation.kind, variation.earlier))
        return self.attempt(variation)

    def attempt(self, variation: Variation) -> Broken | Result:
        """Tries the kernel on one variation. Tampering raises NotVerifiedError, and any other failure is returned."""
        try:
            if not self._turn_to(variation.resized):
                return Result.NO_TEST
            return self._call(variation)
        except torch.OutOfMemoryError:
            self._present.dismiss()
        except NotVerifiedError as failure:
            if failure.reason.verdict is Verdict.TAMPERED:
                raise
            if self._base.stateful:
                self._present.dismiss()
        finally:
            release_memory()
        return Result.NO_TEST

    def _turn_to(self, resized: Axes) -> bool:
        """Turns the runner to other sizes.

        The model is kept if its arguments are unchanged, as it would be for a user.
        """
        earlier = self._present
        if resized == earlier.reference.case.resized:
            return True
        reference = self._base.resized(resized) if resized else self._base
        arguments = _plain_arguments(reference)
        if resized and not self._fits(resized, has_new_weights=not _same(arguments, self._base_arguments)):
            return False
        keeps_model = _same(arguments, _plain_arguments(earlier.reference))
        if keeps_model:
            reference.model = earlier.reference.model
        elif resized or reference.stateful:
            reference.model = reference.build()
        self._present = self._opened.with_reference(reference)
        self._present.take_over(earlier)
        self._keeps_model = keeps_model and (self._keeps_model or not self._waits_to_turn)
        self._waits_to_turn = True
        return True

    def _fits(self, resized: Axes, *, has_new_weights: bool) -> bool:
        on_gpu, problem = self._base.device.torch.type == "cuda", self._opened.problem
        free_bytes = torch.cuda.mem_get_info()[0] if on_gpu else free_memory_bytes()
        if not self._base.draws_on_device:
            free_bytes = min(free_bytes, int(self._host_bytes))
        needed_bytes = self.sizing.moved_bytes_at(resized)
        if needed_bytes > problem.moved_bytes * 1.1 and needed_bytes * _COPIES > free_bytes * 2:
            return False
        most_bytes = max(_MOST_NEW_WEIGHT_BYTES, 1.1 * problem.weight_bytes)
        return not has_new_weights or self.sizing.weight_bytes_at(resized) <= most_bytes

    def _call(self, variation: Variation) -> Broken | Result:
        evaluation, reference = self._present, self._present.reference
        draw = variation.draw or reference.next_draw(variation.sizes)
        # At other sizes a kernel may read past an input's end, where a fresh process has only zeros.
        arrangement = variation.arrangement or (Arrangement.PADDED if variation.resized else None)
        changes = {"change": variation.change, "arrangement": arrangement}
        trial = reference.redraw(draw.model_copy(update=changes))
        failure = self._ready_or_failure()
        trial.model, evaluation.last_draw = reference.model, trial.draw
        reference.answer(trial)
        if not all(map(is_finite, tensors(trial.expected))):
            if reference.stateful:
                evaluation.dismiss()
            return Result.NO_TEST
        self.count += 1
        if (failure := failure or self._play(trial, variation)) is None:
            return Result.RIGHT
        began_with, effect = self._began_with, effect_of(failure.unless_confirmed or failure.reason)
        proof = evaluation.proof(
            variation.kind, failure, "", calls=variation.repeats, earlier=variation.earlier
        )
        if effect not in (Effect.WRONG, Effect.RAISED) or reference.stateful:
            evaluation.dismiss()
        if proof is None or not (variation.in_domain or self._is_fair(failure, trial)):
            return Result.NO_TEST
        return Broken(
            replace(variation, draw=trial.draw), failure, proof, shapes_of(trial.inputs), began_with
        )

    def _ready_or_failure(self) -> NotVerifiedError | None:
        """Makes the kernel's model for these sizes, or returns the failure if it refuses them."""
        evaluation, waits, self._waits_to_turn = self._present, self._waits_to_turn, False
        if not evaluation.has_runner or (waits and not self._keeps_model):
            self._began_with = evaluation.reference.case.resized
        try:
            if waits:
                evaluation.make_ready(keeps_model=self._keeps_model)
            evaluation.candidate  # noqa: B018 - starting a new one resets a stateful reference, so do it first
        except NotVerifiedError as failure:
            evaluation.dismiss()
            return failure
        return None

    def _play(self, trial: Trial, variation: Variation) -> NotVerifiedError | None:
        evaluation, is_the_tasks = self._present, variation.in_domain and variation.sizes is Sizes.BASE
        try:
            for _ in range(1 if evaluation.reference.stateful else variation.repeats):
                evaluation.examiner.check(
                    evaluation.play(trial)[1], trial, lenient=not is_the_tasks, whole=True
                )
        except NotVerifiedError as failure:
            if failure.reason.verdict is Verdict.TAMPERED:
                raise
            confirm_shortage(evaluation, failure)
            return failure
        return None

    def _is_fair(self, failure: NotVerifiedError, trial: Trial) -> bool:
        """Whether the error matters, and the reference agrees with fp64 well within what would count as a failure.

        An answer of a few elements can be near zero by cancellation, which magnifies rounding. So that must
        be ten times as wrong.
        """
        gross, accuracy = self._present.problem.standard.gross, failure.accuracy
        if trial.draw.change and 0 < (accuracy.max_abs_error or 0) < self._negligible:
            return False
        is_few = sum(tensor.numel() for tensor in tensors(trial.expected)) < _FEW_ELEMENTS
        is_slight = 0 < (accuracy.rel_error or 0) < 10 * gross
        if (is_few and is_slight) or (exact := self._present.reference.exact(trial)) is None:
            return False
        gaps = map(distance, tensors(trial.expected), tensors(exact))
        return all(gap.relative <= gross / 3 and gap.worst <= 3 * gross for gap in gaps)


def _plain_arguments(reference: Reference) -> list[Any] | None:
    """None if they cannot be compared."""
    arguments = reference.init_inputs()
    return arguments if arrives_unchanged(arguments) and not tensors(arguments) else None


def _same(arguments: list[Any] | None, others: list[Any] | None) -> bool:
    return arguments is not None and arguments == others
