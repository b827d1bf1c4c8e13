"""Everything that can be settled without the device: does the kernel parse, build and import?"""

import secrets
import threading
import warnings
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path

from reverify.build.builder import Builder, copy_out, spare_cores
from reverify.build.client import failure_of
from reverify.build.progress import Build
from reverify.build.requests import BuildRequest, Built
from reverify.devices import Device
from reverify.errors import AbandonedError, Failure, NotVerifiedError
from reverify.excuses import Excuses
from reverify.job import Job, Settings, cases_of, problem_of, settings_of, solution_of
from reverify.languages import languages_of
from reverify.messages import PREPARED, Heartbeat, Rehearse
from reverify.outcome import Outcome
from reverify.phases import Phases
from reverify.sandbox.channel import Channel, Done, GarbledError
from reverify.sandbox.launcher import BACKGROUND, Launcher
from reverify.sandbox.messages import Role
from schemas import Reason, Stage, Symptom
from schemas.verification import MachineCode

_MOST_BUILDS = 64
_WARNING_FILTERS = threading.Lock()  # they belong to the whole process
# These hold whatever the device, so the runner need not confirm them.
_FINAL = (
    Reason.COMPILE_ERROR,
    Reason.NO_MODEL_CLASS,
    Reason.MISSING_PACKAGE,
    Reason.MISSING_TOOLCHAIN,
    Reason.NEEDS_OTHER_ARCHITECTURE,
)


class Builds:
    """The builds that one kernel has asked for."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._asked: dict[str, Build] = {}
        self._readings: dict[Path, Future[MachineCode]] = {}
        self._requests = 0
        self.prepared: Path | None = None
        """An archive of what its languages compiled ahead."""
        self.abandoned = threading.Event()
        """Set once nobody waits for the kernel's verdict."""

    def start(self, request: BuildRequest) -> Build:
        self._requests += 1
        if len(self._asked) > _MOST_BUILDS or self._requests > 100 * _MOST_BUILDS:
            raise NotVerifiedError(Reason.TIMED_OUT, "It asks for builds without end.")
        if (key := request.key()) not in self._asked:
            self._asked[key] = self._builder.submit(request)
        return self._asked[key]

    def answer(self, request: BuildRequest) -> Built:
        built = self.start(request).result()
        if built.library and not self._builder.cache.still_has(built.library):
            del self._asked[request.key()]
            built = self.start(request).result()
        if request.with_cuda and built.library and built.library not in self._readings:
            self._readings[built.library] = self._builder.disassembler.submit(built.library)
        return built

    def discard(self) -> None:
        self.abandoned.set()
        if self.prepared:
            self.prepared.unlink(missing_ok=True)

    def results(self) -> list[Built]:
        return [build.result() for build in self._asked.values()]

    def machine_code(self) -> list[MachineCode]:
        """What each CUDA library that the kernel was given is made of."""
        return [reading.result() for reading in self._readings.values()]

    def turn_out_slow(self) -> bool:
        return any(build.turns_out_slow() for build in self._asked.values())


