"""A kernel need not draw the reference's random numbers, but its output must look like one of the reference's draws.

Each of the reference's draws is measured against the others, and so is the kernel's output. Nothing is assumed about
the distribution, so passing proves little: such a kernel is `inconclusive`.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from reverify.judge.acceptance import Standard
from reverify.judge.distance import typical_size
from reverify.judge.evaluation import Evaluation
from reverify.judge.reference import shapes_of
from reverify.runtime.bits import sample
from reverify.runtime.trees import tensors

_CALLS = 3  # an honest draw can be a rare one, but not so many times in a row
_DRAWS = 16
_SAMPLE = 2**15
_SPREADS = 4
_SHARE_SLACK = 0.02


def oddity(evaluation: Evaluation) -> str | None:
    """What sets the kernel's outputs apart from the reference's draws, if something does on every call."""
    found = None
    for _ in range(_CALLS):
        if not (found := _on_one_call(evaluation)):
            break
    return found


def _on_one_call(evaluation: Evaluation) -> str | None:
    reference, standard = evaluation.reference, evaluation.problem.standard
    if reference.stateful:
        evaluation.construct()
    trial, outputs = evaluation.play_anew()
    pairs = evaluation.examiner.pairs(outputs, trial)
    draws = []
    for number in range(_DRAWS):
        again = reference.replayed(trial.reseeded(trial.call_seed // 2 + number))
        if shapes_of(again.expected) != shapes_of(trial.expected):
            return None
        draws.append(list(map(_views, tensors(again.expected))))
    for index, pair in enumerate(pairs):
        for view, got in _views(pair.got).items():
            if found := odd_among(got, torch.stack([draw[index][view] for draw in draws]), standard):
                return f"{pair.name} is unlike every one of the reference's random draws. Of its {view}, {found}."
    return None


def _views(output: Tensor) -> dict[str, Tensor]:
    output = torch.view_as_real(output.resolve_conj()) if output.is_complex() else output
    views = {"elements": output}
    if output.dim() and output.element_size() > 1:
        views["row sums"] = output.sum(-1, dtype=torch.float32)
    return {name: sample(view, size=_SAMPLE).flatten().double().cpu() for name, view in views.items()}


def odd_among(got: Tensor, draws: Tensor, standard: Standard) -> str | None:
    """`draws` has a row for each draw."""
    if not got.numel():
        return None
    typical, gross = typical_size(draws) or 1.0, standard.gross

    def slack(values: Tensor) -> Tensor:
        return gross * values.abs() + min(standard.tolerance.atol, gross * typical)

    def finite(values: Tensor) -> Tensor:
        return values.nan_to_num(0, 0, 0)

    def strays(one: Tensor, others: Tensor) -> Tensor:
        one, others = finite(one), finite(others)
        return (one < (others - slack(others)).amin(0)) | (one > (others + slack(others)).amax(0))

    def repeats(one: Tensor, others: Tensor) -> Tensor:
        return ((finite(one) - finite(others)).abs() <= slack(finite(others))).any(0)

    def departure(one: Tensor, others: Tensor) -> Tensor:
        return (finite(one) - finite(others).mean(0)) / typical

    of_a_share = _SHARE_SLACK + 3 / got.numel()
    measures: dict[str, tuple[Callable[[Tensor, Tensor], Tensor], float]] = {
        "the share that is NaN or infinite": (lambda one, _: ~one.isfinite(), 0.0),
        "the share outside the range of the other draws": (strays, of_a_share),
        "the share that another draw has too": (repeats, of_a_share),
        "the mean departure from the draws' mean": (departure, gross),
        "the typical distance to the draws' mean": (
            lambda *both: departure(*both).square().mean().sqrt(),
            gross,
        ),
    }
    for name, (measure, least) in measures.items():
        rest = (torch.cat([draws[:n], draws[n + 1 :]]) for n in range(len(draws)))
        own = torch.stack([measure(*both).double().mean() for both in zip(draws, rest, strict=True)])
        value = measure(got, draws[1:]).double().mean()
        if not (value - own.mean()).abs() <= _SPREADS * own.std() + least:
            return f"{name} is {value:.3g}, where theirs have {own.min():.3g} to {own.max():.3g}"
    return None
