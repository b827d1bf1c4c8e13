"""The ways in which verifying stops short."""

from pydantic import PositiveInt

from schemas import Reason, Symptom, Verdict
from schemas.record import Record
from schemas.verification import Accuracy

_MOST_DETAIL_CHARS = 2000


class SetupError(Exception):
    """This machine cannot verify as asked. The message says what is missing and how to get it."""


class AbandonedError(Exception):
    """Nobody waits for the job any more."""


class NotVerifiedError(Exception):
    """Ends one verification, with a verdict other than `verified`."""

    def __init__(
        self,
        reason: Reason,
        detail: str,
        accuracy: Accuracy | None = None,
        *,
        symptom: Symptom | None = None,
        missing: str | None = None,
    ) -> None:
        super().__init__(detail)
        self.reason = reason
        self.detail = detail
        self.accuracy = accuracy or Accuracy()
        self.symptom = symptom
        self.missing = missing
        self.asked_bytes: int | None = None
        """The size of an allocation that failed."""
        self.unless_confirmed: Reason | None = None
        """Set while an excuse rests on the word of the kernel's process: the reason if it turns out to be false."""
        self.runner: int | None = None
        """Which of the kernel's runners it happened in, if others were started since."""

    def as_message(self, otherwise: Reason) -> "Failure":
        return Failure(
            reason=self.reason,
            detail=self.detail,
            symptom=self.symptom,
            missing=self.missing,
            asked_bytes=self.asked_bytes,
            otherwise=self.unless_confirmed or otherwise,
        )


class RunnerDiedError(NotVerifiedError):
    def __init__(self) -> None:
        super().__init__(Reason.PROCESS_DIED, "Its process ended.")


class Failure(Record):
    """A NotVerifiedError as a process that holds the kernel sends it."""

    reason: Reason
    detail: str
    symptom: Symptom | None = None
    missing: str | None = None
    asked_bytes: PositiveInt | None = None
    otherwise: Reason = Reason.EXCEPTION
    """The reason, should `reason` be an excuse that does not hold."""

    def as_error(self) -> NotVerifiedError:
        detail, missing = self.detail[:_MOST_DETAIL_CHARS], self.missing and self.missing[:100]
        error = NotVerifiedError(self.reason, detail, symptom=self.symptom, missing=missing)
        error.asked_bytes = self.asked_bytes
        if self.reason.verdict is Verdict.INCONCLUSIVE:
            is_excuse = self.otherwise.verdict is Verdict.INCONCLUSIVE
            error.unless_confirmed = Reason.EXCEPTION if is_excuse else self.otherwise
        return error
