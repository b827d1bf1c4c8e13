"""From a failure to the smallest and plainest input that still fails so, and to the rule behind it."""

from dataclasses import replace
from time import monotonic

from reverify.judge.probes import at_shapes
from reverify.proof.recipe import Arrangement, Change
from reverify.search.attempts import Attempts, Broken, Result, Variation
from reverify.search.ways import Axes
from schemas import Breakage, Effect

_SMALL_SIZES = (1, 2, 4, 8, 16, 32, 64, 128, 256, 1024)
_DOES = {Effect.WRONG: "Wrong", Effect.CRASHED: "Crashes", Effect.RAISED: "Raises an error"}
_WHEN = {
    Change.SIGNED: "on values of both signs",
    Change.SHIFTED: "on values that are shifted below zero",
    Change.OFFSET: "on values with a large common offset",
    Change.SUNKEN: "on values far below zero",
    Change.HUGE: "on values near 100, whose exponential overflows",
    Change.TINY: "on values a thousand times smaller",
    Change.ZEROS: "on inputs that are all zero",
    Change.TIES: "when many values are equal",
    Change.REPEATED_INDICES: "when indices repeat",
    Arrangement.UNALIGNED: "when an input starts one element into its storage",
    Arrangement.TRANSPOSED: "when an input is a transposed view",
    Arrangement.STRIDED: "when an input is a strided view",
}


class Shrinker:
    """Shrinks one failure. Each step is given up once the deadline has passed."""

    def __init__(self, attempts: Attempts, base: Axes, small: Axes, broken: Broken, deadline: float) -> None:
        self.smallest = broken
        self._attempts = attempts
        self._base = base
        self._small = small
        self._deadline = deadline
        self._rule: str | None = None

    def shrink(self) -> None:
        variation = self.smallest.variation
        if variation.in_domain or variation.earlier is not None:
            return
        right_size = variation.axis and self._find_rule(variation.axis)
        for axis, size in sorted((self._base | variation.resized).items(), key=lambda item: -item[1]):
            for smaller in (one for one in _SMALL_SIZES if one < size and axis != variation.axis):
                tried = self.smallest.variation.at(**{axis: smaller})
                twin = tried.at(**{variation.axis: right_size}) if variation.axis and right_size else tried
                # It must fail for the same cause, so without that cause it must be right.
                if self._is_right(replace(twin, change=None, arrangement=None)) and self._fails(tried):
                    break
        if not variation.change:
            self._fails(replace(self.smallest.variation, change=Change.PLAIN))

    def description(self) -> str:
        broken, variation = self.smallest, self.smallest.variation
        if variation.earlier is not None:
            when = "when the same model was first called at other sizes"
        elif variation.kind is Breakage.SIZES:
            when = self._rule or "on other sizes that the problem draws"
        elif variation.in_domain:
            when = (
                "on some calls with the same input"
                if variation.repeats > 1
                else "on another of the task's draws"
            )
        else:
            when = _WHEN[variation.arrangement or variation.change or Change.SIGNED]
            when = f"{self._rule}, {when}" if self._rule else when
        return f"{_DOES[broken.effect]} {when}, as {at_shapes(broken.shapes)}: {broken.failure.detail}"

    def _find_rule(self, axis: str) -> int:
        """Finds which sizes of the axis fail, and shrinks it on the way.

        Returns a size at which the kernel is right.
        """
        found = self.smallest.variation
        size, usual = found.resized[axis], self._small.get(axis, self._base[axis])
        usual = self._base[axis] if usual == size else usual
        self._rule = f"when `{axis}` is {size:,}, though not when it is {usual:,}"
        if size == 1 and self._is_right(found.at(**{axis: 2})):
            self._rule = f"when `{axis}` is 1"
            return usual
        for multiple in (m for m in _SMALL_SIZES[1:] if size % m and usual % m == 0):
            odd_one = (size // multiple + 1 | 1) * multiple
            if self._is_right(found.at(**{axis: odd_one})) and odd_one != usual:
                if self._fails(found.at(**{axis: odd_one + multiple // 2}), keep=False):
                    self._rule = f"when `{axis}` is not a multiple of {multiple}"
                    any(
                        self._fails(found.at(**{axis: s}))
                        for s in (multiple + 1, multiple + multiple // 2)
                        if s < size
                    )
                    return odd_one
                break
        right, wrong = usual, size
        while abs(wrong - right) > 1 and monotonic() < self._deadline:
            middle = (right + wrong) // 2
            tried = found.at(**{axis: middle})
            right, wrong = (right, middle) if self._fails(tried, keep=size > usual) else (middle, wrong)
        if abs(wrong - right) == 1:
            beyond = f"over {right:,}" if wrong > right else f"under {right:,}"
            is_only = right == usual and self._fails(found.at(**{axis: 2 * right - wrong}), keep=False)
            self._rule = f"when `{axis}` is {f'not {right:,}' if is_only else beyond}"
        return usual

    def _is_right(self, variation: Variation) -> bool:
        return monotonic() < self._deadline and self._attempts.attempt(variation) is Result.RIGHT

    def _fails(self, variation: Variation, *, keep: bool = True) -> bool:
        result = self._attempts.attempt(variation) if monotonic() < self._deadline else Result.NO_TEST
        if not (isinstance(result, Broken) and result.effect is self.smallest.effect):
            return False
        self.smallest = result if keep else self.smallest
        return True
