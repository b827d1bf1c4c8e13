"""Finding errors that stay in one place.

A matched ratio is meant for rounding errors, which can be anywhere. But a kernel that always skips
some rows passes it too.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from reverify.judge.acceptance import Comparison
from reverify.judge.structure import Pair

DRAWS = 5


class StuckPlaces:
    """The elements that were outside the tolerance on every draw so far."""

    def __init__(self, grossly_off: float) -> None:
        self._grossly_off = grossly_off
        self._draws = 0
        self._places: dict[str, Tensor] = {}
        self._shapes: dict[str, torch.Size] = {}
        self._gross: set[str] = set()

    def note(self, pairs: Sequence[Pair], comparisons: Sequence[Comparison]) -> None:
        """Notes the outliers of whole outputs that were right."""
        earlier, self._places = self._places, {}
        for (name, _, want, _), comparison in zip(pairs, comparisons, strict=True):
            if (places := comparison.outliers) is not None and (name in earlier or not self._draws):
                self._places[name] = places[torch.isin(places, earlier[name])] if self._draws else places
                self._shapes[name] = want.shape
                if comparison.to_reference.worst > self._grossly_off:
                    self._gross.add(name)
        self._draws += 1

    def evidence(self) -> str | None:
        for name, places in self._places.items():
            if self._draws >= DRAWS and len(places) and name in self._gross:
                first = [int(number) for number in np.unravel_index(int(places[0]), self._shapes[name])]
                return f"{name} is wrong in the same {len(places):,} places on {self._draws} draws, such as {first}"
        return None
