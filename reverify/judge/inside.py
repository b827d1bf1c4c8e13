"""Looking inside untimed calls of a kernel that is right: what it launches, where it writes, and who does the work."""

from dataclasses import replace

import torch

from reverify.errors import NotVerifiedError
from reverify.judge.evaluation import Evaluation
from reverify.proof.recipe import Change
from reverify.runtime.bits import checksum
from reverify.runtime.orders import Stray
from reverify.runtime.trace import Trace
from reverify.runtime.trees import tensors
from schemas import Label, Reason, Verdict
from schemas.verification import Activity, Memory

_LEAST_CUSTOM_SHARE = 0.01


def trace(evaluation: Evaluation) -> tuple[Trace, Activity]:
    """Trace one call, and repeat it."""
    candidate, reference = evaluation.candidate, evaluation.reference
    trial = reference.draw()
    reference.answer(trial)
    seen, outputs = evaluation.play(trial, trace=True)
    evaluation.examiner.check(outputs, trial)
    if not reference.stateful:
        first = list(map(checksum, tensors(outputs)))
        _, outputs = evaluation.play(replace(trial))
        evaluation.examiner.check(outputs, trial)
        if first != list(map(checksum, tensors(outputs))):
            evaluation.labels[Label.NONDETERMINISTIC] = "the same inputs gave other bits"
    inspection = candidate.inspect()
    on_cpu = reference.device.torch.type == "cpu"
    if evidence := _plainly_pytorchs(
        seen, evaluation.problem.trace, has_no_code=on_cpu and not inspection.has_compiled
    ):
        evaluation.labels[Label.NO_CUSTOM_KERNEL] = evidence
    if seen.side_streams > evaluation.problem.trace.side_streams:
        evaluation.labels[Label.SIDE_STREAM] = (
            f"it uses {seen.side_streams} beside the default stream, timed in full"
        )
    activity = Activity(
        launches=seen.launches,
        ref_launches=evaluation.problem.trace.launches,
        streams=seen.streams,
        busy_us=seen.busy_us,
        custom_share=seen.custom_share,
    )
    return seen, activity


def memory(evaluation: Evaluation) -> Memory:
    """The peak memory of the last call. The runner is checked for tampering on the way."""
    return Memory(
        peak_memory_bytes=evaluation.candidate.inspect().peak_memory_bytes,
        ref_peak_memory_bytes=evaluation.reference.peak_memory_bytes,
    )


def watch(evaluation: Evaluation, seen: Trace | None) -> None:
    """Checks the guard bands. For a traced workload, it also checks what the kernel's own code contributes.

    That second check leaves the runner unfit for further calls. No harness makes calls like these, so a
    kernel is not convicted for raising an error in one.
    """
    survives, stray, unfinished, ran_out = None, None, "its guard bands", False
    undoes = seen is not None and seen.custom_share != 1 and Label.NO_CUSTOM_KERNEL not in evaluation.labels
    try:
        stray = evaluation.guarded_call(precedes_undoing=undoes)
        unfinished = "what its own code contributes"
        if undoes and not stray:
            survives = _answer_survives(evaluation)
    except torch.OutOfMemoryError:
        evaluation.notes.append(f"There was no memory to check {unfinished}.")
        ran_out = True
    except NotVerifiedError as failure:
        if failure.reason.verdict is Verdict.TAMPERED:
            raise
        evaluation.notes.append(f"It failed in the call that checks {unfinished}. {failure.detail}")
        evaluation.dismiss()
        ran_out = failure.reason is Reason.OUT_OF_MEMORY
    if stray:
        raise NotVerifiedError(Reason.OUT_OF_BOUNDS, _describe(stray))
    if seen is None:
        return
    share = seen.custom_share
    if survives:
        evaluation.labels[Label.NO_CUSTOM_KERNEL] = "PyTorch gives its answer with all its own writes undone"
    elif (survives is None or seen.replays_pytorch) and share is not None and share < _LEAST_CUSTOM_SHARE:
        evidence = f"{share:.1%} of the device time is in its own code"
        evaluation.labels.setdefault(Label.NO_CUSTOM_KERNEL, evidence)
        evaluation.rests_on_free_memory |= ran_out


def _answer_survives(evaluation: Evaluation) -> bool:
    """Whether the answer stays when the kernel's own writes are undone.

    Signed inputs are tried too, since an honest ReLU changes nothing on positive ones.
    """
    draws = (evaluation.reference.draw(change=change) for change in (None, Change.SIGNED))
    return all(map(evaluation.survives_undoing, draws))


def _plainly_pytorchs(kernel: Trace, reference: Trace, *, has_no_code: bool) -> str | None:
    if has_no_code:
        return "it compiles no code of its own"
    if kernel.custom_share == 0:
        return "PyTorch launches all of its work"
    if reference.operators and all(
        kernel.operators.get(name, 0) >= n for name, n in reference.operators.items()
    ):
        return "it calls every PyTorch operator that the reference calls"
    return None


def _describe(stray: Stray) -> str:
    side = "before the start" if stray.is_before else "past the end"
    tensor = "a tensor that it allocated" if stray.input is None else f"input {stray.input}"
    return f"It wrote {side} of {tensor}, of shape {stray.shape!s:.80}."
