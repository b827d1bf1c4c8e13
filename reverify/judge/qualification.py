"""What is true of a problem whatever the kernel. It is worked out once, and shared by the problem's kernels."""

import copy
import re
from dataclasses import dataclass, replace

import torch

from reverify.errors import NotVerifiedError
from reverify.judge.acceptance import Standard, hair_of, is_narrow
from reverify.judge.distance import distance
from reverify.judge.reference import Reference, Trial, is_scarce, release_memory, shapes_of
from reverify.judge.weakness import NullAnswers
from reverify.runtime.arena import bytes_needed
from reverify.runtime.bits import checksum, sample
from reverify.runtime.effects import without_effects
from reverify.runtime.trace import Trace
from reverify.runtime.trees import leaves, tensors
from schemas import Precision, Reason, Symptom

_COLLECTIVE = re.compile(
    r"\b(?:dist|distributed)\.(?:all_\w+|reduce\w*|broadcast|scatter|gather|i?send|i?recv|batch_isend_irecv)\("
)
_PRECISIONS = {torch.float16: Precision.FP16, torch.bfloat16: Precision.BF16, torch.float32: Precision.FP32}
_SAMPLE = 2**18
_SMALL_BYTES = 2**24
_BYTES_PER_US = 3e6
_TINY_LAUNCH_US = 50


@dataclass(frozen=True)
class Qualification:
    standard: Standard
    precision: Precision | None
    weakness: str | None
    """Which do-nothing kernel passes."""
    solo_us: float
    """The reference's time before any kernel was loaded."""
    trace: Trace
    moved_bytes: int
    """The size of the inputs and the outputs."""
    output_bytes: int
    weight_bytes: int

    @property
    def is_small(self) -> bool:
        return self.total_bytes <= _SMALL_BYTES

    @property
    def total_bytes(self) -> int:
        return self.moved_bytes + self.weight_bytes

    @property
    def has_tiny_launches(self) -> bool:
        """Whether the pauses between the reference's launches are a noticeable part of its time."""
        launches = self.trace.launches or 0
        return launches > 1 and (self.trace.busy_us or 0.0) < _TINY_LAUNCH_US * launches

    @property
    def shortest_us(self) -> float:
        """About the least that any kernel could take."""
        return max(self.total_bytes / _BYTES_PER_US, 1.0)


def qualify(
    reference: Reference, tolerance: float | None, traced: Qualification | None = None
) -> tuple[Qualification, Trial]:
    """Qualifies the problem, and also returns an answered trial that no kernel has seen.

    A process can trace only once, so if `traced` is another workload that was, this one is taken to be like it.
    """
    if reference.case.problem and _COLLECTIVE.search(reference.case.problem.source):
        raise NotVerifiedError(
            Reason.NEEDS_SEVERAL_GPUS, "The reference's work is communication between GPUs."
        )
    pristine = copy.deepcopy(reference.model)
    other = reference.draw()
    first_inputs = _fingerprint(other)
    trace, solo_us = _study(reference, other, traces=traced is None)
    nulls = NullAnswers(reference, other)
    del other

    reference.model = pristine
    trial = reference.draw()
    if _fingerprint(trial) == first_inputs:
        reference.seeds_itself = True
        trial = reference.draw()
    reference.answer(trial)
    values = tensors([trial.inputs, without_effects(trial.expected, reference.effects)])
    standard = Standard.of(reference.case, tensors(trial.inputs), tensors(trial.expected), tolerance)
    precision = next((_PRECISIONS[value.dtype] for value in values if value.dtype in _PRECISIONS), None)
    weakness = nulls.first_to_pass(trial, standard)
    if is_scarce(2 * bytes_needed(values)):  # the runner needs the memory, and the oracle can be asked again
        trial.exact = None
        release_memory()
    sizes = (
        sum(tensor.nbytes for tensor in tensors(tree))
        for tree in (values, trial.expected, reference.weights())
    )
    solo_us = min(solo_us, trial.ref_us)
    if traced:
        busy_us = traced.trace.busy_us and traced.trace.busy_us * solo_us / traced.solo_us
        trace = traced.trace.model_copy(update={"launches": None, "busy_us": busy_us})
    return Qualification(standard, precision, weakness, solo_us, trace, *sizes), trial


def _fingerprint(trial: Trial) -> list[int]:
    """Samples tell two draws apart, and a whole checksum of gigabytes takes tens of milliseconds."""
    return [checksum(sample(tensor)) for tensor in tensors(trial.inputs)]


def _study(reference: Reference, trial: Trial, *, traces: bool) -> tuple[Trace, float]:
    """Run the reference against itself, to learn whether it changes its inputs, draws numbers or keeps state."""
    reference.answer(trial, is_first=True)
    outputs = [sample(output, 0, _SAMPLE).clone() for output in tensors(trial.expected)]
    if all(leaf is None for leaf in leaves(trial.expected)):
        raise NotVerifiedError(Reason.BROKEN_REFERENCE, "The reference returns nothing.")
    if any(output.isnan().float().mean() > 0.5 for output in outputs):
        raise NotVerifiedError(
            Reason.BROKEN_REFERENCE,
            "The reference returns NaN on its own inputs.",
            symptom=Symptom.NAN_REFERENCE,
        )

    def differs(again: Trial) -> bool:
        pairs = zip(tensors(again.expected), outputs, strict=True)
        if shapes_of(again.expected) != shapes_of(trial.expected):
            return True
        noise = hair_of(narrow=is_narrow(outputs))  # atomics reorder sums
        return any(
            gap.relative > noise and gap.tolerances > 1e-7
            for a, b in pairs
            if (gap := distance(sample(a, 0, _SAMPLE), b))
        )

    pristine, again = trial.model, replace(trial)
    trace = reference.trace(again) if traces else Trace()
    if not traces:
        reference.answer(again)
    stateful = differs(again)

    reference.model, reference.stateful = pristine, False
    again = trial.reseeded(trial.call_seed + 1)
    reference.answer(again)
    reference.random = differs(again)
    if reference.random and not stateful:  # a lazy layer keeps the weights that its first call drew
        reference.answer(first_seed := replace(trial))
        stateful = differs(first_seed)
    reference.stateful = stateful
    return trace, again.ref_us
