"""The same jobs on a Dask cluster. Sources and verdicts travel as text, so workers need no shared files."""

import logging
import queue
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from itertools import groupby
from time import monotonic, sleep
from typing import Any, Self

import distributed

from reverify.devices import CPU, Device, choose
from reverify.errors import AbandonedError, SetupError
from reverify.job import Job, Settings, settings_of
from reverify.outcome import Outcome
from reverify.records import verification_of
from reverify.sandbox.self_test import available_walls
from reverify.sandbox.walls import WALLS
from reverify.verifier import Verifier
from schemas import Counterexample, Measurement, Reason, Verification
from schemas.record import Record

_log = logging.getLogger(__name__)
_RESOURCE = "GPU"
_JOBS_PER_TASK = 4  # the jobs of a task have the same problem, and so share a judge
# A worker's verifier gives a GPU to one job at a time. The other tasks that it holds are being built meanwhile.
_TASKS_PER_GPU = 8
_CONNECT_TIMEOUT_S = 15
_FIRST_WORKER_TIMEOUT_S = 600
_NEXT_WORKER_TIMEOUT_S = 30
_LOOK_EVERY_S = 2


class _Answer(Record):
    verification: Verification
    measurements: list[Measurement]
    counterexamples: list[Counterexample]


class WorkerError(Exception):
    """One worker cannot verify. Its arguments are its address and the cause."""


