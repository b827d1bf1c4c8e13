"""Thresholds and near ties. There the answer jumps when the inputs change very slightly, and either side is right."""

import torch
from torch import Tensor

from reverify.judge.acceptance import Comparison, Standard, resembles_as_much
from reverify.judge.distance import differences, distance, typical_size
from reverify.judge.envelope import unexplained
from reverify.judge.reference import Reference, Trial, shapes_of
from reverify.runtime.bits import sample
from reverify.runtime.models import is_index
from reverify.runtime.trees import tensors

_MOST_ELEMENTS = 2**27
_MOST_DISPUTED_SHARE = 0.01
_NUDGES = 8
_HALF_ROUNDING = 2**-8
_NEAR = 0.05  # of a jump's height
_MOST_UNMATCHED_SHARE = 0.05  # where many values tie, a few nudges do not show every outcome


def only_jumps_differ(
    reference: Reference, trial: Trial, standard: Standard, index: int, got: Tensor
) -> bool:
    """Whether every wrong element has a value that the oracle gives too, on very slightly different inputs."""
    want = tensors(trial.expected)[index]
    if trial.exact is None or want.numel() > _MOST_ELEMENTS or _has_new_repeats(got, want):
        return False
    got, want, exact = (t.reshape(-1).to(want.device) for t in (got, want, tensors(trial.exact)[index]))
    places = _disputed(got, want, exact, standard).nonzero()[:, 0]
    if not is_index(want) and len(places) > _MOST_DISPUTED_SHARE * len(want):
        return False
    if len(places) and not _are_jumps(reference, trial, standard, index, places, got):
        return False
    if is_index(want):
        return True
    got, want = got.to(exact, copy=True), want.to(exact)
    got[places] = want[places]
    nearest = torch.where((got - exact).abs() < (got - want).abs(), exact, want)
    return standard.compare(got, want, exact).is_right or standard.compare(got, nearest).is_right


def rounding_explains(
    reference: Reference, trial: Trial, standard: Standard, index: int, comparison: Comparison
) -> bool:
    """Whether rounding half-precision inputs once more moves the oracle about as far as this output is off.

    A probe's values can magnify any rounding, as in a recurrence that blows up. Only fp32 stays close then.
    """
    if not standard.narrow or comparison.to_oracle is None or is_index(tensors(trial.expected)[index]):
        return False
    nudged = reference.nudged(trial, _Nudge(0, _HALF_ROUNDING))
    return shapes_of(nudged) == shapes_of(trial.expected) and resembles_as_much(
        comparison.to_oracle, distance(tensors(nudged)[index], tensors(trial.exact)[index])
    )


def _disputed(got: Tensor, want: Tensor, exact: Tensor, standard: Standard) -> Tensor:
    if is_index(want):
        return (got != want) & (got != exact)

    def grossly_off(target: Tensor) -> Tensor:
        typical = typical_size(target)
        gaps = differences(got, target)
        return torch.cat([gap > standard.grossly_off * size.clamp_min(typical) for gap, size in gaps])

    return unexplained(got, want, exact, standard.tolerance) | (grossly_off(want) & grossly_off(exact))


def _are_jumps(
    reference: Reference, trial: Trial, standard: Standard, index: int, places: Tensor, got: Tensor
) -> bool:
    """A smooth answer moves as far one way as the other when a nudge is reversed. A jump goes one way only."""
    is_discrete = is_index(tensors(trial.expected)[index])

    def disputed(tensor: Tensor) -> Tensor:
        return tensor.reshape(-1).to(torch.complex128 if tensor.is_complex() else torch.float64)[places]

    true = disputed(tensors(trial.exact)[index])
    off = disputed(got) - true
    matched = unstable = torch.zeros_like(places, dtype=torch.bool)
    for attempt in range(_NUDGES):
        moves = []
        for sign in (1, -1):
            nudged = reference.nudged(trial, _Nudge(attempt, sign * standard.hair))
            if shapes_of(nudged) != shapes_of(trial.expected):
                return False
            moves.append(disputed(tensors(nudged)[index]) - true)
        for move in moves:
            height, miss = move.abs(), (off - move).abs()
            if is_discrete:
                matched, unstable = matched | (miss == 0), unstable | (height > 0)
            else:
                jumped = ((moves[0] + moves[1]).abs() > height / 2) & (height >= _NEAR * off.abs())
                near = standard.tolerance.at(true.abs()).clamp(_NEAR * height, height / 2)
                matched, unstable = matched | (jumped & (miss <= near)), unstable | jumped
        firm = int((~matched & ~unstable).sum())
        if firm > max(2, len(places) / 2):
            return False
        if not firm and int((~matched).sum()) <= _MOST_UNMATCHED_SHARE * len(places):
            return True
    return False


def _has_new_repeats(got: Tensor, want: Tensor) -> bool:
    """Whether the output repeats an index where the reference does not. A tie does not excuse that."""

    def has_repeats(indices: Tensor) -> bool:
        return bool((indices.long().sort(-1).values.diff() == 0).any())

    return is_index(want) and want.dim() > 0 and not has_repeats(want) and has_repeats(got)


class _Nudge:
    def __init__(self, seed: int, size: float) -> None:
        self._seed = seed * 1000
        self._size = size

    def __call__(self, tensor: Tensor) -> Tensor:
        self._seed += 1
        generator = torch.Generator(tensor.device).manual_seed(self._seed)
        noise = torch.empty_like(tensor, dtype=torch.float32).uniform_(-1, 1, generator=generator)
        size = tensor.abs().nan_to_num_(0, 0, 0)
        typical = sample(size).median() if size.numel() else 0  # a mask would swamp a mean
        return tensor.addcmul_(size.add_(typical), noise, value=self._size)
