"""What the caller and the workers that compile or disassemble say to each other."""

from pathlib import Path

from reverify.build.requests import BuildRequest
from schemas.record import Record


class Compile(Record):
    build: BuildRequest
    module_name: str = ""


class MakeShim(Record):
    with_cuda: bool


class Compiled(Record):
    errors: str | None = None
    """The compiler's output, if it failed."""


class Disassemble(Record):
    library: Path
