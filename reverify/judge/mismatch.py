"""Saying how an output is wrong."""

import math
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from reverify.judge.acceptance import Comparison
from reverify.judge.distance import Tolerance, differences

CAUSES_OF_NAN = "An overflow can give NaN, and so does unwritten memory."


def describe(name: str, got: Tensor, target: Tensor, comparison: Comparison, tolerance: Tolerance) -> str:
    """`target` is the oracle's answer if the comparison has one, and else the reference's."""
    gap = comparison.to_oracle or comparison.to_reference
    place, infinite = _worst(differences(got, target), tolerance)
    index = [int(number) for number in np.unravel_index(place, target.shape)]
    found, due = (_number(tensor[tuple(index)]) for tensor in (got, target))
    example = f"{f'At {index} it' if index else 'It'} has {found}, where {due} is due."
    if math.isfinite(gap.max_abs):
        return f"{name} is off by up to {gap.max_abs:.3g}, with a relative error of {gap.relative:.3g}. {example}"
    causes = f" {CAUSES_OF_NAN}" if found == "nan" else ""
    return (
        f"{name} differs from the reference by a NaN or an infinity in {infinite:,} of its {target.numel():,} "
        f"elements. {example}{causes}"
    )


def _worst(chunks: Iterable[tuple[Tensor, Tensor]], tolerance: Tolerance) -> tuple[int, int]:
    """The place of the element that is furthest beyond its tolerance, and how many are infinitely far."""
    worst, place, start, infinite = -1.0, 0, 0, 0
    for gap, size in chunks:
        value, where = torch.max(gap / tolerance.at(size), 0)
        if float(value) > worst:
            worst, place = float(value), start + int(where)
        start, infinite = start + len(gap), infinite + int(gap.isinf().sum())
    return place, infinite


def _number(element: Tensor) -> str:
    value = element.item()
    return str(value) if isinstance(value, int) else f"{value:.7g}"
