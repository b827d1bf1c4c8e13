"""A run's kernels in the order in which it tried them, for telling progress from noise."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from pipeline.analytics.database import Row
from pipeline.analytics.story import Story


class Change(StrEnum):
    FASTER = "faster"
    SLOWER = "slower"
    NOISE = "within noise"


class Attempt(NamedTuple):
    turn_index: int
    verdict: Row
    is_submitted: bool
    change: Change | None
    """Against the best attempt before it on the same device. Intervals that overlap show no change."""


def attempts_of(story: Story) -> Iterator[Attempt]:
    """The run's attempts that have a verdict."""
    first_turns: dict[str, int] = {}
    for turn in story.turns:
        for call in turn["calls"]:
            first_turns.setdefault(call["kernel_id"], turn["turn_index"])
    best: dict[str, Row] = {}
    for kernel_id, turn_index in first_turns.items():
        for verdict in story.verdicts_of(kernel_id)[:1]:
            change = None
            if verdict["speedup_low"]:
                before = best.setdefault(verdict["device"], verdict)
                change = None if before is verdict else _change(before, verdict)
                best[verdict["device"]] = max(before, verdict, key=lambda one: one["speedup"])
            yield Attempt(turn_index, verdict, kernel_id == story.run["final_kernel_id"], change)


def _change(before: Row, after: Row) -> Change:
    if after["speedup_low"] > before["speedup_high"]:
        return Change.FASTER
    return Change.SLOWER if after["speedup_high"] < before["speedup_low"] else Change.NOISE
