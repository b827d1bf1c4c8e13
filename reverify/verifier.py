"""The verifier: jobs go through preflight side by side, and then to a device that is free."""

import logging
import os
import secrets
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor, as_completed
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

from reverify.aggregation import deciding
from reverify.blobs import readable_copies
from reverify.build.builder import Builder, spare_cores
from reverify.build.machine_code import largest
from reverify.contracts import Case
from reverify.contracts.definitions import blobs_of
from reverify.devices import Device, choose
from reverify.discoveries import with_discoveries
from reverify.errors import AbandonedError, NotVerifiedError, SetupError
from reverify.evaluator import Evaluator
from reverify.excuses import Excuses
from reverify.inspection import inspected
from reverify.job import Job, Settings, blob_folders, cases_of, memory_limit_of, settings_of, solution_of
from reverify.messages import Verify
from reverify.outcome import Outcome
from reverify.preflight import Builds, Preflight
from reverify.processes import Processes
from reverify.records import verification_of
from reverify.sandbox.launcher import Launcher
from reverify.sandbox.self_test import available_walls
from reverify.sandbox.walls import WALLS
from reverify.toolchain import Toolchain
from schemas import Problem, Reason, Solution, Verification
from schemas.verification import Environment

_log = logging.getLogger(__name__)
_MOST_LOG_CHARS = 16_000
_MOST_AWAITING_SLOW_BUILDS = 128
_MOST_TIMES_OVERTAKEN = 16
_MOST_REPEATS = 2


@dataclass(eq=False)
class _Ticket:
    job: Job
    cases: list[Case]
    settings: Settings
    builds: Builds
    result: Future[Verification] = field(default_factory=Future)
    seed: int | None = None
    """Drawn once the job has a device."""
    times_overtaken: int = 0


