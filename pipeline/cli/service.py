"""The command that serves rewards."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from pipeline.cli.messages import say
from pipeline.cli.settings import Architecture, Cpu, Gpus, Scheduler, built_for, devices_with, with_settings

if TYPE_CHECKING:
    from reverify import Settings


@with_settings
def serve(
    *,
    gpu: Gpus = None,
    cpu: Cpu = False,
    scheduler: Scheduler = None,
    architecture: Architecture = None,
    host: Annotated[
        str,
        Option(metavar="ADDRESS", help="Where to listen. Any but a loopback address needs PIPELINE_TOKEN."),
    ] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="With 0, a free one is chosen.")] = 8000,
    let_anyone_run_code: Annotated[
        bool,
        Option(
            "--let-anyone-run-code",
            help="Listen with no token. Whoever can reach the address can run code here.",
        ),
    ] = False,
    queue_size: Annotated[int, Option(metavar="N", min=1, help="How many jobs may wait or run.")] = 256,
    settings: "Settings",
    warehouse: Annotated[
        Path | None, Option(metavar="DIR", help="Store each request here, as a run with its verdict.")
    ] = None,
) -> None:
    """Serve rewards over HTTP, with an API of its own and KernelGYM's.

    No missing package is excused unless --excuse or --no-excuse says otherwise. SIGTERM finishes the queue and stops.
    """
    from pipeline.rewards import ONLY_WHAT_IS_INSTALLED
    from pipeline.service import server
    from pipeline.service.access import TOKEN_VARIABLE

    settings = settings.model_copy(update={"no_excuse": settings.no_excuse or ONLY_WHAT_IS_INSTALLED})
    server.serve(
        gpus=devices_with(scheduler, gpu, cpu or bool(architecture)),
        scheduler=scheduler,
        host=host,
        port=port,
        token=os.environ.pop(TOKEN_VARIABLE, None),
        let_anyone_run_code=let_anyone_run_code,
        queue_size=queue_size,
        warehouse=warehouse,
        settings=built_for(architecture, settings),
        on_ready=lambda url: say(f"Serving at {url}. Its API is described at {url}/docs."),
    )
