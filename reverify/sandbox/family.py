"""A worker and all its descendants, as its keeper sees them."""

import os
import re
import signal
import time
from contextlib import suppress
from pathlib import Path

import psutil

from reverify.sandbox.control import Stillness

_STOP_WITHIN_S = 1.0
_SETTLING_NS = 30_000  # a thread that is marked as stopped has yet to leave its core
_AT_REST = frozenset("TtZX")


class Family:
    def __init__(self, worker: int) -> None:
        self._worker = worker
        self._members = [worker]
        self._stillness = Stillness(0.0, proven=False)
        self._cpu_ns = 0

    def refresh(self) -> bool:
        """Look for its members again. True if there is a new one."""
        known, self._members = self._members, _descendants(os.getpid())
        return not set(known).issuperset(self._members)

    def signal(self, number: int) -> None:
        for pid in (-self._worker, *self._members):
            with suppress(OSError):
                os.kill(pid, number)

    def freeze(self) -> Stillness:
        began = time.perf_counter()
        while True:
            self.signal(signal.SIGSTOP)
            stopped, now = all(map(self._has_stopped, self._members)), time.perf_counter()
            if (stopped and not self.refresh()) or now - began > _STOP_WITHIN_S:
                break
            time.sleep(1e-6)  # about 50 μs, in which a thread that has yet to stop can have this core
        self._stillness = Stillness(now, proven=now - began <= _STOP_WITHIN_S)
        self._cpu_ns = sum(map(_cpu_ns, self._members))
        return self._stillness

    def check(self) -> Stillness:
        used_ns = sum(map(_cpu_ns, self._members)) - self._cpu_ns
        return self._stillness._replace(proven=self._stillness.proven and abs(used_ns) <= _SETTLING_NS)

    def uses_more_than(self, limit_bytes: int) -> bool:
        """Whether the family uses more memory than this.

        The quick count takes a shared page once for each fork, so a slower and exact count confirms it.
        """
        return all(sum(map(count, self._members)) > limit_bytes for count in (_memory_bytes, _share_bytes))

    def _has_stopped(self, pid: int) -> bool:
        """Whether every thread of the process has stopped.

        For the worker, which is our own child, one system call tells.
        """
        with suppress(OSError):
            if pid == self._worker:
                return bool(os.waitid(os.P_PID, pid, os.WSTOPPED | os.WEXITED | os.WNOHANG | os.WNOWAIT))
            states = (
                file.read_bytes().rpartition(b") ")[2] for file in Path(f"/proc/{pid}/task").glob("*/stat")
            )
            return all(state[:1].decode() in _AT_REST for state in states)
        return True  # it has ended


def _descendants(pid: int) -> list[int]:
    if not Path("/proc/thread-self/children").exists():  # psutil reads all of /proc, which is far slower
        return [child.pid for child in psutil.Process(pid).children(recursive=True)]
    found, parents = [], [pid]
    while parents:
        with suppress(OSError):
            for task in os.scandir(f"/proc/{parents.pop()}/task"):
                with suppress(OSError):
                    children = [int(child) for child in Path(task, "children").read_bytes().split()]
                    found += children
                    parents += children
    return found


def _cpu_ns(pid: int) -> int:
    try:
        return time.clock_gettime_ns(~pid << 3 | 2)  # Linux's id for the CPU clock of a whole process
    except OSError:
        return 0


def _memory_bytes(pid: int) -> int:
    """The process's memory without mapped files, since torch's libraries are gigabytes that every process shares."""
    try:
        usage = psutil.Process(pid).memory_info()
    except psutil.Error:
        return 0
    return int(usage.rss - usage.shared)


def _share_bytes(pid: int) -> int:
    with suppress(OSError):
        if share := re.search(r"Pss_Anon: +(\d+) kB", Path(f"/proc/{pid}/smaps_rollup").read_text()):
            return int(share[1]) * 1024
    return _memory_bytes(pid)
