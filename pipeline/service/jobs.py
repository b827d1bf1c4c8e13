"""The one bounded queue. It lives in the server's event loop, so it needs no locks."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple, Protocol

from pipeline.rewards import NO_CODE, Reward
from pipeline.service.submissions import Answer, State, Submission
from reverify import Job
from schemas import Reason, Verification
from schemas.ids import text_id

_log = logging.getLogger(__name__)
_TRIES = 3
_OUR_FAULTS = (Reason.VERIFIER_ERROR, Reason.KILLED_WORKERS)
_ANSWERS_KEPT_FOR_EACH_PLACE = 4


class Backend(Protocol):
    def submit(self, job: Job) -> Future[Verification]: ...


class FullError(Exception):
    pass


class DrainingError(Exception):
    pass


class IdTakenError(Exception):
    pass


class Finished(NamedTuple):
    submission: Submission
    job: Job | None
    answer: Answer


@dataclass
class Entry:
    answer: Answer
    digest: str
    ended: asyncio.Event = field(default_factory=asyncio.Event)
    task: "asyncio.Task[Reward] | None" = None

    async def wait(self, seconds: float | None = None) -> Answer:
        """Waits for the job to end. A client that stops waiting does not stop the job."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.ended.wait(), seconds)
        return self.answer


class Jobs:
    def __init__(self, backend: Backend, *, capacity: int, timeout_s: float) -> None:
        self.capacity = capacity
        self.is_draining = False
        self.listeners: list[Callable[[Finished], None]] = []
        """Each hears of every job once, however it ended."""
        self.backlog: Callable[[], int] = int
        """How many finished jobs still take a place, because they are not stored yet."""
        self._backend = backend
        self._timeout_s = timeout_s
        self._pending: dict[str, Entry] = {}
        self._finished: dict[str, Entry] = {}

    def __len__(self) -> int:
        return len(self._pending)

    def get(self, job_id: str) -> Entry | None:
        return self._pending.get(job_id) or self._finished.get(job_id)

    def add(self, submissions: Sequence[Submission]) -> list[Entry]:
        """Adds all the jobs or none. A known job is not run again, unless it ended with no reward."""
        digests: dict[str, str] = {}
        new: dict[str, Submission] = {}
        for submission in submissions:
            digest, known = text_id(submission.model_dump_json()), self.get(submission.id)
            counts = known and known.answer.state in (State.PENDING, State.DONE)
            if digests.setdefault(submission.id, known.digest if known and counts else digest) != digest:
                raise IdTakenError(f"Another job has the id {submission.id}.")
            if not counts:
                new[submission.id] = submission
        if new and self.is_draining:
            raise DrainingError("The service is stopping.")
        if new and len(self) + self.backlog() + len(new) > self.capacity:
            raise FullError(f"The queue's {self.capacity} places are taken. Try again shortly.")
        for submission in new.values():
            self._start(submission, digests[submission.id])
        return [self._pending.get(one.id) or self._finished[one.id] for one in submissions]

    def cancel(self, job_id: str) -> None:
        if (entry := self._pending.get(job_id)) and entry.task:
            entry.task.cancel()

    def cancel_all(self) -> None:
        for job_id in list(self._pending):
            self.cancel(job_id)

    def forget(self, job_id: str) -> None:
        """Forgets a job, if it is finished."""
        self._finished.pop(job_id, None)

    async def until_empty(self) -> None:
        while self._pending:
            await next(iter(self._pending.values())).wait()

    def _start(self, submission: Submission, digest: str) -> None:
        job = submission.job(self._timeout_s)
        answer = Answer(id=submission.id, state=State.PENDING, received_at=datetime.now(UTC))
        self.forget(submission.id)
        entry = self._pending[submission.id] = Entry(answer, digest)
        entry.task = asyncio.create_task(self._reward(job, submission.deadline_s))
        entry.task.add_done_callback(lambda task: self._finish(entry, submission, job, task))

    async def _reward(self, job: Job | None, deadline_s: float) -> Reward:
        if job is None:
            return NO_CODE
        async with asyncio.timeout(deadline_s):
            for _ in range(_TRIES):
                try:
                    verification = await asyncio.wrap_future(self._backend.submit(job))
                except Exception as error:
                    trouble = str(error) or type(error).__name__
                    continue
                if verification.reason not in _OUR_FAULTS:
                    return Reward.of(verification)
                trouble = verification.detail or ""
        raise RuntimeError(trouble)

    def _finish(
        self, entry: Entry, submission: Submission, job: Job | None, task: "asyncio.Task[Reward]"
    ) -> None:
        answer = entry.answer.model_copy(update={"finished_at": datetime.now(UTC), **_ending_of(task)})
        entry.answer, entry.task = _without_scripts(answer), None
        self._finished[answer.id] = self._pending.pop(answer.id)
        if len(self._finished) > _ANSWERS_KEPT_FOR_EACH_PLACE * self.capacity:
            self.forget(next(iter(self._finished)))
        entry.ended.set()
        if answer.state is State.ERROR:
            _log.warning("A job could not be verified: %s", answer.error)
        for listener in self.listeners:
            listener(Finished(submission, job, answer))


def _ending_of(task: "asyncio.Task[Reward]") -> dict[str, object]:
    if task.cancelled():
        return {"state": State.CANCELLED, "error": "It was cancelled."}
    if isinstance(error := task.exception(), TimeoutError):
        return {"state": State.EXPIRED, "error": "Its deadline passed."}
    if error:
        return {"state": State.ERROR, "error": str(error)}
    return {"state": State.DONE, "reward": task.result()}


def _without_scripts(answer: Answer) -> Answer:
    """The result without its counterexamples' scripts. Those hold both sources, and go only to the warehouse."""
    if not (answer.reward and answer.reward.verification):
        return answer
    lean = answer.reward.model_copy(
        update={"verification": answer.reward.verification.with_counterexamples(())}
    )
    return answer.model_copy(update={"reward": lean})
