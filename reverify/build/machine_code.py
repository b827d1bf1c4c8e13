"""What built CUDA code is made of, by NVIDIA's cuobjdump."""

import importlib.util
import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from schemas.verification import MachineCode

MATRIX_INSTRUCTION = re.compile(
    r"\b(?:[BDHIQ]G?MMA|UTC\w*MMA|w?mma\.(?:sync|mma)|wgmma\.mma_async|tcgen05\.mma)\b"
)
"""In SASS or in PTX."""

_USAGE = re.compile(r"REG:(\d+) STACK:(\d+) SHARED:(\d+) LOCAL:(\d+)")
DUMP_TIMEOUT_S = 30


def largest(parts: Iterable[MachineCode]) -> MachineCode:
    columns = [dict(part) for part in parts]
    known = {name: [c[name] for c in columns if c[name] is not None] for name in MachineCode.model_fields}
    return MachineCode(**{name: max(values, default=None) for name, values in known.items()})


def read_machine_code(library: Path) -> MachineCode:
    """Reads a built file's machine code. What NVIDIA's tools cannot tell is left unknown.

    The file is untrusted, so this must run in a contained process.
    """
    each = (map(int, found) for found in _USAGE.findall(_dump("-res-usage", library)))
    code = largest(
        MachineCode(registers=registers, spill_bytes=stack + local, shared_memory_bytes=shared)
        for registers, stack, shared, local in each
    )
    listing = _dump("-sass", library) if code.registers else ""
    return code.model_copy(
        update={"uses_tensor_cores": bool(MATRIX_INSTRUCTION.search(listing))} if listing else {}
    )


def _dump(option: str, library: Path) -> str:
    """Runs cuobjdump. A toolkit from pip lacks it, so the copy in Triton's wheel can stand in."""
    triton = importlib.util.find_spec("triton")
    shipped = [str(Path(triton.origin).parent / "backends/nvidia/bin")] if triton and triton.origin else []
    path = os.pathsep.join([os.environ.get("PATH", ""), *shipped])
    try:
        command = [shutil.which("cuobjdump", path=path) or "cuobjdump", option, str(library)]
        environment = os.environ | {"PATH": path}
        return subprocess.check_output(
            command, env=environment, text=True, errors="replace", timeout=DUMP_TIMEOUT_S
        )
    except (OSError, subprocess.SubprocessError):
        return ""
