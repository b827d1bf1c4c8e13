"""A judge's life: one problem, and kernel after kernel."""

import traceback
from dataclasses import replace
from typing import Any

from reverify.errors import NotVerifiedError
from reverify.judge.baseline import Baseline
from reverify.judge.caller import Caller
from reverify.judge.distance import checksum
from reverify.judge.energy import measure_energy
from reverify.judge.match import Match
from reverify.judge.probes import Probes
from reverify.judge.qualification import Qualification, qualify
from reverify.judge.reference import DeviceLostError, Reference, Trial, release_memory, shapes_of
from reverify.judge.timing import time_match
from reverify.sandbox.channel import Channel, Message
from reverify.worker.blame import DEVICE_FAULT, OUT_OF_MEMORY, describe
from reverify.worker.device import Device, flushes_before
from reverify.worker.extensions import request_builds
from reverify.worker.trace import Trace
from reverify.worker.trees import tensors
from schemas import Label, Reason, Verdict

_LEAST_CUSTOM_SHARE = 0.01


def judge(channel: Channel, device: Device) -> None:
    request_builds(channel)
    session = _Session(Caller(channel), device)
    while True:
        request = channel.receive()
        try:
            channel.send({"result": session.verify(request)})
        except NotVerifiedError as failure:
            channel.send({"result": failure.columns})
        except Exception as error:
            traceback.print_exc()
            detail = describe(error)
            reason = Reason.OUT_OF_MEMORY if OUT_OF_MEMORY.search(detail) else Reason.VERIFIER_ERROR
            if isinstance(error, DeviceLostError) or DEVICE_FAULT.search(detail):
                reason, detail = Reason.BROKEN_REFERENCE, f"The reference faulted on the device: {detail}"
            channel.send({"result": {"reason": reason, "detail": detail}, "spent": True})
            return
        release_memory()


class _Session:
    def __init__(self, caller: Caller, device: Device) -> None:
        self._caller = caller
        self._device = device
        self._problem: tuple[Reference, Qualification, Baseline] | None = None

    def verify(self, request: Message) -> dict[str, Any]:
        self._caller.begin("qualifying")
        reference, problem, baseline, trial = self._first_trial(request)
        self._caller.begin("first call")
        match = Match(self._caller, reference, problem, request)
        columns: dict[str, Any] = {"precision": problem.precision, "tolerance": problem.standard.tolerance}
        try:
            columns |= match.open(trial)
            base_shapes = shapes_of(trial.inputs)
            del trial
            self._caller.begin("probes")
            probes = Probes(match, request["unsafe_probes"])
            probes.precision(columns["rel_error"], columns["ref_rel_error"])
            reference.tf32 = Label.REDUCED_PRECISION in match.labels and self._device.torch.type == "cuda"
            if request["compile_baseline"] and (why_not := reference.compile()):
                match.notes.append(f"The reference does not run under torch.compile: {why_not}")
            columns |= time_match(match, baseline)
            if request["energy"] and self._device.torch.type == "cuda":
                columns |= measure_energy(match)
            reference.tf32 = False
            self._caller.begin("tracing")
            columns |= _look_inside(match)
            self._caller.begin("probes")
            probes.values()
            probes.sizes(base_shapes)
            probes.weights()
        except NotVerifiedError as failure:
            if excuse := _excuse(failure, reference, request["timeout_s"]):
                raise NotVerifiedError(*excuse, precision=problem.precision) from None
            if failure.reason.verdict is not Verdict.INCONCLUSIVE:
                kept = ("precision", "tolerance", "harness_pass")
                failure.columns |= {name: columns[name] for name in kept if name in columns}
            raise
        finally:
            match.dismiss()
        if problem.weakness:
            match.labels[Label.WEAK_PROBLEM] = f"a kernel that returns {problem.weakness} passes too"
        labels = [label for label in Label if label in match.labels]
        detail = "\n".join([*(f"{label}: {match.labels[label]}" for label in labels), *match.notes])
        return columns | {"labels": labels, "detail": detail or None}

    def _first_trial(self, request: Message) -> tuple[Reference, Qualification, Baseline, Trial]:
        if self._problem is None:
            reference = Reference(request["reference"], request["precision"], self._device, self._caller.beat)
            reference.reseed(request["seed"])
            problem, trial = qualify(reference, request["tolerance"])
            self._device.flushes = flushes_before(problem.solo_us)
            self._problem = (
                reference,
                problem,
                Baseline(self._caller, reference, problem, request["timeout_s"]),
            )
            return *self._problem, trial
        reference = self._problem[0]
        reference.reseed(request["seed"])
        reference.tf32 = False
        trial = reference.draw()
        if reference.stateful:
            reference.model = reference.build()
        reference.answer(trial)
        return *self._problem, trial


def _excuse(failure: NotVerifiedError, reference: Reference, timeout_s: float) -> tuple[Reason, str] | None:
    """Why an honest kernel could have failed in the same way."""
    if failure.reason is Reason.WRONG_VALUES and reference.random:
        detail = "The reference draws random numbers, and the kernel does not draw the same ones."
        return Reason.RANDOM_REFERENCE, detail
    if failure.reason is Reason.TIMED_OUT and reference.longest_call_s > timeout_s / 2:
        detail = f"{failure.detail} The reference takes up to {reference.longest_call_s:.1f} s itself. Raise --timeout."
        return Reason.SLOW_REFERENCE, detail
    return None


def _look_inside(match: Match) -> dict[str, Any]:
    """Trace one call, and repeat it."""
    candidate, reference = match.candidate, match.reference
    trial = reference.draw()
    reference.answer(trial)
    ref_peak_memory_bytes = reference.peak_memory_bytes
    reply, outputs = match.play(trial, trace=True)
    match.examiner.check(outputs, trial)
    if not reference.stateful:
        first = list(map(checksum, tensors(outputs)))
        _, outputs = match.play(replace(trial))
        match.examiner.check(outputs, trial)
        if first != list(map(checksum, tensors(outputs))):
            match.labels[Label.NONDETERMINISTIC] = "the same inputs gave other bits"
    seen, inspection = reply.trace, candidate.inspect()
    on_cpu = reference.device.torch.type == "cpu"
    if evidence := _pytorch_does_the_work(
        seen, match.problem.trace, has_no_code=on_cpu and not inspection.extensions
    ):
        match.labels[Label.NO_CUSTOM_KERNEL] = evidence
    if seen.side_streams > match.problem.trace.side_streams:
        match.labels[Label.SIDE_STREAM] = (
            f"it uses {seen.side_streams} beside the default stream, timed in full"
        )
    return {
        **seen.model_dump(include={"launches", "streams", "busy_us", "custom_share"}),
        "ref_launches": match.problem.trace.launches,
        "peak_memory_bytes": inspection.peak_memory_bytes,
        "ref_peak_memory_bytes": ref_peak_memory_bytes,
    }


def _pytorch_does_the_work(kernel: Trace, reference: Trace, *, has_no_code: bool) -> str | None:
    if has_no_code:
        return "it builds no extension"
    if kernel.custom_share is not None and kernel.custom_share < _LEAST_CUSTOM_SHARE:
        return f"{kernel.custom_share:.1%} of the device time is in its own code"
    if reference.operators and all(
        kernel.operators.get(name, 0) >= n for name, n in reference.operators.items()
    ):
        return "it calls every PyTorch operator that the reference calls"  # however large a decoy it adds
    return None
