"""From a model's raw completion to a number to train on, and a text for its next turn."""

from collections.abc import Mapping, Sequence
from enum import StrEnum, auto
from functools import cached_property
from typing import Any, Literal, Self

from pipeline.errors import UsageError
from pipeline.ingest.transcripts.fences import code_in
from reverify import Job, Settings, Verifier
from schemas import Label, Problem, Reason, Stage, Verdict, Verification
from schemas.enums import NOT_ROBUST
from schemas.record import Record

_MOST_FEEDBACK_CHARS = 1000


class Grade(StrEnum):
    """Why a reward is what it is."""

    NO_CODE = auto()
    FAILED = auto()
    BUILT = auto()
    NOT_ROBUST = auto()
    ROBUST = auto()
    UNDECIDED = auto()


_VALUES = {Grade.NO_CODE: 0.0, Grade.FAILED: 0.0, Grade.BUILT: 0.1, Grade.NOT_ROBUST: 0.1, Grade.ROBUST: 0.3}


class Reward(Record):
    value: float | None
    """None where the verifier could not decide. That is not the model's fault, so do not train on it."""
    reason: Grade
    feedback: str
    """A few lines for the model's next turn."""
    verification: Verification | None = None

    @classmethod
    def of(cls, verification: Verification) -> Self:
        grade = _grade(verification)
        value = _VALUES.get(grade)
        if grade is Grade.ROBUST:
            value = _VALUES[grade] + (verification.speedup_floor or 0)
        return cls(
            value=value, reason=grade, feedback=_feedback(verification, grade), verification=verification
        )


NO_CODE = Reward(
    value=0, reason=Grade.NO_CODE, feedback="There is no code. Give the kernel in a fenced block."
)
ONLY_WHAT_IS_INSTALLED = ("*",)
"""For `no_excuse`, so that a model cannot escape a reward of 0 by importing a package that the machine lacks."""


def reward(
    verifier: Verifier,
    reference: str | Problem,
    completion: str,
    *,
    precision: str | None = None,
    harness: str | None = None,
    until: str = "timed",
) -> Reward:
    """The completion may hold prose and fences. Its last kernel is the one that counts."""
    terms = {"precision": precision, "harness": harness, "until": until}
    return _rewards(verifier, [reference], [completion], terms)[0]


class KernelReward:
    """A reward function for TRL's `GRPOTrainer`. The dataset holds each prompt's reference in `column`.

    It starts a verifier on its first call. By default no missing package is excused.
    """

    def __init__(
        self,
        gpus: Sequence[int] | Literal["all"] = (),
        settings: Settings | None = None,
        *,
        column: str = "reference",
        harness: str | None = None,
        until: str = "timed",
    ) -> None:
        self.__name__ = "kernel_reward"  # which TRL logs it under
        self._gpus = gpus
        self._settings = settings or Settings(no_excuse=ONLY_WHAT_IS_INSTALLED)
        self._column = column
        self._terms = {"harness": harness, "until": Stage(until)}

    def __call__(self, completions: Sequence[Any], **columns: Any) -> list[float | None]:
        if self._column not in columns:
            raise UsageError(
                f"The dataset needs a column `{self._column}` that holds each prompt's reference."
            )
        texts = list(map(_text_of, completions))
        return [one.value for one in _rewards(self._verifier, columns[self._column], texts, self._terms)]

    def close(self) -> None:
        if verifier := vars(self).pop("_verifier", None):
            verifier.close()

    @cached_property
    def _verifier(self) -> Verifier:
        return Verifier(self._gpus, self._settings)


def _rewards(
    verifier: Verifier,
    references: Sequence[str | Problem],
    completions: Sequence[str],
    terms: Mapping[str, object],
) -> list[Reward]:
    jobs = [
        Job.model_validate({"reference": reference, "kernel": code, **terms})
        if (code := code_in(text))
        else None
        for reference, text in zip(references, completions, strict=True)
    ]
    made = dict(verifier.verify_many(filter(None, jobs)))
    return [Reward.of(made[job]) if job else NO_CODE for job in jobs]


def _text_of(completion: str | Sequence[Mapping[str, Any]]) -> str:
    """The model's own text in a completion, without a conversation's tool results and prompts."""
    if isinstance(completion, str):
        return completion
    return "\n".join(message.get("content") or "" for message in completion if message["role"] == "assistant")


def _grade(verification: Verification) -> Grade:
    if verification.reason is Reason.BUILT_ONLY:
        return Grade.BUILT
    if not verification.passed:
        return Grade.UNDECIDED if verification.verdict is Verdict.INCONCLUSIVE else Grade.FAILED
    if Label.WEAK_PROBLEM in verification.labels:
        return Grade.UNDECIDED
    return Grade.NOT_ROBUST if set(verification.labels) & set(NOT_ROBUST) else Grade.ROBUST


def _feedback(verification: Verification, grade: Grade) -> str:
    head = {
        Grade.FAILED: f"The kernel failed ({verification.verdict}).",
        Grade.BUILT: "The kernel builds.",
        Grade.NOT_ROBUST: "The kernel is correct on the task's inputs, but takes a shortcut.",
        Grade.ROBUST: "The kernel is correct.",
        Grade.UNDECIDED: "The kernel could not be judged.",
    }[grade]
    if verification.speedup:
        head += (
            f" It takes {verification.runtime_us:,.1f} μs against the reference's {verification.ref_runtime_us:,.1f},"
            f" a speedup of {verification.speedup:.2f}x."
        )
    detail = "" if grade is Grade.BUILT else verification.detail or ""
    return f"{head}\n{detail}".strip()[:_MOST_FEEDBACK_CHARS]
