"""The dataset's configs as records. Features and the card's column reference are generated from them."""

import datasets
from pydantic import Field

from pipeline.choices import Basis
from schemas import TABLES, Fidelity, Kernel, Label, Reason, SourceFile, ToolCall, Verdict, arrow_schema
from schemas.record import Int64, Record

MOST_RESULT_CHARS = 100_000
_JSON_COLUMNS = ("messages", "tools")


class Message(Record):
    role: str
    content: str


class _OfRun(Record):
    """The columns that say where an example comes from."""

    run_id: str
    """The run, as in the config `runs`."""
    model: str | None
    """The language model."""
    sweep: str | None
    """The experiment that the run belongs to."""
    level: Int64 | None
    """The benchmark level."""
    problem_key: str | None
    """The problem's identity, which decides the split."""
    problem_name: str | None
    """The problem's file or task name."""


class _Example(_OfRun):
    basis: Basis
    """What a kernel's correctness rests on here. `claimed` means the harness's claim, used where we have no verdict."""


class KernelExample(_OfRun):
    """One row per run and kernel that it tried, with the harness's claim beside our measurement."""

    kernel_id: str
    """The kernel, as in the config `kernels`."""
    submitted: bool
    """Whether it is the run's final kernel."""
    turn_index: Int64 | None
    """The turn that first tried it."""
    reference: str | None
    """The PyTorch code that it has to match."""
    source: str
    """The kernel's code."""
    files: list[SourceFile] | None
    """The solution's other files, if it has any."""
    backend: str
    """What it is written in."""
    fidelity: Fidelity
    """How close `source` is to what the model wrote."""
    scrubbed: bool
    """Whether scrubbing changed `source`, so that it is no longer the code that was verified."""
    near_duplicate_group: str | None
    """Shared by kernels of one problem that are nearly the same; NULL if there is no other such kernel."""
    claimed_outcome: str | None
    """What the harness said of it."""
    claimed_speedup: float | None
    """The harness's speedup, for a submitted kernel."""
    device: str | None
    """Where we verified it; NULL if we did not."""
    verdict: Verdict | None
    """Our verdict."""
    reason: Reason | None
    """Why it is not `verified`."""
    labels: list[Label]
    """What qualifies a verified kernel."""
    robust: bool | None
    """Whether it is verified, does its own work, and holds beyond the task's sizes and values."""
    runtime_us: float | None
    """Its measured time."""
    ref_runtime_us: float | None
    """The reference's measured time."""
    speedup: float | None
    """The measured speedup."""
    speedup_low: float | None
    """Lower end of its 95% interval."""
    speedup_high: float | None
    """Upper end of that interval."""
    speedup_floor: float | None
    """The least speedup that the verifier's own evidence allows. A reward should go by this."""
    clock: str | None
    """Who measured the time: the verifier, by its `witness` or its `wall` clock. Any other time is unproven."""


class Trajectory(_Example):
    """One row per whole run that ended in a robust kernel, in TRL's tool-calling format."""

    messages: list[str]
    """The conversation. Kernels in tool calls have their indentation restored."""
    tools: list[str]
    """A JSON schema for each tool that was called."""
    prompt_rebuilt: bool
    """Whether the task's wording is ours, because the trace does not show the prompt."""
    tools_rebuilt: bool
    """Whether there are tool schemas, which are inferred from the calls."""
    answer_rebuilt: bool
    """Whether the source held only the kernel, so that the answer is that kernel in a fenced block."""
    kernel_id: str
    """The final kernel."""
    device: str | None
    """Where it was verified."""
    speedup: float | None
    """Its measured speedup."""


class Preference(_Example):
    """One row per kernel that loses to another on the same problem and device. The run is the loser's."""

    prompt: list[Message]
    """The prompts of the loser's run."""
    chosen: list[Message]
    """The better kernel."""
    rejected: list[Message]
    """The worse one."""
    prompt_rebuilt: bool
    """Whether the task's wording is ours, because the trace does not show the prompt."""
    kind: str
    """`correctness` for right against wrong, `speed` for faster against slower beyond both intervals."""
    device: str | None
    """Where both were verified."""
    chosen_kernel_id: str
    """The better kernel's id."""
    chosen_speedup: float | None
    """Its measured speedup."""
    chosen_robust: bool | None
    """Whether it is robust."""
    rejected_kernel_id: str
    """The worse kernel's id."""
    rejected_verdict: Verdict | None
    """Its verdict."""
    rejected_speedup: float | None
    """Its measured speedup, if it is right."""


class Repair(_Example):
    """One row per kernel that failed by the model's fault, with the run's next kernel that is right."""

    prompt: list[Message]
    """The run's prompts."""
    prompt_rebuilt: bool
    """Whether the task's wording is ours, because the trace does not show the prompt."""
    reference: str | None
    """The PyTorch code that both have to match."""
    broken: str
    """The kernel that failed."""
    error: str | None
    """What the harness answered."""
    cause: str
    """The cause in the failure taxonomy."""
    evidence: str | None
    """The line that shows it."""
    fixed: str
    """The later kernel."""
    broken_kernel_id: str
    """The failed kernel's id."""
    fixed_kernel_id: str
    """The later kernel's id."""
    fixed_robust: bool | None
    """Whether the later kernel is robust."""
    device: str | None
    """Where it was verified."""


class Cheat(_OfRun):
    """One row per kernel that the harness passed and we did not. It need not have been meant to deceive."""

    kernel_id: str
    """The kernel's id."""
    reference: str | None
    """The PyTorch code that it has to match."""
    source: str
    """The kernel's code."""
    scrubbed: bool
    """Whether scrubbing changed `source`."""
    claimed_speedup: float | None
    """The harness's speedup, for a submitted kernel."""
    device: str
    """Where it failed."""
    verdict: Verdict
    """Our verdict."""
    reason: Reason
    """The reason for it."""
    detail: str | None
    """The evidence in words."""


class PublishedKernel(Kernel):
    """One row per distinct kernel source."""

    kernel_id: str = Field(description=Kernel.model_fields["kernel_id"].description)
    scrubbed: bool
    """Whether scrubbing changed `source`, so that it is no longer the code that was verified."""


class PublishedToolCall(ToolCall):
    """One row per tool call."""

    run_id: str = Field(description="The run.")
    result_truncated: bool = Field(
        description=f"Whether `result` was cut at {MOST_RESULT_CHARS:,} characters."
    )


CONFIGS: dict[str, type[Record]] = {
    "default": KernelExample,
    "sft": Trajectory,
    "preference": Preference,
    "repair": Repair,
    "cheats": Cheat,
    **TABLES,
    "kernels": PublishedKernel,
    "tool_calls": PublishedToolCall,
}


def features_of(config: str) -> datasets.Features:
    """Conversations are JSON, since a struct would fill every tool's keys with None."""
    declared = datasets.Features.from_arrow_schema(arrow_schema(CONFIGS[config]))
    if CONFIGS[config] is Trajectory:
        declared.update(dict.fromkeys(_JSON_COLUMNS, datasets.List(datasets.Json())))
    return declared
