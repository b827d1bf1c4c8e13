"""What a format module returns."""

from dataclasses import dataclass, field
from enum import IntEnum, auto

from schemas import Claim, Kernel, Problem, ProblemSet, Prompt, Run, SourceStatus, ToolCall, Turn
from schemas.record import Record


class Exactness(IntEnum):
    """Which source is believed when they disagree, the most exact first.

    The values are stored, so only append to them.
    """

    CORRECTION = auto()
    NATIVE = auto()
    RESULTS_TABLE = auto()
    PAGE = auto()
    SCRAPE = auto()
    DERIVED_TABLE = auto()
    PUBLISHED = auto()
    EXPORT = auto()


class Account(Record):
    """One file's telling of one run. The source's id is filled in later, as is the run's if it has none."""

    exactness: Exactness
    run: Run
    parent_run_id: str | None = None
    prompts: list[Prompt] = []
    turns: list[Turn] = []
    calls: list[ToolCall] = []
    claims: list[Claim] = []
    kernels: list[Kernel] = []
    problem: Problem | None = None
    problem_set: ProblemSet | None = None
    partial: bool = False
    """Whether the file stops before the run did."""
    wall_slack_s: float = 0.0
    """How far rounding may have moved `run.wall_s`."""
    other_sweep_names: list[str] = []
    source_ids: list[str] = []
    """The file itself first, then those beside it that it drew on."""
    defaults: dict[str, str] = {}
    """Run columns that the user gave for when no source states them."""
    constants: dict[str, str] = {}
    """Fields of a table that the user set. They are in `run` already, and tell two copies of a table apart."""


@dataclass
class Reading:
    accounts: list[Account] = field(default_factory=list)
    status: SourceStatus = SourceStatus.OK
    message: str | None = None

    @classmethod
    def of(
        cls, accounts: list[Account], *, shortfall: str | None = None, note: str | None = None
    ) -> "Reading":
        """A shortfall is something that the accounts lack. A note is anything else that the user should know."""
        message = "; ".join(filter(None, [shortfall, note])) or None
        return cls(accounts, SourceStatus.PARTIAL if shortfall else SourceStatus.OK, message)

    @classmethod
    def skipped(cls, reason: str) -> "Reading":
        return cls(status=SourceStatus.SKIPPED, message=reason)


class UnreadableError(Exception):
    """A file is rejected. The message gives the cause."""
