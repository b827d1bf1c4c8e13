"""Storing each request as a run, with its verdict."""

import logging
import threading
from collections import deque
from collections.abc import Sequence
from typing import Self

from pipeline.errors import PipelineError
from pipeline.ingest.accounts.account import Account, Exactness
from pipeline.ingest.accounts.code import kernel_from, problem_of
from pipeline.ingest.assembling.ledger import Ledger, pack
from pipeline.service.jobs import Finished
from pipeline.store import Store
from pipeline.verdicts.recording import append_verifications
from reverify import Settings
from reverify.job import harness_of, solution_of
from schemas import CallKind, Problem, Run, Source, SourceStatus, ToolCall, Turn
from schemas.ids import content_id
from schemas.traces import ExtraColumn

_log = logging.getLogger(__name__)
_COMMIT_EVERY_S = 2


class Recorder:
    """It writes in a thread of its own, so that a busy or full warehouse delays no answer."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings
        self._unstored: deque[Finished] = deque()
        self._batch: list[Finished] = []
        self._closing = threading.Event()
        self._trouble: str | None = None
        self._thread = threading.Thread(target=self._work, daemon=True)

    def __enter__(self) -> Self:
        with self._store.write():  # a warehouse that cannot be written is refused at once
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join()
        self._commit()
        if self._unstored:
            raise PipelineError(f"{len(self._unstored):,} runs were not stored: {self._trouble}")

    def add(self, finished: Finished) -> None:
        self._unstored.append(finished)

    def backlog(self) -> int:
        return len(self._unstored)

    def _work(self) -> None:
        while not self._closing.wait(_COMMIT_EVERY_S):
            self._commit()

    def _commit(self) -> None:
        """Commits a batch. One that failed is tried again unchanged, since its commit may have gone through."""
        try:
            while batch := self._batch or list(self._unstored.copy()):
                self._batch = batch
                self._write(batch)
                self._batch = []
                for _ in batch:
                    self._unstored.popleft()
                if not self._closing.is_set():
                    return
        except Exception as error:
            if str(error) != self._trouble:
                _log.warning("Runs are kept in memory until the warehouse can be written: %s", error)
            self._trouble = str(error)

    def _write(self, batch: Sequence[Finished]) -> None:
        source_id = _run_id(batch[0])
        path = f"serve:{batch[0].answer.received_at:%Y-%m-%dT%H:%M:%S}-{source_id}"
        accounts = pack(path, (self._account(finished, source_id) for finished in batch))
        rewards = filter(None, (finished.answer.reward for finished in batch))
        with self._store.write() as transaction:
            if any(transaction.rows("sources", ["path"], ("path", [path]))):
                return
            Ledger(transaction, for_new_runs=True).change((), accounts)
            source = Source(source_id=source_id, path=path, format="service", status=SourceStatus.OK)
            transaction.append("sources", [vars(source)])
            append_verifications(transaction, [one.verification for one in rewards if one.verification])

    def _account(self, finished: Finished, source_id: str) -> Account:
        submission, job, answer = finished
        given = submission.reference
        problem = problem_of(given.source, posed=given) if isinstance(given, Problem) else problem_of(given)
        kernels = [kernel_from(solution_of(job))] if job else []
        tags = {**submission.tags, "job_id": answer.id, "job_state": answer.state}
        run = Run(
            run_id=_run_id(finished),
            sweep=submission.sweep,
            model=submission.model,
            problem_name=submission.problem_name,
            precision=submission.precision,
            harness=harness_of(job, self._settings) if job else submission.harness,
            started_at=answer.received_at,
            n_turns=1,
            final_kernel_id=kernels[0].kernel_id if kernels else None,
            extra=[ExtraColumn(name=name, value=str(value)) for name, value in tags.items()],
        )
        calls = [
            ToolCall(
                turn_index=0, call_index=0, tool="answer", kind=CallKind.ANSWER, kernel_id=kernel.kernel_id
            )
            for kernel in kernels
        ]
        return Account(
            exactness=Exactness.NATIVE,
            run=run,
            turns=[Turn(turn_index=0, is_final=True, message=submission.completion)],
            calls=calls,
            kernels=kernels,
            problem=problem,
            source_ids=[source_id],
        )


def _run_id(finished: Finished) -> str:
    return content_id(finished.answer.id, finished.answer.received_at)
