"""What the caller tells the zygote, and what it hears from a worker and its keeper."""

import signal
from enum import StrEnum, auto
from pathlib import Path

from schemas.record import Record


class Role(StrEnum):
    """What a worker is started for. `reverify.roles` has the code of each."""

    COMPILE = auto()
    DISASSEMBLE = auto()
    MAKE_SHIM = auto()
    REHEARSE = auto()
    INSTRUMENTED = auto()
    STAND_BY = auto()


class Spawn(Record):
    """It comes with three descriptors: the worker's channel, and its keeper's control line and report."""

    role: Role
    environment: dict[str, str]
    scratch: Path
    readable: list[Path]
    memory_limit_bytes: int
    niceness: int
    landlock: bool


class Contained(Record):
    """A worker's first message."""

    walls: list[str]


class Ending(Record):
    """A keeper's only report."""

    exit_code: int | None = None
    over_memory: bool = False
    log: str = ""
    cpu_s: float = 0.0
    """Of the worker and all its descendants."""

    @property
    def was_killed(self) -> bool:
        """Whether a worker that ended unasked may have been killed from outside, as by Linux when memory is short."""
        return self.exit_code in (None, -signal.SIGKILL) and not self.over_memory

    def __str__(self) -> str:
        if self.over_memory:
            return "used more host memory than it is allowed"
        if self.exit_code is None:
            return "was lost"
        if self.exit_code < 0:
            return f"was ended by a signal ({signal.strsignal(-self.exit_code)})"
        return f"exited with code {self.exit_code}"
