"""Which of a kernel's weights could stand for which of the reference's, where the seed gave it others."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from itertools import chain, islice, permutations, product

from torch import Tensor

from reverify.runtime.models import is_index
from reverify.runtime.orders import Constructed

Pairing = dict[str, str]
"""From the reference's names to the kernel's."""

_MOST_PAIRINGS = 4


def pairings(weights: Mapping[str, Tensor], model: Constructed) -> list[Pairing]:
    """The pairings worth trying, with the likeliest first.

    Weights of the same name are paired, and the rest by shape. A model with its own `load_state_dict`
    is offered all of them.
    """
    named, groups = _match(weights, model)
    by_shape = chain([_by_likeness(groups)], _in_every_order(groups))
    found = [{name: name for name in weights}] if model.has_own_loader else []
    found += [named, *(named | renamed for renamed in islice(by_shape, _MOST_PAIRINGS))]
    distinct = [pairing for number, pairing in enumerate(found) if pairing and pairing not in found[:number]]
    return distinct[:_MOST_PAIRINGS]


def without_counterpart(weights: Mapping[str, Tensor], model: Constructed) -> list[str]:
    """The reference's weights of a shape that the kernel's model does not have."""
    shapes = list(model.weight_shapes.values())
    return [name for name, w in weights.items() if list(w.shape) not in shapes and not _is_counter(w)]


_Group = tuple[list[str], list[str]]


def _match(weights: Mapping[str, Tensor], model: Constructed) -> tuple[Pairing, list[_Group]]:
    """Pairs the weights of the same name, and lists by shape the names that are left on either side."""
    named = {name: name for name, w in weights.items() if model.weight_shapes.get(name) == list(w.shape)}
    groups: defaultdict[tuple[int, ...], _Group] = defaultdict(lambda: ([], []))
    for name, weight in weights.items():
        if name not in named and not _is_counter(weight):
            groups[tuple(weight.shape)][0].append(name)
    for name, shape in model.weight_shapes.items():
        if name not in named:
            groups[tuple(shape)][1].append(name)
    return named, list(groups.values())


def _by_likeness(groups: list[_Group]) -> Pairing:
    pairing: Pairing = {}
    for group in groups:
        for ours, theirs in sorted(product(*group), key=lambda names: -SequenceMatcher(None, *names).ratio()):
            if ours not in pairing and theirs not in pairing.values():
                pairing[ours] = theirs
    return pairing


def _in_every_order(groups: list[_Group]) -> Iterator[Pairing]:
    """Yields the pairings in every order, starting with the order in which both models declare their weights."""
    orders = [
        islice(permutations(theirs, min(len(ours), len(theirs))), _MOST_PAIRINGS) for ours, theirs in groups
    ]
    for order in product(*orders):
        yield {
            name: other
            for (ours, _), theirs in zip(groups, order, strict=True)
            for name, other in zip(ours, theirs, strict=False)
        }


def _is_counter(weight: Tensor) -> bool:
    return is_index(weight) and weight.dim() == 0