class Cluster:
    """Uses the workers that advertise a GPU. With none of those, or without `on_gpus`, it uses every worker's CPU."""

    def __init__(self, scheduler: str, settings: Settings, *, on_gpus: bool) -> None:
        self._settings = settings.model_copy(update={"cache_dir": None})  # each worker has its own
        self._faulty: set[str] = set()
        self._on_gpus = False
        try:
            self._client = distributed.Client(scheduler, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise SetupError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from error
        try:
            workers = self._await_workers(
                "Waiting for a worker to join the cluster.", _FIRST_WORKER_TIMEOUT_S
            )
            with_gpus = [address for address, worker in workers.items() if worker["resources"].get(_RESOURCE)]
            self._on_gpus = on_gpus and bool(with_gpus)
            if on_gpus and not with_gpus:
                _log.warning("No worker advertises `--resources %s=1`, so their CPUs are used.", _RESOURCE)
            self.devices = self._devices_on(with_gpus) if self._on_gpus else [CPU]
        except BaseException:
            self._client.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def walls(self) -> set[str]:
        """The walls that hold on every present worker."""
        return set(WALLS).intersection(*self._client.run(available_walls).values())

    def submit(self, job: Job) -> Future[Verification]:
        """Cancelling the future drops a job that waits. One that a worker has begun runs to its end."""
        result = Future[Verification]()

        def wait() -> None:
            with suppress(InvalidStateError):
                try:
                    result.set_result(dict(self.verify_many([job], result.cancelled))[job])
                except Exception as error:
                    result.set_exception(error)

        threading.Thread(target=wait, daemon=True).start()
        return result

    def verify_many(
        self, jobs: Iterable[Job], is_abandoned: Callable[[], bool] = lambda: False
    ) -> Iterator[tuple[Job, Verification]]:
        """Each job with its verification, as they finish.

        Dask retries a lost worker's tasks. When it gives a task up, each of that task's jobs is run again on its own.
        """
        suspects: list[Job] = []
        yield from self._run(_tasks_of(jobs), suspects, is_abandoned)
        for job in suspects:
            killers: list[Job] = []
            yield from self._run([[job]], killers, is_abandoned)
            if killers:
                outcome = Outcome(Reason.KILLED_WORKERS, "Every worker that took this job was lost.")
                yield job, verification_of(job, self.devices[0], self._settings, outcome)

    def _run(
        self, tasks: Iterable[list[Job]], given_up: list[Job], is_abandoned: Callable[[], bool]
    ) -> Iterator[tuple[Job, Verification]]:
        waiting, finished = deque(tasks), queue.SimpleQueue["distributed.Future[list[str]]"]()
        running: dict[distributed.Future[list[str]], list[Job]] = {}
        room, counted_at = 0, 0.0
        while waiting or running:
            if is_abandoned():
                self._client.cancel(list(running))
                raise AbandonedError
            if monotonic() - counted_at > _LOOK_EVERY_S:  # workers come and go
                workers = self._await_workers(
                    "No worker is left. Waiting for another.", _NEXT_WORKER_TIMEOUT_S
                )
                room, counted_at = 2 * _TASKS_PER_GPU * max(len(workers), len(self.devices)), monotonic()
            while waiting and len(running) < room:
                future = self._submit(task := waiting.popleft())
                running[future] = task
                future.add_done_callback(finished.put)
            try:
                task = running.pop(future := finished.get(timeout=_LOOK_EVERY_S))
                answers = future.result()
            except queue.Empty:
                continue
            except WorkerError as error:
                self._set_aside(*error.args)
                waiting.appendleft(task)
                counted_at = 0.0
                continue
            except distributed.KilledWorker:
                given_up += task
                continue
            except (OSError, distributed.CancelledError) as error:
                raise SetupError(f"The cluster was lost ({error}). Call again to resume.") from error
            yield from zip(task, map(self._checked, task, answers), strict=True)

    def _submit(self, task: list[Job]) -> "distributed.Future[list[str]]":
        return self._client.submit(
            _verify,
            self._settings.model_dump_json(),
            self._on_gpus,
            *(job.model_dump_json() for job in task),
            pure=False,
            workers=list(self._workers()) if self._faulty else None,
            allow_other_workers=bool(self._faulty),  # or it would wait for ever, should those leave
            resources={_RESOURCE: 1 / _TASKS_PER_GPU} if self._on_gpus else None,
        )

    def _checked(self, job: Job, answer: str) -> Verification:
        sent = _Answer.model_validate_json(answer)
        verification = sent.verification.with_measurements(sent.measurements).with_counterexamples(
            sent.counterexamples
        )
        if verification.settings_id != settings_of(job, self._settings).settings_id:
            raise SetupError(
                "A worker has another version of kernel-trace-pipeline. Install the same everywhere."
            )
        return verification

    def _devices_on(self, workers: list[str]) -> list[Device]:
        holders: dict[Device, str] = {}
        for address, found in self._client.run(_devices_of, workers=workers, on_error="return").items():
            if isinstance(found, Exception):
                self._set_aside(address, str(found))
                continue
            for device in (Device(*fields) for fields in found):
                if holders.setdefault(device, address) != address:
                    raise SetupError(
                        f"The workers {holders[device]} and {address} share the GPU {device.uuid}, and would spoil "
                        "each other's times. Give each its own with CUDA_VISIBLE_DEVICES."
                    )
        if not holders:
            raise SetupError("No worker can use a GPU.")
        return list(holders)

    def _set_aside(self, address: str, cause: str) -> None:
        if address not in self._faulty:
            _log.warning("The worker %s is set aside. %s", address, cause)
        self._faulty.add(address)

    def _workers(self) -> dict[str, Any]:
        """The workers that can take a task."""
        return {
            address: worker
            for address, worker in self._client.scheduler_info(n_workers=-1)["workers"].items()
            if address not in self._faulty and (worker["resources"].get(_RESOURCE) or not self._on_gpus)
        }

    def _await_workers(self, message: str, timeout_s: float) -> dict[str, Any]:
        deadline = monotonic() + timeout_s
        if not self._workers():
            _log.warning(message)
        while not (workers := self._workers()):
            if monotonic() > deadline:
                raise SetupError(f"No worker came in {timeout_s} s. Start one, and call again to resume.")
            sleep(0.2)
        return workers


def _tasks_of(jobs: Iterable[Job]) -> Iterator[list[Job]]:
    for _, group in groupby(
        sorted(dict.fromkeys(jobs), key=lambda job: job.problem), key=lambda job: job.problem
    ):
        same = list(group)
        yield from (same[start : start + _JOBS_PER_TASK] for start in range(0, len(same), _JOBS_PER_TASK))


# The rest runs on the workers.

_verifiers: dict[tuple[str, bool], Verifier] = {}
_starting = threading.Lock()


def _gpus_of(worker: distributed.Worker) -> range:
    """The GPUs that this worker uses: the first of those that its CUDA_VISIBLE_DEVICES allows."""
    return range(int(worker.state.total_resources[_RESOURCE]))


def _devices_of(dask_worker: distributed.Worker) -> list[Device]:
    return choose(_gpus_of(dask_worker))


def _verify(settings: str, on_gpus: bool, *jobs: str) -> list[str]:
    try:
        return _verify_here(settings, on_gpus, jobs)
    except (SetupError, OSError) as error:
        raise WorkerError(distributed.get_worker().address, str(error)) from error


def _verify_here(settings: str, on_gpus: bool, jobs: Iterable[str]) -> list[str]:
    """Verifies jobs on this worker, whose verifier stays warm between tasks.

    A GPU can have only one verifier, so a task with other settings replaces it.
    """
    with _starting:
        if (settings, on_gpus) not in _verifiers:
            while _verifiers:
                _verifiers.popitem()[1].close()
            gpus = _gpus_of(distributed.get_worker()) if on_gpus else ()
            _verifiers[settings, on_gpus] = Verifier(gpus, Settings.model_validate_json(settings))
        verifier = _verifiers[settings, on_gpus]
    return [
        _Answer(
            verification=verification,
            measurements=verification.measurements,
            counterexamples=verification.counterexamples,
        ).model_dump_json()
        for verification in verifier.verify_all(map(Job.model_validate_json, jobs))
    ]
