"""The judge's main loop. It holds one problem, and examines one kernel after another."""

import traceback

from reverify.build.client import BuildClient
from reverify.errors import NotVerifiedError
from reverify.judge.caller import Caller
from reverify.judge.examination import Examination
from reverify.judge.reference import DeviceLostError, release_memory
from reverify.judge.warming import warm_up
from reverify.judge.workloads import Workloads
from reverify.messages import Search, Spent, Verify
from reverify.outcome import Outcome
from reverify.runtime.blame import DEVICE_FAULT, OUT_OF_MEMORY, describe
from reverify.runtime.device import OpenDevice
from reverify.sandbox.channel import Channel, Done
from reverify.search.search import search
from schemas import Reason


def judge(channel: Channel, device: OpenDevice) -> None:
    warm_up(device)
    channel.send(Done())
    caller, builds, workloads = Caller(channel), BuildClient(channel), None
    while True:
        request = channel.receive(Verify | Search)
        job = request if isinstance(request, Verify) else request.verify
        caller.runner = -1
        try:
            workloads = workloads or Workloads(caller, builds, device, job)
            posed = workloads.pose(job)
            if isinstance(request, Verify):
                Examination(caller, request, posed).run()
            elif posed:
                search(caller, request, posed)
        except Exception as error:
            traceback.print_exc()
            channel.send(Spent(outcome=_outcome_of(error)))
            return
        channel.send(Done())
        release_memory()


def _outcome_of(error: Exception) -> Outcome:
    if isinstance(error, NotVerifiedError):
        return Outcome.of(error)
    detail = describe(error)
    if isinstance(error, DeviceLostError) or DEVICE_FAULT.search(detail):
        return Outcome(Reason.BROKEN_REFERENCE, f"The reference faulted on the device: {detail}")
    return Outcome(Reason.OUT_OF_MEMORY if OUT_OF_MEMORY.search(detail) else Reason.VERIFIER_ERROR, detail)
