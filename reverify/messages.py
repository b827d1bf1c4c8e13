"""What the caller says to judges, rehearsals and instrumented calls, and what they say back.

Any of those can also send a `BuildRequest`, which the caller answers with `Built`.
"""

from enum import StrEnum, auto
from pathlib import Path

from reverify.build.requests import BuildRequest
from reverify.contracts import Case
from reverify.instruments import Tool
from reverify.job import Settings
from reverify.outcome import Outcome
from reverify.proof.recipe import Proof
from schemas import Breakage, Solution
from schemas.record import Record

PREPARED = "prepared.zip"
"""Where in its scratch folder a rehearsal leaves what it compiled ahead."""


class Rehearse(Record):
    """Load a kernel without a GPU. Answered with `Done` or a `Failure`."""

    cases: list[Case]
    solution: Solution
    device_name: str
    architecture: str
    discover: bool
    """Only name the builds that it asks for, and wait for none."""
    compile_ahead: bool


class RunInstrumented(Record):
    """Call a verified kernel under a tool. Answered with a `ToolReport`."""

    tool: Tool
    case: Case
    solution: Solution
    float_indices: bool
    readable: list[Path]


class ToolReport(Record):
    text: str
    trouble: str | None
    """Why the call did not finish."""


class Seat(StrEnum):
    """What a process that stands by on a device can become."""

    JUDGE = auto()
    """It answers with `Done` once it has warmed up."""
    RUNNER = auto()
    """It holds the kernel, and lasts until the next runner."""
    TWIN = auto()
    """A runner that holds the reference, and lasts as long as the judge."""


class TakeSeat(Record):
    seat: Seat


class Verify(Record):
    """A job, for a judge. It sends a `Finding` for each workload that it reaches, and then `Done` or `Spent`."""

    cases: list[Case]
    solution: Solution
    settings: Settings
    seed: int
    prepared: Path | None
    """An archive of what the solution's languages compiled ahead."""
    unsafe_probes: list[str] = []
    """The probes on which this reference has brought a judge down."""
    skipped: list[int] = []
    """The positions of the workloads that an earlier judge has settled."""

    def times(self, position: int) -> bool:
        return self.cases[position].workload.is_timed


class Search(Record):
    """Look for an input that breaks a verified kernel. Answered with `Discovery`s, `Tried`, and `Done` or `Spent`."""

    verify: Verify
    seconds: float
    found: list[tuple[Breakage, bool]] = []
    """The kinds that an earlier judge has found, each with whether it was in the domain."""


class Discovery(Record):
    position: int
    proof: Proof | None = None
    failure: Outcome | None = None
    """In place of a proof, if it changes the verdict."""


class Tried(Record):
    position: int
    inputs: int


class Heartbeat(Record):
    """The judge is still at work."""


class PhaseBegun(Record):
    name: str


class Holding(Record):
    """Whatever happens next happens on this workload."""

    position: int


class Probing(Record):
    name: str | None
    """None once the probe is over."""


class NoWitness(Record):
    """The kernel that is about to be loaded will be timed by the wall clock."""

    why: str


class TimingOver(Record):
    """Other processes may start on the device again."""

    resumes: bool = False
    """Whether the job will be timed again, in new runners."""


class WantRunner(Record):
    """Answered with `Done`, and two descriptors: a fresh process's channel and its keeper's control line."""

    seat: Seat


class WantQuiet(Record):
    """Answered with `Done` once none of our other processes is starting or ending on the device."""

    alone: bool
    """Whether the kernel's runner is to end first."""


class Spent(Record):
    """The judge is of no further use."""

    outcome: Outcome
    """For the workload that it held."""


class Finding(Record):
    position: int
    outcome: Outcome
    runner: int = -1
    """Which of the kernel's runners the verdict comes from."""
    runner_died: bool = False
    """If so, only the caller can tell how."""
    limit_is_low: bool = False
    """Whether an honest kernel could need more host memory than a process is allowed."""


JudgesNews = Heartbeat | PhaseBegun | Holding | Probing | NoWitness | TimingOver | Finding | Discovery | Tried
JudgesRequest = BuildRequest | WantRunner | WantQuiet
