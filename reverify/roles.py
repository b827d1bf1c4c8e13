"""What a worker can be."""

import importlib

from reverify.build.compiler import compile_one
from reverify.build.disassembly import disassemble_one
from reverify.build.thin.maker import make_shim
from reverify.contracts import CONTRACTS
from reverify.judge.session import judge
from reverify.messages import Seat, TakeSeat
from reverify.runner.instrumented import run_instrumented
from reverify.runner.loop import run_kernel
from reverify.runner.rehearsal import rehearse
from reverify.runtime import driver
from reverify.runtime.device import Gpu, open_device
from reverify.sandbox.channel import Channel, Done
from reverify.sandbox.messages import Role
from reverify.timing import kernels

for _module in CONTRACTS.values():  # once, in the warm parent
    importlib.import_module(_module)


def _stand_by(caller: Channel) -> None:
    """Open the device ahead of need, then become a judge or a runner."""
    device = open_device()
    if isinstance(device, Gpu):
        device.can_queue = device.can_queue and driver.works(kernels.load)
    seat = caller.ask(Done(), TakeSeat).seat
    (judge if seat is Seat.JUDGE else run_kernel)(caller, device)


ROLES = {
    Role.COMPILE: compile_one,
    Role.DISASSEMBLE: disassemble_one,
    Role.MAKE_SHIM: make_shim,
    Role.REHEARSE: rehearse,
    Role.INSTRUMENTED: run_instrumented,
    Role.STAND_BY: _stand_by,
}
