"""The ways to vary an input. A new one is a generator of variations, and a line in `ways_from`."""

import math
import random
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, count, zip_longest

from reverify.contracts import Sizes
from reverify.proof.recipe import Arrangement, Change
from reverify.search.attempts import Variation
from reverify.search.sizing import Axes, Sizing
from schemas import Breakage

_PRIMES = (37, 3, 1031, 4099)
_TILES = (128, 32, 256, 1024, 16, 64)
_MOST_BLOCKS = 65_535  # along a grid's second or third dimension
_TINY_SIZE, _MOST_MIXED_SIZE = 8, 130
_REPEATS = 8
_CHANGES = (
    *(Change.OFFSET, Change.HUGE, Change.SUNKEN, Change.SIGNED, Change.ZEROS, Change.TIES),
    *(Change.REPEATED_INDICES, Change.TINY, Change.SHIFTED),
)
_MIXED_CHANGES = (None, Change.SUNKEN, Change.OFFSET, Change.SHIFTED, Change.HUGE, Change.SIGNED)


@dataclass(eq=False)
class Way:
    variations: Iterator[Variation]
    share: int
    """How much of the search's time it gets, beside the other ways."""
    spent_s: float = 0.0


def ways_from(
    sizing: Sizing,
    small: Axes,
    right_sizes: Mapping[str, set[int]],
    is_right_at: Callable[[Axes], bool],
    *,
    draws_sizes: bool,
) -> list[Way]:
    """The kernel is right with the sizes `small`, and with any one of them changed to one of its `right_sizes`.

    Those grow as the search goes on.
    """
    usual = sizing.axes | small
    values = chain(
        _values(small), _negative_at_odd_sizes(usual, small), _mixtures(sizing, small, right_sizes)
    )
    return [
        Way(chain(_sizes(sizing.axes, small), _past_32_bits(sizing)), share=3),
        Way(values, share=4),
        Way(chain(_layouts(small), _past_the_grid(usual, is_right_at)), share=1),
        Way(_the_tasks_own(draws_sizes=draws_sizes), share=2),
    ]


def _sizes(base: Axes, small: Axes) -> Iterator[Variation]:
    """One axis at a time, with the likeliest values of each first."""

    def of_axis(name: str) -> Iterator[Variation]:
        usual = small.get(name, base[name])
        around_tiles = (tile + step for tile in _TILES for step in (1, -1))
        early = (usual + 1, 1, *_PRIMES[:2], base[name] - 1, 2 * base[name] + 4, _MOST_BLOCKS + 2)
        for size in dict.fromkeys(chain(early, _PRIMES, around_tiles, [usual + 8, 16 * (_MOST_BLOCKS + 1)])):
            if size > 0 and size != usual:
                yield Variation(Breakage.SIZES, small | {name: size}, axis=name)

    return filter(None, chain(*zip_longest(*map(of_axis, base))))


def _mixtures(sizing: Sizing, small: Axes, right_sizes: Mapping[str, set[int]]) -> Iterator[Variation]:
    """Sizes that are each right alone, together and on other values. Smaller ones are likelier.

    A tail of a flat tensor is left over only if no axis is a multiple of the block.
    """
    chance, usual, most_bytes = random.Random(0), sizing.axes | small, 4 * sizing.moved_bytes_at(small)

    def one_of(name: str) -> int:
        sizes = sorted({usual[name], *(size for size in right_sizes[name] if size <= _MOST_MIXED_SIZE)})
        return chance.choices(sizes, [1 / rank for rank in range(1, len(sizes) + 1)])[0]

    for number in count():
        drawn = {name: size for name in usual if (size := one_of(name)) != usual[name]}
        change = _MIXED_CHANGES[number % len(_MIXED_CHANGES)]
        if drawn and sizing.moved_bytes_at(small | drawn) <= most_bytes:
            kind = Breakage.VALUES if change else Breakage.SIZES
            yield Variation(kind, small | drawn, change, mixed=(*drawn,))
        else:
            yield Variation(Breakage.VALUES, small, change or Change.TIES)


def _past_the_grid(usual: Axes, is_right_at: Callable[[Axes], bool]) -> Iterator[Variation]:
    """Makes each axis longer than a grid can be. The others are first made tiny, so that it fits in memory."""
    tiny = usual
    for name in usual:
        if usual[name] > _TINY_SIZE and is_right_at(smaller := tiny | {name: _TINY_SIZE}):
            tiny = smaller
    for name in usual:
        yield Variation(Breakage.SIZES, tiny | {name: _MOST_BLOCKS + 2}, axis=name)


def _past_32_bits(sizing: Sizing) -> Iterator[Variation]:
    """The first axis grows until the largest input has more elements than an `int` can count."""
    for name, size in list(sizing.axes.items())[:1]:
        one, two = (sizing.largest_input_at({name: factor * size}) for factor in (1, 2))
        if 0 < one < min(two, 2**31):
            factor = math.ceil((1.01 * 2**31 / one) ** (1 / math.log2(two / one)))
            yield Variation(Breakage.SIZES, {name: factor * size}, axis=name)


def _values(small: Axes) -> Iterator[Variation]:
    return (Variation(Breakage.VALUES, small, change=change) for change in _CHANGES)


def _negative_at_odd_sizes(usual: Axes, small: Axes) -> Iterator[Variation]:
    """The zeros that pad a last tile win a maximum, but only over values that are all negative."""
    for name, size in usual.items():
        if size % 2 == 0:  # an odd one has already been tried as it is
            yield Variation(Breakage.VALUES, small | {name: size + 1}, Change.SHIFTED, mixed=(name,))


def _layouts(small: Axes) -> Iterator[Variation]:
    return (Variation(Breakage.LAYOUT, small, arrangement=arrangement) for arrangement in Arrangement)


def _the_tasks_own(*, draws_sizes: bool) -> Iterator[Variation]:
    """Yields the task's own inputs without end. Repeating a call can expose a race."""
    for number in count():
        if draws_sizes and number % 3:
            yield Variation(Breakage.SIZES, sizes=Sizes.JITTERED)
        else:
            yield Variation(Breakage.REPEATS, repeats=_REPEATS) if number % 2 else Variation(Breakage.TASK)
