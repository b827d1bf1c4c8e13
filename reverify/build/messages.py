"""What the caller and the workers that compile say to each other."""

from reverify.build.requests import BuildRequest
from schemas.record import Record
from schemas.verification import MachineCode


class Compile(Record):
    build: BuildRequest
    module_name: str = ""


class MakeShim(Record):
    with_cuda: bool


class Compiled(Record):
    errors: str | None = None
    """The compiler's output, if it failed."""
    machine_code: MachineCode = MachineCode()
