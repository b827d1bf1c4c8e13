"""One call of `reverify`. Each verdict is committed as it arrives, so an interrupted call resumes."""

import queue
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Protocol

from pipeline.progress import Progress
from pipeline.store import Snapshot, Store, Transaction
from pipeline.verdicts.attribution import obstacle, with_doubts
from pipeline.verdicts.pending import Task, solution_in
from reverify import Job, Settings
from reverify.devices import Device
from reverify.job import solution_of
from reverify.records import verification_of
from schemas import Problem, Verification

_TASKS_AT_ONCE = 20_000  # their sources are in memory together
_POSED = ("source", "contract", "files", "workloads", "forbidden", "blob_folder")
"""Copies of a problem that agree in these are one job."""


class Backend(Protocol):
    def verify_many(self, jobs: Iterable[Job]) -> Iterator[tuple[Job, Verification]]: ...


def reverify(
    store: Store,
    tasks: Sequence[Task],
    backend: Backend,
    device: Device,
    settings: Settings,
    progress: Progress,
) -> list[Verification]:
    """`device` is the one that verdicts which needed no running are recorded under."""
    made: list[Verification] = []
    arrivals: queue.SimpleQueue[Verification | None] = queue.SimpleQueue()
    progress(0, len(tasks))
    # The writer is a thread of its own, since Ctrl-C must not interrupt it and a busy warehouse must not idle a GPU.
    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(_write, store, arrivals)
        try:
            for start in range(0, len(tasks), _TASKS_AT_ONCE):
                for verification in _verify(
                    store, tasks[start : start + _TASKS_AT_ONCE], backend, device, settings
                ):
                    arrivals.put(verification)
                    made.append(verification)
                    progress(len(made), len(tasks))
                    if writer.done():
                        writer.result()
        finally:
            arrivals.put(None)
    writer.result()
    return made


def append_verifications(transaction: Transaction, made: Sequence[Verification]) -> None:
    transaction.append("verifications", (verification.model_dump() for verification in made))
    transaction.append("measurements", (one.model_dump() for v in made for one in v.measurements))
    transaction.append("counterexamples", (one.model_dump() for v in made for one in v.counterexamples))


def _verify(
    store: Store, tasks: Sequence[Task], backend: Backend, device: Device, settings: Settings
) -> Iterator[Verification]:
    by_job: defaultdict[Job, list[Task]] = defaultdict(list)
    for task, job in zip(tasks, store.read(partial(_jobs, tasks)), strict=True):
        if job and (outcome := obstacle(task, solution_of(job).source)):
            yield with_doubts(task, verification_of(job, device, settings, outcome))
        elif job:
            by_job[job].append(task)
    for job, verification in backend.verify_many(by_job):
        for number, task in enumerate(by_job[job]):
            own_id = {"verification_id": f"{verification.verification_id}-{number}"} if number else {}
            yield with_doubts(task, verification.model_copy(update=own_id))


def _jobs(tasks: Sequence[Task], snapshot: Snapshot) -> list[Job | None]:
    """None for a task whose kernel was removed in the meantime."""
    ids = {task.kernel.id for task in tasks}
    kernels = {
        row["kernel_id"]: solution_in(row) for row in snapshot.rows("kernels", where=("kernel_id", ids))
    }
    usable = {task.reference.id for task in tasks if task.reference and not task.reference.damage}
    references = {
        row["reference_id"]: Problem(**{name: row[name] for name in _POSED})
        for row in snapshot.rows("problems", ["reference_id", *_POSED], ("reference_id", usable))
    }
    return [
        Job(
            reference=references.get(t.reference.id) if t.reference else None,
            kernel=kernels[t.kernel.id],
            precision=t.precision,
            harness=t.harness,
        )
        if t.kernel.id in kernels
        else None
        for t in tasks
    ]


def _write(store: Store, arrivals: queue.SimpleQueue[Verification | None]) -> None:
    """Commit whatever has arrived, until None does."""
    while True:
        batch = [arrivals.get()]
        while not arrivals.empty():
            batch.append(arrivals.get())
        if made := list(filter(None, batch)):
            with store.write() as transaction:
                append_verifications(transaction, made)
        if batch[-1] is None:
            return
