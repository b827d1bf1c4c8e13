"""The seeds that are given to a task which takes one as an argument. It needs no torch."""

from schemas import Workload

_FEWEST_SEEDS, _MOST_SEEDS = 2**14, 2**31


def seed_limit(workload: Workload) -> int:
    """Each draw gets a seed below this, since the one that the task states is public.

    A timed workload has too many seeds for a kernel to know their answers. An untimed one keeps near the stated seed,
    because a task can make values of it: GPU MODE's sort adds it to every element, so a large one makes them all equal.
    """
    stated = workload.sizes.get("seed")
    if workload.is_timed or not isinstance(stated, int):
        return _MOST_SEEDS
    return min(max(2 * stated, _FEWEST_SEEDS), _MOST_SEEDS)
