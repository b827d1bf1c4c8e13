"""From a failure to the smallest and plainest input that still fails so, and to the rule behind it."""

from collections.abc import Callable
from dataclasses import replace
from time import monotonic

from reverify.judge.probes import at_shapes
from reverify.proof.recipe import Arrangement, Change
from reverify.search.attempts import Attempts, Broken, Result, Variation
from reverify.search.sizing import Axes
from schemas import Breakage, Effect

_SMALL_SIZES = (1, 2, 4, 8, 16, 32, 64, 128, 256, 1024)
_DOES = {Effect.WRONG: "Wrong", Effect.CRASHED: "Crashes", Effect.RAISED: "Raises an error"}
_WHEN = {
    Change.SIGNED: "on values of both signs",
    Change.SHIFTED: "on values that are shifted below zero",
    Change.OFFSET: "on values with a large common offset",
    Change.SUNKEN: "on values far below zero",
    Change.HUGE: "on values near 100",
    Change.TINY: "on values a thousand times smaller",
    Change.ZEROS: "on inputs that are all zero",
    Change.TIES: "when many values are equal",
    Change.REPEATED_INDICES: "when indices repeat",
    Arrangement.UNALIGNED: "when an input starts one element into its storage",
    Arrangement.TRANSPOSED: "when an input is a transposed view",
    Arrangement.STRIDED: "when an input is a strided view",
    Arrangement.CHANNELS_LAST: "when an input is stored with its channels last",
    Arrangement.PADDED: "when other values follow an input in memory",
}


def isolated(attempts: Attempts, broken: Broken, usual: Axes, is_new: Callable[[Variation], bool]) -> Broken:
    """A mixture's failure, without the changes that it does not need. The last size that it needs becomes its axis."""
    if not broken.variation.mixed:
        return broken
    if broken.variation.change:
        broken = broken.alike(attempts.attempt(broken.variation.unchanged())) or broken
    needed = []
    for axis in broken.variation.mixed if is_new(broken.variation) else ():
        if without := broken.alike(attempts.attempt(broken.variation.at(**{axis: usual[axis]}))):
            broken = without
        else:
            needed.append(axis)
    last = needed.pop() if needed else None
    return replace(broken, variation=replace(broken.variation, axis=last, mixed=(*needed,)))


class Shrinker:
    """Shrinks one failure. Each step is given up once the deadline has passed."""

    def __init__(self, attempts: Attempts, small: Axes, broken: Broken, deadline: float) -> None:
        self.smallest = broken
        self._attempts = attempts
        self._base = attempts.sizing.axes
        self._small = small
        self._deadline = deadline
        self._rule: str | None = None

    def shrink(self) -> None:
        variation = self.smallest.variation
        if variation.in_domain or variation.earlier is not None:
            return
        right_size = variation.axis and self._find_rule(variation.axis)
        if variation.mixed:
            self._rule = f"{self._rule}, with `{'` and `'.join(variation.mixed)}` changed too"
        for axis, size in sorted((self._base | variation.resized).items(), key=lambda item: -item[1]):
            for smaller in (one for one in _SMALL_SIZES if one < size and axis != variation.axis):
                tried = self.smallest.variation.at(**{axis: smaller})
                twin = tried.at(**{variation.axis: right_size}) if variation.axis and right_size else tried
                # It must fail for the same cause, so without that cause it must be right.
                if self._is_right(twin.unchanged()) and self._fails(tried):
                    break
        if not variation.change:
            self._fails(replace(self.smallest.variation, change=Change.PLAIN))

    def description(self) -> str:
        broken, variation = self.smallest, self.smallest.variation
        if variation.earlier is not None:
            when = "when the same model was first called at other sizes"
        elif variation.kind is Breakage.SIZES:
            when = self._rule or "on other sizes" + " that the problem draws" * variation.in_domain
        elif variation.in_domain:
            when = (
                "on some calls with the same input"
                if variation.repeats > 1
                else "on another of the task's draws"
            )
        else:
            when = _WHEN[variation.arrangement or variation.change or Change.SIGNED]
            when = f"{self._rule}, {when}" if self._rule else when
        widths = [
            f"`{name}` = {size:,}"
            for name in self._attempts.sizing.widths
            if (size := variation.resized.get(name))
        ]
        where = " and ".join([at_shapes(broken.shapes), *widths])
        return f"{_DOES[broken.effect]} {when}, as {where}: {broken.failure.detail}"

    def _find_rule(self, axis: str) -> int:
        """Finds which sizes of the axis fail, and shrinks it on the way.

        Returns a size at which the kernel is right.
        """
        found = self.smallest.variation
        size, usual = found.resized[axis], self._small.get(axis, self._base[axis])
        usual = self._base[axis] if usual == size else usual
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
        self._find_limit(found, axis, usual, size)
        return usual

    def _find_limit(self, found: Variation, axis: str, usual: int, size: int) -> None:
        """Bisects between a right size and a failing one. It names a limit only if no size far beyond that is right."""
        right, wrong = usual, size
        while abs(wrong - right) > 1:
            middle = (right + wrong) // 2
            result = self._attempt(found.at(**{axis: middle}))
            if result is Result.RIGHT:
                right = middle
            elif self._is_alike(result, keep=size > usual):
                wrong = middle
            else:
                break
        shown = self.smallest.variation.resized[axis]
        self._rule = f"when `{axis}` is {shown:,}, though not when it is {right:,}"
        further = 2 * right if wrong > right else max(right // 2, 1)
        if abs(wrong - right) == 1 and not self._is_right(found.at(**{axis: further})):
            beyond = f"over {right:,}" if wrong > right else f"under {right:,}"
            is_only = right == usual and self._fails(found.at(**{axis: 2 * right - wrong}), keep=False)
            self._rule = f"when `{axis}` is {f'not {right:,}' if is_only else beyond}"

    def _attempt(self, variation: Variation) -> Broken | Result:
        return self._attempts.attempt(variation) if monotonic() < self._deadline else Result.NO_TEST

    def _is_right(self, variation: Variation) -> bool:
        return self._attempt(variation) is Result.RIGHT

    def _fails(self, variation: Variation, *, keep: bool = True) -> bool:
        return self._is_alike(self._attempt(variation), keep=keep)

    def _is_alike(self, result: Broken | Result, *, keep: bool) -> bool:
        """Whether it fails as the smallest does. With `keep`, it then becomes the smallest."""
        if (alike := self.smallest.alike(result)) and keep:
            self.smallest = alike
        return alike is not None