class Preflight:
    def __init__(
        self, launcher: Launcher, device: Device, cache: Path, settings: Settings, excuses: Excuses
    ) -> None:
        self._launcher = launcher
        self._excuses = excuses
        self._places = threading.Semaphore(spare_cores() + 2)
        self._archives = cache / "prepared"
        self._device = device
        self._settings = settings

    def check(self, job: Job, builds: Builds) -> Outcome | None:
        """The outcome, if the job can be settled without the device. Only a few jobs are checked at a time."""
        solution, has_reference = solution_of(job), job.reference is not None
        with self._places:
            if builds.abandoned.is_set():
                raise AbandonedError
            if not (solution.spec and solution.spec.binding):
                _check_syntax(solution.source)
            self._rehearse(job, builds, discover=True)
            if builds.turn_out_slow():
                with self._place_given_up():
                    builds.results()
            failure = self._rehearse(job, builds, discover=False)
        if failure and self._is_final(outcome := Outcome.of(failure.as_error()), job):
            self._excuses.settle(outcome, solution, builds.results(), self._device)
            if self._is_final(outcome, job) and not _reference_names(job, failure.missing):
                return outcome
        if job.until is Stage.BUILT:
            failed = next((failure_of(built) for built in builds.results() if built.failure), None)
            outcome = (
                Outcome.of(failed) if failed else Outcome(Reason.BUILT_ONLY, "It builds, and was not run.")
            )
            self._excuses.settle(outcome, solution, builds.results(), self._device)
            return outcome
        if not has_reference:
            return Outcome(Reason.NO_REFERENCE, "There is no reference to check it against.")
        return None

    @contextmanager
    def _place_given_up(self) -> Iterator[None]:
        self._places.release()
        try:
            yield
        finally:
            self._places.acquire()

    def _rehearse(self, job: Job, builds: Builds, *, discover: bool) -> Failure | None:
        """Loads the kernel without a GPU.

        A hang or a crash gives no verdict here, and is left for the runner to show again.
        """
        cases, solution = cases_of(job, self._settings), solution_of(job)
        if cases[0].problem and not _parses(cases[0].problem.source):
            cases = [cases[0].model_copy(update={"problem": None})]
        can_compile = (
            cases[0].problem is not None
            and self._device.is_gpu
            and not discover
            and job.until is not Stage.BUILT
        )
        request = Rehearse(
            cases=cases,
            solution=solution,
            device_name=self._device.name,
            architecture=self._device.architecture,
            discover=discover,
            compile_ahead=can_compile and any(one.compiles_ahead for one in languages_of([solution])),
        )
        timeout_s = settings_of(job, self._settings).timeout_s
        with (
            self._launcher.start(Role.REHEARSE, niceness=BACKGROUND // 2) as worker,
            Phases("rehearsal"),
            suppress(EOFError, TimeoutError, GarbledError),
        ):
            if failure := self._serve(worker.channel, request, builds, timeout_s):
                return failure
            if request.compile_ahead:
                builds.prepared = self._keep_archive(worker.scratch / PREPARED)
        return None

    def _serve(self, channel: Channel, request: Rehearse, builds: Builds, timeout_s: float) -> Failure | None:
        heartbeats = 0
        channel.send(request)
        while heartbeats <= len(request.cases):
            message = channel.receive_unless(
                builds.abandoned, BuildRequest | Heartbeat | Failure | Done, timeout_s
            )
            match message:
                case Failure():
                    return message
                case Done():
                    return None
                case Heartbeat():
                    heartbeats += 1
                case _ if request.discover:
                    builds.start(message)
                case _:
                    channel.send(builds.answer(message), timeout_s=timeout_s)
        raise GarbledError

    def _keep_archive(self, archive: Path) -> Path | None:
        kept = self._archives / f"{secrets.token_hex(8)}.zip"
        with suppress(OSError):
            kept.parent.mkdir(exist_ok=True)
            copy_out(archive, kept)
            return kept
        return None

    def _is_final(self, failure: Outcome, job: Job) -> bool:
        has_reference = job.reference is not None
        if failure.reason is Reason.NEEDS_GPU:
            return has_reference and not self._device.is_gpu and job.until is not Stage.BUILT
        if failure.reason is Reason.IMPORT_ERROR:
            # The pretended GPU can cause other errors, and a missing reference can cause a NameError.
            return failure.symptom is Symptom.BAD_IMPORT or (
                failure.symptom is Symptom.BAD_CALL and not has_reference
            )
        return failure.reason in _FINAL


def _reference_names(job: Job, missing: str | None) -> bool:
    """Whether the reference names this module.

    If so, the judge must find out whether it is the reference that lacks it.
    """
    problem = problem_of(job)
    sources = [problem.source, *(file.source for file in problem.files or ())] if problem else []
    return any(missing and missing in source for source in sources)


def _check_syntax(source: str) -> None:
    try:
        # Not ast.parse: in Python 3.11 and 3.12 it can fail when two threads call it at once.
        with _WARNING_FILTERS, warnings.catch_warnings(action="ignore"):
            compile(source, "<kernel>", "exec", dont_inherit=True)
    except SyntaxError as error:
        line = (error.text or "").strip()[:120]
        cause = "a Markdown fence in the source" if line.startswith("```") else error.msg
        place = f" (line {error.lineno}: {line})" if error.lineno else ""
        raise NotVerifiedError(Reason.SYNTAX_ERROR, f"{type(error).__name__}: {cause}{place}") from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise NotVerifiedError(Reason.SYNTAX_ERROR, f"{type(error).__name__}: {error}") from None


def _parses(source: str) -> bool:
    try:
        _check_syntax(source)
    except NotVerifiedError:
        return False
    return True
