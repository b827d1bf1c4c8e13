"""Whether an answer that takes no work would pass a problem."""

from typing import Any

import torch
from torch import Tensor

from reverify.judge.acceptance import Standard
from reverify.judge.reference import Reference, Trial, shapes_of
from reverify.runtime.arena import bytes_needed
from reverify.runtime.bits import sample
from reverify.runtime.trees import map_tensors, tensors

_SAMPLE = 2**18
_MOST_KEPT_BYTES = 2**26  # a task's check can take ten times as much to list what is wrong


class NullAnswers:
    """Zeros, a constant, the answer to other inputs, and the input itself.

    A task's own check is given whole tensors. Of those, only zeros are tried on a large answer.
    """

    def __init__(self, reference: Reference, earlier: Trial) -> None:
        """`earlier` is an answered trial."""
        self._reference = reference
        self._shapes = shapes_of(earlier.expected)
        is_kept = not reference.checks_itself or bytes_needed(earlier.expected) <= _MOST_KEPT_BYTES
        self._previous = map_tensors(Tensor.clone, self._judged(earlier.expected)) if is_kept else None

    def first_to_pass(self, trial: Trial, standard: Standard) -> str | None:
        """Its name. `trial` is an answered one."""
        wanted, truths = self._judged(trial.expected), self._judged(self._reference.exact(trial))

        def passes(null: Any) -> bool:
            if self._reference.checks_itself:
                return not self._reference.objection(trial, null)
            threes = zip(null, wanted, truths or [None] * len(wanted), strict=True)
            return bool(null) and all(standard.compare(*three).is_right for three in threes)

        return next((name for name, null in self._nulls(trial, wanted).items() if passes(null)), None)

    def _nulls(self, trial: Trial, wanted: Any) -> dict[str, Any]:
        nulls = {"zeros": map_tensors(torch.zeros_like, wanted)}
        if self._previous is None:
            return nulls
        if self._shapes == shapes_of(trial.expected):
            nulls["a constant"] = map_tensors(_constant, self._previous)
            nulls["its previous output"] = self._previous
        forms = [(output.shape, output.dtype) for output in tensors(trial.expected)]
        alike = [value for value in tensors(trial.inputs) if forms == [(value.shape, value.dtype)]]
        # A task's check may index with an answer of integers, and one out of range would cost us the device.
        if alike and (alike[0].is_floating_point() or not self._reference.checks_itself):
            echo = map_tensors(lambda _: alike[0], trial.expected)
            nulls["its input"] = map_tensors(Tensor.clone, self._judged(echo))
        return nulls

    def _judged(self, answer: Any) -> Any:
        """As much of an answer as the check is given."""
        if self._reference.checks_itself:
            return answer
        return [sample(tensor, 0, _SAMPLE) for tensor in tensors(answer)]


def _constant(like: Tensor) -> Tensor:
    return torch.full_like(like, like.flatten()[0].item()) if like.numel() else like
