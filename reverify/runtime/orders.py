"""What a judge tells a runner, and what the runner answers. Unless it says otherwise, an order gets `Done`.

In place of any answer, the runner can send a `Failure`, or ask for a build with a `BuildRequest`.
"""

from enum import StrEnum, auto
from pathlib import Path

from pydantic import PositiveInt

from reverify.contracts import Case
from reverify.proof.recipe import Arrangement
from reverify.runtime.arena import Ticket
from reverify.runtime.layout import Layout
from reverify.runtime.trace import Trace
from schemas import Harness, Solution
from schemas.record import Int64, Record
from schemas.verification import MachineCode


class Attach(Record):
    ticket: Ticket


class ShowGate(Record):
    """Let the device reach the gate."""


class Load(Record):
    case: Case
    solution: Solution | None
    """None for the twin, which holds the reference."""
    prepared: Path | None


class TurnTo(Record):
    """Get ready for another workload of the same problem. The judge has let go of the runner's memory."""

    case: Case
    keeps_model: bool = False


class Construct(Record):
    """Answered with `Constructed`."""

    arguments: Layout | None
    """None if they cannot be sent, such as classes and functions. The runner then makes them itself."""
    harness: Harness
    varied: bool
    effects: list[int]
    """The positions of the inputs that are handed back with every call's outputs."""


class Constructed(Record):
    weight_shapes: dict[str, list[int]]
    has_own_loader: bool


class CopyWeights(Record):
    weights: Layout
    strict: bool


class Call(Record):
    """An untimed call. Answered with `Outputs`."""

    inputs: Layout
    seed: int
    arrangement: Arrangement | None = None
    trace: bool = False
    repeats: int = 0
    """How many more calls follow it back to back, to warm the host up."""


class Outputs(Record):
    layout: Layout
    """In the arena for outputs."""
    trace: Trace = Trace()
    machine_code: MachineCode = MachineCode()
    """Of what a traced call launched, where its language can tell."""
    events_us: float | None = None
    """The call's time by the runner's own events, if they were asked for."""


class GuardedCall(Record):
    """An untimed call with guard bands. Answered with `Strays`."""

    inputs: Layout
    seed: int
    precedes_undoing: bool


class Stray(Record):
    """A write outside a tensor."""

    input: int | None
    """Its position, or None for a tensor that the call allocated."""
    shape: list[int]
    is_before: bool = False


class Strays(Record):
    first: Stray | None


class UndoneCall(Record):
    """After a `GuardedCall`: the last `Call` again, with its own writes undone. Answered with `Survived`."""

    inputs: Layout
    seed: int
    outputs: Layout
    """Where that call left them."""


class Survived(Record):
    survived: bool


class Method(StrEnum):
    """How a timed call starts and ends."""

    WITNESSED = auto()
    """Its work is queued behind the gate. Nothing marks its end."""
    QUEUED = auto()
    """Its work is queued behind the gate, and the device raises a signal after it."""
    FROM_IDLE = auto()
    """The host waits at the gate, and the device raises a signal after the work."""
    ROUND_TRIP = auto()
    """The host waits at the gate, and answers once the outputs are in their arena."""


class Drill(Record):
    """Work of our own that stands in for the model, to calibrate a clock. By default it is an empty launch."""

    pause_ns: int = 0
    copy_bytes: int = 0
    launches: int = 1
    """How many empty launches."""
    then_wait: bool = False
    """Whether the host waits for the device afterwards."""


class TimedCall(Record):
    """Answered with `Done` before the call begins, and with `Returned` after it."""

    number: int
    method: Method
    inputs: Layout
    """Where they will lie once the gate opens."""
    inputs_start: int
    seed: int
    drill: Drill | None
    events: bool


class Returned(Record):
    outputs: Layout | None
    """Where they lie, or will once the queued work has run. None if the judge cannot reach them there."""


class Compiling(Record):
    """It can come before any answer, and gives the runner more time for that."""


class Collect(Record):
    """Wait for the timed call's work to end. Answered with `Outputs`."""


class Pin(Record):
    core: int | None
    """The only core for the main thread. None frees it."""


class AllowTf32(Record):
    allowed: bool


class Repeat(Record):
    """Call the model back to back for so long. Answered with `Repeated`."""

    inputs: Layout
    seconds: float


class Repeated(Record):
    calls: PositiveInt


class Inspect(Record):
    """Answered with `Inspection`."""


class Inspection(Record):
    has_compiled: bool
    peak_memory_bytes: Int64 | None


Order = (
    Attach
    | ShowGate
    | Load
    | TurnTo
    | Construct
    | CopyWeights
    | Call
    | GuardedCall
    | UndoneCall
    | TimedCall
    | Collect
    | Pin
    | AllowTf32
    | Repeat
    | Inspect
)
