"""How to make an input again, and call a kernel on it, in any process."""

from enum import StrEnum, auto

from reverify.contracts import Sizes
from schemas import Breakage, Effect, Reason, Verdict
from schemas.record import Record


class Change(StrEnum):
    """What is done to the drawn values. `reverify.runtime.variations` has each by this name."""

    SIGNED = auto()
    SCALED = auto()
    SHIFTED = auto()
    OFFSET = auto()
    SUNKEN = auto()
    HUGE = auto()
    TINY = auto()
    ZEROS = auto()
    TIES = auto()
    PLAIN = auto()
    REPEATED_INDICES = auto()
    OTHER_WEIGHTS = auto()


class Arrangement(StrEnum):
    """How the inputs lie in memory."""

    UNALIGNED = auto()
    TRANSPOSED = auto()
    STRIDED = auto()
    CHANNELS_LAST = auto()
    PADDED = auto()
    """Packed, but followed by other values, so that a read past the end shows."""


class Draw(Record):
    input_seed: int
    call_seed: int
    """For random numbers inside `forward`. The runner learns it, so it says nothing of the inputs."""
    sizes: Sizes = Sizes.BASE
    on_device: bool = False
    """Whether the values were drawn there, by its own generator."""
    ignores_own_seeds: bool = False
    """Whether the problem was kept from seeding itself."""
    change: Change | None = None
    arrangement: Arrangement | None = None


class Recipe(Record):
    draw: Draw
    resized: dict[str, int] = {}
    earlier: dict[str, int] | None = None
    """The sizes of a call that the same model must have had before."""
    calls: int = 1
    """How many calls the kernel may need before it fails."""
    pairing: dict[str, str] | None = None
    """The reference's weights that the kernel was given, by its own names for them."""
    varied_weights: bool = False
    float_indices: bool = False
    guard_bands: bool = False
    effects: list[int] = []
    is_random: bool = False
    """Whether the reference draws random numbers. In fp64 it would draw others, so that answer says nothing."""
    by_likeness: bool = False
    """Whether the kernel may draw its own, and is wrong only if its output is unlike all of the reference's."""
    is_strict: bool = True
    """Whether it is held to the task's tolerance, and not only to gross errors."""
    tolerance: tuple[float, float]
    gross: float
    matched_ratio: float = 1.0


class Proof(Record):
    kind: Breakage
    effect: Effect
    in_domain: bool
    description: str
    recipe: Recipe


def effect_of(reason: Reason) -> Effect | None:
    """How the failure shows, or None if an input cannot be blamed for it."""
    if reason.verdict is Verdict.WRONG:
        return Effect.WRONG
    if reason.verdict is Verdict.CRASHED:
        return Effect.RAISED if reason is Reason.EXCEPTION else Effect.CRASHED
    return None
