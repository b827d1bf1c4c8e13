"""The caller's side: starting contained workers and ending them."""

import logging
import os
import shutil
import site
import socket
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from reverify.errors import SetupError
from reverify.phases import Phases
from reverify.sandbox.channel import Channel, Done, GarbledError
from reverify.sandbox.control import Control
from reverify.sandbox.messages import Contained, Ending, Role, Spawn

_log = logging.getLogger(__name__)
START_TIMEOUT_S = 300
BACKGROUND = 19
"""The niceness of work that must not disturb a timing."""
_SYSTEM_FOLDERS = ("/usr", "/lib", "/lib64", "/bin", "/sbin", "/etc", "/opt", "/nix", "/proc", "/sys")
_FIXED_VARIABLES = {
    "LANG": "C.UTF-8",
    "USER": "verifier",
    "GOMP_SPINCOUNT": "2000",  # by default, idle OpenMP threads hold their cores for ms, into the next timed call
    "KINETO_LOG_LEVEL": "6",  # quiets the profiler
    "PYDANTIC_DISABLE_PLUGINS": "1",
}
_PROJECT = Path(__file__).resolve().parents[2]


class Worker:
    def __init__(self, channel: Channel, control: Control, report: Channel, scratch: Path) -> None:
        self.channel = channel
        self.control = control
        self.scratch = scratch
        self.walls: list[str] = []
        self._report = report
        self._ending: Ending | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.end()

    @property
    def has_ended(self) -> bool:
        return self._ending is not None

    @property
    def has_died(self) -> bool:
        return self.has_ended or self._report.has_message()

    def dismiss(self) -> None:
        """Have it killed, without waiting."""
        with self._lock:
            self.control.end()

    def end(self) -> Ending:
        """Returns once the worker and all its descendants are gone."""
        self.dismiss()
        with self._lock:
            if self._ending is None:
                try:
                    self._ending = self._report.receive(Ending, START_TIMEOUT_S)
                except (EOFError, TimeoutError, GarbledError):
                    self._ending = Ending()
                    shutil.rmtree(self.scratch, ignore_errors=True)  # which its keeper did not live to do
                self.control.close()
                self._report.close()
                self.channel.close()
            return self._ending


class Launcher:
    def __init__(self, environment: dict[str, str], readable: Sequence[Path], memory_limit_bytes: int):
        self.readable = [Path(folder) for folder in readable_folders(readable)]
        self._memory_limit_bytes = memory_limit_bytes
        self._lock = threading.Lock()
        self._workers: weakref.WeakSet[Worker] = weakref.WeakSet()
        self._environment = {**environment, **_FIXED_VARIABLES, "PYTHONPATH": _import_path()}
        self._closed = False
        self._zygote = _Zygote(self._environment)

    def start(
        self,
        role: Role,
        environment: dict[str, str] | None = None,
        *,
        niceness: int = 0,
        landlock: bool = True,
    ) -> Worker:
        """A worker sees no GPU unless `environment` gives it one. One that is lost as it starts gets a second try."""
        for _ in range(2):
            worker = self._fork(role, {"CUDA_VISIBLE_DEVICES": "", **(environment or {})}, niceness, landlock)
            with suppress(EOFError, TimeoutError):
                worker.walls = worker.channel.receive(Contained, START_TIMEOUT_S).walls
                return worker
            worker.end()
        raise SetupError(f"A contained process could not start:\n{worker.end().log}")

    def close(self) -> None:
        self._closed = True
        self._zygote.process.kill()  # whoever holds the lock may be waiting for its imports
        with self._lock:
            self._zygote.close()
            for worker in list(self._workers):
                worker.dismiss()

    def _fork(self, role: Role, environment: dict[str, str], niceness: int, landlock: bool) -> Worker:
        with self._lock:
            requests = self._warm_zygote().requests
            scratch = Path(tempfile.mkdtemp(prefix="reverify-")).resolve()
            (channel, their_channel), (report, their_report) = socket.socketpair(), socket.socketpair()
            control, their_control = socket.socketpair(type=socket.SOCK_SEQPACKET)
            worker = Worker(Channel(channel), Control(control), Channel(report), scratch)
            request = Spawn(
                role=role,
                environment=environment,
                scratch=scratch,
                readable=self.readable,
                memory_limit_bytes=self._memory_limit_bytes,
                niceness=niceness,
                landlock=landlock,
            )
            with their_channel, their_control, their_report, suppress(EOFError):
                requests.send(request, [end.fileno() for end in (their_channel, their_control, their_report)])
            self._workers.add(worker)
            return worker

    def _warm_zygote(self) -> "_Zygote":
        if self._closed:
            raise SetupError("The verifier is closed.")
        if self._zygote.has_died:
            _log.warning("The verifier's parent process has stopped, and is started again.")
            self._zygote.close()
            self._zygote = _Zygote(self._environment)
        self._zygote.await_imports()
        return self._zygote


class _Zygote:
    """The warm parent, from which workers are forked."""

    def __init__(self, environment: dict[str, str]) -> None:
        self._is_warm = False
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the process
        ours, theirs = socket.socketpair()
        self.requests = Channel(ours)
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-u", "-m", "reverify.sandbox.zygote", str(theirs.fileno())],
                env=environment,
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=self._errors,
                stderr=self._errors,
                cwd="/",
                start_new_session=True,  # Ctrl-C is for the caller
            )

    @property
    def has_died(self) -> bool:
        """Whether it was killed. One whose imports raised an error does not count, since a new one would fail too."""
        if self._is_warm:
            return self.requests.has_message()  # it never writes again, so this is the line's end
        return (self.process.poll() or 0) < 0

    def await_imports(self) -> None:
        if self._is_warm:
            return
        try:
            with Phases("imports"):
                self.requests.receive(Done, START_TIMEOUT_S)
        except (EOFError, TimeoutError) as error:
            self._errors.seek(0)
            output = self._errors.read().decode(errors="replace")[-2000:]
            raise SetupError(f"The verifier's parent process has stopped.\n{output}") from error
        self._is_warm = True

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self.requests.close()
        self._errors.close()


def readable_folders(extra: Sequence[Path]) -> list[str]:
    """The folders that a worker may read.

    They include our packages, but not their parent, which may hold a warehouse.
    """
    packages = [*site.getsitepackages(), site.getusersitepackages(), *_python_path()]
    ours = [_PROJECT / "reverify", _PROJECT / "schemas"]
    folders: list[str | Path] = [*_SYSTEM_FOLDERS, sys.prefix, sys.base_prefix, *packages, *ours, *extra]
    too_wide = {Path.home(), *Path.home().parents}  # ninja in ~/bin must not open all of ~
    return sorted({str(path) for folder in folders if (path := Path(folder).resolve()) not in too_wide})


def _python_path() -> list[str]:
    return [
        str(Path(entry).resolve()) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry
    ]


def _import_path() -> str:
    """This very package comes first, so that a user's own `schemas` folder cannot shadow it."""
    installed = str(_PROJECT) in site.getsitepackages()
    user = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    return os.pathsep.join([*([] if installed else [str(_PROJECT)]), *_python_path(), *user])
