"""The seeds that are given to a task which takes one as an argument. It needs no torch."""

from schemas import Workload

_FEWEST_SEEDS, _MOST_SEEDS = 2**14, 2**31


def seed_limit(workload: Workload) -> int:
    """Each draw gets a seed below this, which is near the one that the task states.

    A task can make values of its seed: GPU MODE's sort adds it to every element, so a large one makes them all equal.
    The random numbers do not come from so small a seed, since the task's own seeding is ignored.
    """
    stated = workload.sizes.get("seed")
    return min(max(2 * stated, _FEWEST_SEEDS), _MOST_SEEDS) if isinstance(stated, int) else _MOST_SEEDS
