"""What came of one workload, on its way from the judge to the rows of `verifications` and `measurements`."""

from dataclasses import dataclass, field
from typing import Self

from reverify.errors import NotVerifiedError
from reverify.proof.recipe import Proof
from schemas import Label, Precision, Reason, Symptom, Verdict
from schemas.verification import (
    Accuracy,
    Activity,
    Bandwidth,
    CompiledBaseline,
    Counters,
    Energy,
    MachineCode,
    Memory,
    Sanitized,
    Searched,
    Timing,
)


@dataclass
class Outcome:
    """Each stage fills in the groups of columns that it finds. Without a reason, the kernel is verified."""

    reason: Reason | None = None
    detail: str | None = None
    labels: list[Label] = field(default_factory=list)
    symptom: Symptom | None = None
    missing: str | None = None
    unless_confirmed: Reason | None = None
    """As in NotVerifiedError."""
    was_killed: bool = False
    """Whether it rests on a process's death that need not have been that process's doing."""
    rests_on_free_memory: bool = False
    """Whether the kernel was blamed because of how much memory was free, which other processes can change."""
    precision: Precision | None = None
    tolerance: float | None = None
    timing: Timing = field(default_factory=Timing)
    activity: Activity = field(default_factory=Activity)
    accuracy: Accuracy = field(default_factory=Accuracy)
    memory: Memory = field(default_factory=Memory)
    bandwidth: Bandwidth = field(default_factory=Bandwidth)
    compiled: CompiledBaseline = field(default_factory=CompiledBaseline)
    energy: Energy = field(default_factory=Energy)
    sanitized: Sanitized = field(default_factory=Sanitized)
    counters: Counters = field(default_factory=Counters)
    machine_code: MachineCode = field(default_factory=MachineCode)
    searched: Searched = field(default_factory=Searched)
    proofs: list[Proof] = field(default_factory=list)
    other_processes: int | None = None
    containment: list[str] | None = None
    log: str | None = None

    @classmethod
    def of(cls, failure: NotVerifiedError) -> Self:
        return cls(
            failure.reason,
            failure.detail,
            symptom=failure.symptom,
            missing=failure.missing,
            unless_confirmed=failure.unless_confirmed,
        )

    @classmethod
    def not_reached(cls) -> Self:
        return cls(Reason.NOT_REACHED, "Another workload ended the verification.")

    @property
    def verdict(self) -> Verdict:
        return self.reason.verdict if self.reason else Verdict.VERIFIED
