"""Whether an output could be one of a random reference's draws.

Each of the reference's draws is measured against the others, and so is the kernel's output. Scripts carry this file's
text and that of bits.py, so both need only torch.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from reverify.runtime.bits import sample

DRAWS = 16
_SAMPLE = 2**15
_SPREADS = 4
_SHARE_SLACK = 0.02

Views = dict[str, Tensor]


def views_of(output: Tensor) -> Views:
    """Samples of an output, which are small enough to keep for every draw."""
    output = torch.view_as_real(output.resolve_conj()) if output.is_complex() else output
    views = {"elements": output}
    if output.dim() and output.element_size() > 1:
        views["row sums"] = output.sum(-1, dtype=torch.float32)
    return {name: sample(view, size=_SAMPLE).flatten().double().cpu() for name, view in views.items()}


def unlike_the_draws(output: Tensor, draws: list[Views], gross: float, atol: float) -> str | None:
    """What sets the output apart, as the end of a sentence about it."""
    for view, got in views_of(output).items():
        if found := odd_among(got, torch.stack([draw[view] for draw in draws]), gross, atol):
            return f"is unlike every one of the reference's random draws. Of its {view}, {found}."
    return None


def odd_among(got: Tensor, draws: Tensor, gross: float, atol: float) -> str | None:
    """`draws` has a row for each draw."""
    if not got.numel():
        return None

    def finite(values: Tensor) -> Tensor:
        return values.nan_to_num(0, 0, 0)

    typical = float(finite(draws).square().mean().sqrt()) or 1.0

    def slack(values: Tensor) -> Tensor:
        return gross * values.abs() + min(atol, gross * typical)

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
