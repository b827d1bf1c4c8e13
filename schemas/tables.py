"""The public tables by name."""

from schemas.code import Kernel, Problem
from schemas.record import Record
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
from schemas.verification import Counterexample, Measurement, Verification

TABLES: dict[str, type[Record]] = {
    "sources": Source,
    "runs": Run,
    "run_sources": RunSource,
    "run_aliases": RunAlias,
    "subagents": Subagent,
    "prompts": Prompt,
    "turns": Turn,
    "tool_calls": ToolCall,
    "kernels": Kernel,
    "problems": Problem,
    "problem_sets": ProblemSet,
    "claims": Claim,
    "verifications": Verification,
    "measurements": Measurement,
    "counterexamples": Counterexample,
}

OF_A_VERIFICATION = ("measurements", "counterexamples")
"""The tables whose rows belong to a verification, and go wherever it goes."""
