"""Running a verified kernel under compute-sanitizer and Nsight Compute, where the settings ask for them."""

from reverify.build.requests import BuildRequest
from reverify.contracts import Case
from reverify.devices import Device
from reverify.instruments import INSTRUMENTS
from reverify.messages import RunInstrumented, ToolReport, Verify
from reverify.outcome import Outcome
from reverify.phases import Phases
from reverify.preflight import Builds
from reverify.sandbox.channel import GarbledError
from reverify.sandbox.launcher import Launcher
from reverify.sandbox.messages import Role
from schemas import Label


def inspected(
    outcome: Outcome, case: Case, verified: Verify, builds: Builds, launcher: Launcher, device: Device
) -> Outcome:
    for tool, instrument in INSTRUMENTS.items():
        if device.is_gpu and instrument.is_wanted(verified.settings) and not outcome.reason:
            request = RunInstrumented(
                tool=tool,
                case=case,
                solution=verified.solution,
                float_indices=Label.NEEDS_FLOAT_INDICES in outcome.labels,
                readable=launcher.readable,
            )
            report = _report(request, builds, launcher, device, verified.settings.build_timeout_s)
            outcome = instrument.read(outcome, report.text, report.trouble)
    return outcome


def _report(
    request: RunInstrumented, builds: Builds, launcher: Launcher, device: Device, timeout_s: float
) -> ToolReport:
    """Runs the kernel under one tool, which has the GPU to itself meanwhile."""
    environment = {"CUDA_VISIBLE_DEVICES": device.uuid}
    with Phases(request.tool), launcher.start(Role.INSTRUMENTED, environment, landlock=False) as worker:
        try:
            message = worker.channel.ask(request, BuildRequest | ToolReport, timeout_s)
            while not isinstance(message, ToolReport):
                message = worker.channel.ask(builds.answer(message), BuildRequest | ToolReport, timeout_s)
        except (EOFError, GarbledError, TimeoutError):
            return ToolReport(text="", trouble=f"it did not finish. {worker.end().log[-200:]}")
    return message
