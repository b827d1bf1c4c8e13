"""The warehouse's tables as typed records. Arrow schemas, docs and dataset cards are generated from them."""

from schemas.arrow import arrow_schema
from schemas.code import Kernel, Problem, Solution, SourceFile, Spec, Tolerance, Workload
from schemas.enums import (
    CallKind,
    Clock,
    Damage,
    Fidelity,
    Harness,
    Label,
    Precision,
    Reason,
    SourceStatus,
    Symptom,
    Verdict,
)
from schemas.tables import TABLES
from schemas.traces import (
    Claim,
    ProblemSet,
    Prompt,
    Run,
    RunAlias,
    RunSource,
    Source,
    Subagent,
    ToolCall,
    Turn,
)
from schemas.verification import Measurement, Verification

__all__ = [
    "TABLES",
    "CallKind",
    "Claim",
    "Clock",
    "Damage",
    "Fidelity",
    "Harness",
    "Kernel",
    "Label",
    "Measurement",
    "Precision",
    "Problem",
    "ProblemSet",
    "Prompt",
    "Reason",
    "Run",
    "RunAlias",
    "RunSource",
    "Solution",
    "Source",
    "SourceFile",
    "SourceStatus",
    "Spec",
    "Subagent",
    "Symptom",
    "Tolerance",
    "ToolCall",
    "Turn",
    "Verdict",
    "Verification",
    "Workload",
    "arrow_schema",
]
