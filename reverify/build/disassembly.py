"""Reading the machine code of built files in the background, since no kernel should wait half a second for that."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from reverify.build.machine_code import DUMP_TIMEOUT_S, read_machine_code
from reverify.build.messages import Disassemble
from reverify.resources import usable_cores
from reverify.sandbox.channel import Channel, Done, GarbledError
from reverify.sandbox.launcher import BACKGROUND, Launcher
from reverify.sandbox.messages import Role
from schemas.verification import MachineCode


class Disassembler:
    def __init__(self, launcher: Launcher) -> None:
        self._launcher = launcher
        self._pool = ThreadPoolExecutor(usable_cores())
        """It is not the builds' pool, where a verdict could wait behind a minute's compilation."""

    def submit(self, library: Path) -> Future[MachineCode]:
        return self._pool.submit(self._read, library)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _read(self, library: Path) -> MachineCode:
        with self._launcher.start(Role.DISASSEMBLE, niceness=BACKGROUND) as worker:
            try:
                return worker.channel.ask(Disassemble(library=library), MachineCode, 3 * DUMP_TIMEOUT_S)
            except (EOFError, GarbledError, TimeoutError):
                return MachineCode()


def disassemble_one(caller: Channel) -> None:
    """The worker's side."""
    caller.ask(read_machine_code(caller.receive(Disassemble).library), Done)
