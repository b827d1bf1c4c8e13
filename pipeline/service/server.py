"""Starting the service, and stopping it without losing a job."""

import asyncio
import logging
import os
import signal
import socket
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from pathlib import Path
from typing import Literal

import uvicorn
from fastapi import FastAPI

from pipeline.errors import UsageError
from pipeline.rewards import ONLY_WHAT_IS_INSTALLED
from pipeline.service.access import check_walls, listen
from pipeline.service.app import app_for
from pipeline.service.jobs import Backend, Jobs
from pipeline.store import Store
from reverify import Settings, Verifier
from reverify.sandbox.self_test import available_walls
from reverify.toolchain import Toolchain

_log = logging.getLogger(__name__)
_LAST_POLLS_S = 1.5  # KernelGYM's client asks for a result only after its job has been answered
_LAST_BYTES_S = 5
_KEEP_ALIVE_S = 75  # longer than clients keep a connection, so that none is closed under a request


def serve(
    *,
    gpus: Sequence[int] | Literal["all"] = (),
    scheduler: str | None = None,
    host: str = "127.0.0.1",
    port: int = 8000,
    token: str | None = None,
    let_anyone_run_code: bool = False,
    queue_size: int = 256,
    warehouse: str | os.PathLike[str] | None = None,
    settings: Settings | None = None,
    on_ready: Callable[[str], None] = print,
) -> None:
    """Serve until SIGTERM or SIGINT, from the main thread. `on_ready` is given the service's URL."""
    if queue_size < 1:
        raise UsageError("The queue needs at least one place.")
    settings = settings or Settings(no_excuse=ONLY_WHAT_IS_INSTALLED)
    with ExitStack() as stack:
        listener = stack.enter_context(listen(host, port, token, open_to_anyone=let_anyone_run_code))
        backend = _backend(stack, gpus, scheduler, settings, has_token=bool(token))
        jobs = Jobs(backend, capacity=queue_size, timeout_s=settings.timeout_s)
        if warehouse:
            from pipeline.service.recorder import Recorder

            recorder = stack.enter_context(Recorder(Store(Path(warehouse)), settings))
            jobs.listeners.append(recorder.add)
            jobs.backlog = recorder.backlog
        name = f"[{host}]" if ":" in host else host
        hosts = ["*"] if token or let_anyone_run_code else [name, "localhost", "127.0.0.1", "[::1]"]
        url = f"http://{name}:{listener.getsockname()[1]}"
        asyncio.run(_run(app_for(jobs, token=token, hosts=hosts), jobs, listener, lambda: on_ready(url)))


def _backend(
    stack: ExitStack,
    gpus: Sequence[int] | Literal["all"],
    scheduler: str | None,
    settings: Settings,
    *,
    has_token: bool,
) -> Backend:
    if scheduler:
        from reverify.cluster import Cluster

        cluster = stack.enter_context(Cluster(scheduler, settings, on_gpus=bool(gpus)))
        check_walls(cluster.walls(), has_token=has_token)
        return cluster
    check_walls(available_walls(), has_token=has_token)
    verifier = stack.enter_context(Verifier(gpus, settings))
    if missing := Toolchain().missing(cuda=bool(gpus)):
        _log.warning("No kernel that needs a compiler will pass. %s", missing)
    return verifier


class _Server(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """Leaves the signals to `_run`.

        Uvicorn would stop listening at once, and clients that poll would never get their answers.
        """
        return nullcontext()


async def _run(app: FastAPI, jobs: Jobs, listener: socket.socket, announce: Callable[[], None]) -> None:
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_level="warning",
        timeout_keep_alive=_KEEP_ALIVE_S,
        timeout_graceful_shutdown=_LAST_BYTES_S,
    )
    server, signalled = _Server(config), asyncio.Event()

    def on_signal() -> None:
        if signalled.is_set():
            jobs.cancel_all()
        signalled.set()

    async def drain() -> None:
        await signalled.wait()
        jobs.is_draining = True
        if len(jobs):
            _log.warning("Stopping once the queue is empty. A second signal cancels what is in it.")
        await jobs.until_empty()
        await asyncio.sleep(_LAST_POLLS_S)
        server.should_exit = True

    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, on_signal)
    announce()
    await asyncio.gather(server.serve([listener]), drain())
