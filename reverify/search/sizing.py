"""Which of a problem's numbers are sizes, and what it would cost at others. No tensor is made to find that out."""

import math
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import torch

from reverify.contracts import Sizes
from reverify.judge.qualification import Qualification
from reverify.judge.reference import Reference, shapes_of
from reverify.runtime.models import weights_of

Axes = dict[str, int]

_FEATURE_DIMENSIONS = 2  # of a weight. The others are a convolution's window
_QUICK_BYTES = 2**24
_QUICK_WEIGHT_BYTES = 2**20  # they are drawn on the CPU, for each new size


class _Shapes(NamedTuple):
    """None stands for what cannot be told."""

    inputs: list[torch.Size] | None = None
    weights: list[torch.Size] | None = None


class Sizing:
    def __init__(self, reference: Reference, problem: Qualification) -> None:
        self._reference = reference
        self._problem = problem
        self._known: dict[frozenset[tuple[str, int]], _Shapes] = {}
        numbers, base = reference.definition.axes(), self._at({})
        doubled = {name: self._at({name: 2 * size}) for name, size in numbers.items()}
        of_inputs = {name for name in numbers if base.inputs is None or doubled[name].inputs != base.inputs}
        of_weights = {name for name in numbers if _is_wider(doubled[name].weights, base.weights)}
        self.widths = [name for name in numbers if name in of_weights - of_inputs and numbers[name] > 1]
        """The sizes that only the weights follow, such as a layer's output features."""
        self.axes: Axes = {name: size for name, size in numbers.items() if name in (*of_inputs, *self.widths)}
        """All sizes, with their present values. A stride, a window or a number of layers makes another problem."""
        self._summed_over = of_inputs & of_weights

    def largest_input_at(self, resized: Axes) -> int:
        """Its elements, or 0 if that cannot be told."""
        return max(map(math.prod, self._at(resized).inputs or ()), default=0)

    def moved_bytes_at(self, resized: Axes) -> float:
        """An estimate for the inputs and the outputs."""

        def ratios(names: Iterable[str]) -> Iterable[float]:
            return (resized[name] / self.axes[name] for name in names)

        problem, base, inputs = self._problem, self._at({}).inputs, self._at(resized).inputs
        if not (base and inputs):
            return problem.moved_bytes * math.prod(max(ratio, 1) ** 2 for ratio in ratios(resized))
        growth = _growth(base, inputs)
        of_outputs = math.prod(ratios(resized.keys() - self._summed_over)) if self.widths else growth
        return (problem.moved_bytes - problem.output_bytes) * growth + problem.output_bytes * of_outputs

    def weight_bytes_at(self, resized: Axes) -> float:
        base, weights = self._at({}).weights, self._at(resized).weights
        return self._problem.weight_bytes * (_growth(base, weights) if base and weights else 1)

    def is_quick_at(self, resized: Axes) -> bool:
        return (
            self.moved_bytes_at(resized) <= _QUICK_BYTES
            and self.weight_bytes_at(resized) <= _QUICK_WEIGHT_BYTES
        )

    def _at(self, resized: Axes) -> _Shapes:
        if (key := frozenset(resized.items())) not in self._known:
            inputs = weights = None
            with suppress(Exception), torch.device("meta"):
                definition = self._reference.resized(resized).definition
                inputs = shapes_of(definition.inputs(Sizes.BASE))
                if self._problem.weight_bytes:
                    weights = shapes_of(weights_of(definition.model_class(*definition.init_inputs())))
            self._known[key] = _Shapes(inputs, weights)
        return self._known[key]


def _growth(before: list[torch.Size], after: list[torch.Size]) -> float:
    return sum(map(math.prod, after)) / max(sum(map(math.prod, before)), 1)


def _is_wider(weights: list[torch.Size] | None, than: list[torch.Size] | None) -> bool:
    """Whether these are the same weights with more features."""
    if not (weights and than):
        return False
    windows, earlier = ([shape[_FEATURE_DIMENSIONS:] for shape in side] for side in (weights, than))
    return windows == earlier and _growth(than, weights) > 1
