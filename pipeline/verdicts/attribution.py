"""A failure that lost text or our own restoration may have caused is never the model's."""

from typing import Any

from pipeline.verdicts.pending import Task
from reverify.outcome import Outcome
from schemas import Damage, Fidelity, Measurement, Reason, Symptom, Verdict, Verification

_WHY_DAMAGED = {
    Damage.STRUCTURE: "no block structure parses",
    Damage.TEXT_MISSING: "part of its text is missing",
    Damage.EDITS_LOST: "its later edits cannot be replayed",
    Damage.SYNTAX: "it does not parse",
}
# How a statement at the wrong depth tends to show, even where the restoration seemed sure.
_OF_A_MISPLACED_STATEMENT = (Symptom.UNDEFINED_NAME, Symptom.NONE_VALUE)
_INDEPENDENT_OF_INDENTATION = (Reason.COMPILE_ERROR,)


def obstacle(task: Task, source: str) -> Outcome | None:
    """Why the kernel is not worth running. A syntax error that no indentation cures is the model's own."""
    if task.kernel.damage not in (None, Damage.SYNTAX):
        return Outcome(Reason.DAMAGED_SOURCE, f"The kernel is damaged: {_WHY_DAMAGED[task.kernel.damage]}.")
    if "custom_kernel" in source and "Model" not in source and not task.reference:
        detail = "It answers a GPU MODE task. Ingest it again with --problems, naming the task's folder."
        return Outcome(Reason.NO_REFERENCE, detail)
    return None


def with_doubts(task: Task, verification: Verification) -> Verification:
    """The verification as it is stored: under the task's own ids, and inconclusive if we may be at fault."""
    kernel, reference, reason = task.kernel, task.reference, verification.reason
    changes: dict[str, Any] = {
        "kernel_id": kernel.id,
        "kernel_hash": kernel.hash,
        "reference_id": reference and reference.id,
        "reference_hash": reference and reference.hash,
    }
    if reason is Reason.NO_REFERENCE and reference and reference.damage:
        changes |= {
            "reason": Reason.DAMAGED_SOURCE,
            "detail": f"The reference is damaged: {_WHY_DAMAGED[reference.damage]}.",
        }
    elif reason and reason not in _INDEPENDENT_OF_INDENTATION:
        convicted = verification.verdict is not Verdict.INCONCLUSIVE
        telling = (
            kernel.ambiguous
            or reason in (Reason.SYNTAX_ERROR, Reason.NO_MODEL_CLASS)
            or verification.symptom in _OF_A_MISPLACED_STATEMENT
        )
        our_kernel = convicted and kernel.fidelity is Fidelity.RESTORED and telling
        our_reference = reference and (
            (reference.ambiguous and verification.verdict is Verdict.WRONG)
            or (reference.fidelity is Fidelity.RESTORED and reason is Reason.BROKEN_REFERENCE)
        )
        if our_kernel or our_reference:
            whose = "kernel" if our_kernel else "reference"
            changes |= {
                "verdict": Verdict.INCONCLUSIVE,
                "reason": Reason.UNCERTAIN_RESTORATION,
                "detail": f"Our restoration of the {whose} may have caused this. {verification.detail}",
            }
    if changes.get("verdict") is Verdict.INCONCLUSIVE:
        verification = verification.with_counterexamples(())
    return verification.model_copy(update=changes).with_measurements(
        _likewise(measurement, verification, changes) for measurement in verification.measurements
    )


def _likewise(measurement: Measurement, verification: Verification, changes: dict[str, Any]) -> Measurement:
    """Makes a workload inconclusive too, if it failed in the same way as the whole verification."""
    shared = {name: value for name, value in changes.items() if name in ("verdict", "reason", "detail")}
    return measurement.model_copy(update=shared) if measurement.reason is verification.reason else measurement
