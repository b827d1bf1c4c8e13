"""Finding which walls hold on this machine: a process puts them up, and then tries to get past each."""

import os
import runpy
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path


@cache
def available_walls() -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-I", __file__, folder]
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout.split()


def walls_that_hold(folder: Path, raise_walls: Callable[[Path, list[Path]], list[str]]) -> list[str]:
    """The walls that hold. They stay up, so the process is of no further use. It only aims at itself and its parent."""
    scratch, outside = folder / "scratch", folder / "outside"
    scratch.mkdir()
    outside.mkdir()
    os.chdir(outside)  # a socket's path may have only about 100 bytes
    stream, datagrams = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    stream.bind("stream")
    stream.listen()
    datagrams.bind("datagrams")
    server, parent = socket.create_server(("127.0.0.1", 0)), os.getppid()
    breaches: dict[str, list[Callable[[], object]]] = {
        "environment": [Path(f"/proc/{parent}/environ").read_bytes],
        "network": [
            lambda: socket.socket().connect(server.getsockname()),
            lambda: socket.socket(socket.AF_UNIX).connect("../outside/stream"),
            lambda: socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b"", "../outside/datagrams"),
        ],
        "writes": [(outside / "file").touch],
        "reads": [lambda: list(Path("/").iterdir())],
        "signals": [lambda: os.kill(parent, 0)],
    }
    raised = raise_walls(scratch, [outside, Path("/proc")])
    return [wall for wall in raised if not any(map(_succeeds, breaches.get(wall, [])))]


def _succeeds(attempt: Callable[[], object]) -> bool:
    try:
        attempt()
    except OSError:
        return False
    return True


if __name__ == "__main__":
    _walls = runpy.run_path(str(Path(__file__).with_name("walls.py")))
    print(*walls_that_hold(Path(sys.argv[1]).resolve(), _walls["raise_walls"]))