class Verifier:
    """Verifies kernels on the GPUs with these numbers, on `"all"`, or on the CPU if none is given.

    It keeps its processes warm until it is closed, and can be called from several threads.
    """

    def __init__(self, gpus: Sequence[int] | Literal["all"] = (), settings: Settings | None = None) -> None:
        self._settings = settings = settings or Settings()
        self._devices = choose(gpus)
        if settings.architecture and not self._devices[0].is_gpu:
            self._devices = [self._devices[0]._replace(architecture=settings.architecture)]
        self._toolchain = toolchain = Toolchain()
        if self._devices[0].is_gpu and not toolchain.torch_has_cuda:
            raise SetupError(
                f"PyTorch {toolchain.torch_version} was built without CUDA. Install a CUDA build."
            )
        _check_walls(required=settings.require_containment)
        if not self._devices[0].architecture:
            _log.warning("On a CPU there is no witness, so kernels are timed by the judge's wall clock.")
        self._cache = cache = cache_folder(settings)
        readable = [*toolchain.folders(), cache]
        self._launcher = Launcher(toolchain.environment(cache), readable, memory_limit_of(settings))
        self._excuses = Excuses(toolchain, settings)
        self._builder = Builder(self._launcher, toolchain, self._devices, cache, settings, self._excuses)
        self._preflight = Preflight(self._launcher, self._devices[0], cache, settings, self._excuses)
        self._preparing = ThreadPoolExecutor(spare_cores() + _MOST_AWAITING_SLOW_BUILDS)
        self._changed = threading.Condition()
        self._unfinished: set[_Ticket] = set()
        self._ready: list[_Ticket] = []
        self._closed = False
        self._threads = [threading.Thread(target=self._work, args=(d,), daemon=True) for d in self._devices]
        for thread in self._threads:
            thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def verify(
        self,
        reference: str | Problem | None,
        kernel: str | Solution,
        *,
        precision: str | None = None,
        harness: str | None = None,
        until: str = "timed",
    ) -> Verification:
        """One solution against one problem. Either can be given as Python source."""
        job = Job.model_validate(
            {
                "reference": reference,
                "kernel": kernel,
                "precision": precision,
                "harness": harness,
                "until": until,
            }
        )
        return self.submit(job).result()

    def verify_all(self, jobs: Iterable[Job]) -> list[Verification]:
        """A batch, side by side. The verifications are in the order of the jobs."""
        finished = dict(self.verify_many(given := list(jobs)))
        return [finished[job] for job in given]

    def verify_many(self, jobs: Iterable[Job]) -> Iterator[tuple[Job, Verification]]:
        """Each distinct job with its verification, as they finish."""
        by_problem = sorted(dict.fromkeys(jobs), key=lambda job: job.problem)
        futures = {self.submit(job): job for job in by_problem}
        return ((futures[future], future.result()) for future in as_completed(futures))

    def submit(self, job: Job) -> Future[Verification]:
        """Returns at once. Cancelling the future ends the job's processes, even while its kernel runs."""
        settings = settings_of(job, self._settings)
        ticket = _Ticket(job, cases_of(job, settings), settings, Builds(self._builder))
        with self._changed:
            if self._closed:
                raise SetupError("The verifier is closed.")
            self._unfinished.add(ticket)
            ticket.result.add_done_callback(lambda _: self._retire(ticket))
            self._preparing.submit(self._prepare, ticket)
            self._changed.notify_all()
        return ticket.result

    def close(self) -> None:
        """End every process. Jobs that have not finished raise SetupError."""
        with self._changed:
            self._closed = True
            for ticket in list(self._unfinished):
                with suppress(InvalidStateError):
                    ticket.result.set_exception(SetupError("The verifier was closed."))
            self._changed.notify_all()
        self._launcher.close()
        self._builder.close()
        self._preparing.shutdown(cancel_futures=True)
        for thread in self._threads:
            thread.join()

    def _retire(self, ticket: _Ticket) -> None:
        ticket.builds.discard()
        with self._changed:
            self._unfinished.discard(ticket)
            if ticket in self._ready:
                self._ready.remove(ticket)

    def _prepare(self, ticket: _Ticket) -> None:
        with self._settling(ticket, self._devices[0]) as finish:
            if outcome := self._preflight.check(ticket.job, ticket.builds):
                finish(outcome)
                return
            ticket.cases = list(map(self._with_blobs, ticket.cases))
            with self._changed:
                if ticket in self._unfinished:
                    self._ready.append(ticket)
                    self._changed.notify_all()
                    return
        ticket.builds.discard()  # it was cancelled, perhaps before its archive was made

    def _with_blobs(self, case: Case) -> Case:
        folders = blob_folders(case.problem, self._settings)
        copies = readable_copies(blobs_of(case.workload), folders, self._cache)
        return case.model_copy(update={"blobs": copies})

    def _work(self, device: Device) -> None:
        processes = Processes(self._launcher, device)
        evaluator = Evaluator(processes, device, lambda: self._jobs_left() - 1)
        while ticket := self._next(processes, evaluator):
            with self._settling(ticket, device) as finish:
                finish(self._evaluate(ticket, evaluator, device))
        processes.close()

    def _evaluate(self, ticket: _Ticket, evaluator: Evaluator, device: Device) -> list[Outcome]:
        ticket.seed, builds = secrets.randbits(62), ticket.builds
        request = Verify(
            cases=ticket.cases,
            solution=solution_of(ticket.job),
            settings=ticket.settings,
            seed=ticket.seed,
            prepared=builds.prepared,
        )
        outcomes = evaluator.evaluate(request, builds)
        # Another process can cause a kill or a shortage of memory. If the kernel did, it will do so again.
        for _ in range(_MOST_REPEATS):
            if not any(outcome.was_killed or outcome.rests_on_free_memory for outcome in outcomes):
                break
            ticket.seed = secrets.randbits(62)
            outcomes = evaluator.evaluate(request := request.model_copy(update={"seed": ticket.seed}), builds)
        if self._settings.search_s and not any(outcome.reason for outcome in outcomes):
            outcomes = with_discoveries(outcomes, evaluator.search(request, builds), self._settings.search_s)
        built = builds.results()
        for outcome in outcomes:
            self._excuses.settle(outcome, request.solution, built, device)
        outcomes = [self._excuses.for_fallback(outcome, built) for outcome in outcomes]
        return [
            inspected(outcome, case, request, builds, self._launcher, device)
            for outcome, case in zip(outcomes, ticket.cases, strict=True)
        ]

    def _next(self, processes: Processes, evaluator: Evaluator) -> _Ticket | None:
        """A job whose problem the device's judge already holds, unless the oldest has waited for too many such."""
        with self._changed:
            self._changed.wait_for(lambda: self._closed or self._unfinished)
        try:
            processes.warm_up(self._jobs_left())
        except (SetupError, OSError, EOFError):
            _log.debug("No process could be started ahead; the next job will say why", exc_info=True)
        with self._changed:
            self._changed.wait_for(lambda: self._closed or self._ready)
            if self._closed:
                return None
            ticket = oldest = self._ready[0]
            if oldest.times_overtaken < _MOST_TIMES_OVERTAKEN:
                ticket = next((t for t in self._ready if evaluator.holds(t.cases, t.settings)), oldest)
                oldest.times_overtaken += 1
            self._ready.remove(ticket)
            return ticket

    def _jobs_left(self) -> int:
        with self._changed:
            return len(self._unfinished)

    @contextmanager
    def _settling(
        self, ticket: _Ticket, device: Device
    ) -> Iterator[Callable[[Outcome | list[Outcome]], None]]:
        """However the block ends, whoever waits for the job hears of it."""

        def finish(outcome: Outcome | list[Outcome]) -> None:
            ticket.result.set_result(self._verification(ticket, device, outcome))

        with suppress(InvalidStateError):  # it was cancelled meanwhile
            try:
                try:
                    yield finish
                except NotVerifiedError as failure:
                    finish(Outcome.of(failure))
                except (SetupError, OSError, AbandonedError):  # the first two would fail every other job too
                    raise
                except Exception as error:
                    finish(Outcome(Reason.VERIFIER_ERROR, f"{type(error).__name__}: {error}"[:2000]))
            except Exception as error:
                ticket.result.set_exception(error)

    def _verification(
        self, ticket: _Ticket, device: Device, outcomes: Outcome | list[Outcome]
    ) -> Verification:
        each = [outcomes] if isinstance(outcomes, Outcome) else outcomes
        outcome = deciding(each)
        strangers = [one.other_processes for one in each if one.other_processes is not None]
        built, of_libraries = ticket.builds.results(), ticket.builds.machine_code()
        for one in each:
            one.machine_code = largest([one.machine_code, *of_libraries])
        reasons = [f"Built with torch's own headers, because of: {b.why_stock}" for b in built if b.why_stock]
        of_builds = "\n".join(filter(None, [*(build.output for build in built), *reasons]))
        own = (outcome.log or "")[-_MOST_LOG_CHARS // 2 :]
        log = "\n".join(filter(None, [of_builds[: _MOST_LOG_CHARS - len(own)], own]))
        environment = Environment(
            other_processes=max(strangers, default=None),
            build="+".join(sorted({build.method for build in built if build.method})) or None,
            torch_version=self._toolchain.torch_version,
            cuda_version=self._toolchain.cuda_version if device.is_gpu else None,
            triton_version=self._toolchain.triton_version if device.is_gpu else None,
            driver_version=device.driver_version,
            containment=[wall for wall in available_walls() if wall in (outcome.containment or WALLS)],
            seed=ticket.seed,
            log=log or None,
        )
        return verification_of(ticket.job, device, self._settings, outcomes, environment)


def _check_walls(*, required: bool) -> None:
    if gaps := [promise for wall, promise in WALLS.items() if wall not in available_walls()]:
        message = (
            "Containment is incomplete here, for lack of user namespaces, seccomp or a recent Landlock. "
            f"It cannot be ensured that a kernel {', or '.join(gaps)}."
        )
        if required:
            raise SetupError(message)
        _log.warning(message)


def cache_folder(settings: Settings) -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "kernel-trace-pipeline")
    folder = Path(settings.cache_dir or os.environ.get("PIPELINE_CACHE") or home).resolve()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SetupError(
            f"Cannot make the build cache {folder}: {error.strerror}. Set PIPELINE_CACHE."
        ) from error
    return folder
