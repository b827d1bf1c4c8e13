"""Whether a kernel that is wrong on the terms given would be right on another harness's."""

import copy
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import Any

import torch

from reverify.contracts.terms import HARNESSES
from reverify.errors import NotVerifiedError
from reverify.judge.acceptance import Standard
from reverify.judge.evaluation import Evaluation
from reverify.judge.reference import Reference, Trial
from reverify.judge.structure import paired
from reverify.runtime.bits import sample
from reverify.runtime.trees import tensors
from schemas import Harness


def harnesses_that_accept(evaluation: Evaluation) -> list[Harness]:
    """The other harnesses that would pass the kernel, by one more call in each mode and without the oracle.

    It is a hint, and never a verdict.
    """
    own, accepting = evaluation.reference, list[Harness]()

    def changes_mode(harness: Harness) -> bool:
        return HARNESSES[harness].training != own.case.terms.training

    with suppress(NotVerifiedError, torch.OutOfMemoryError):
        alike = {name for name, terms in HARNESSES.items() if terms.contract == own.case.terms.contract}
        others = sorted(alike - {own.case.harness}, key=lambda name: (changes_mode(name), name))
        if not others:
            return []
        trial, outputs = evaluation.play_anew()
        for in_other_mode, group in groupby(others, changes_mode):
            harnesses = list(group)
            if in_other_mode and _mode_matters(own, harnesses[0], trial):
                trial, outputs = evaluation.beside(own.on_terms_of(harnesses[0])).play_anew()
            accepting += [harness for harness in harnesses if _accepts(own, harness, trial, outputs)]
    return accepting


def _mode_matters(reference: Reference, harness: Harness, trial: Trial) -> bool:
    """Whether training mode changes the reference's answer. If not, making both models anew would waste seconds."""
    if not isinstance(reference.model, torch.nn.Module):
        return False
    model = copy.deepcopy(reference.model).train(HARNESSES[harness].training)
    reference.on_terms_of(harness, model).answer(again := replace(trial))
    return not _accepts(reference, reference.case.harness, trial, again.expected)


def _accepts(reference: Reference, harness: Harness, trial: Trial, outputs: Any) -> bool:
    case = reference.case.model_copy(update={"harness": harness})
    standard = Standard.of(case, tensors(trial.inputs), tensors(trial.expected))
    return all(
        got.shape == want.shape and standard.compare(sample(got), sample(want)).is_right
        for _, got, want, _ in paired(outputs, trial.expected)
        if isinstance(want, torch.Tensor)
    )
