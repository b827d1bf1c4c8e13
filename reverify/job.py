"""What is asked of the verifier."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from reverify.contracts import Case
from reverify.resources import memory_bytes
from schemas import Harness, Precision, Problem, Solution, Stage, Workload
from schemas.ids import content_id
from schemas.record import Record

PROTOCOL_VERSION = 2
"""Raise it whenever the same kernel could get another verdict or time, so that old verdicts count as pending."""
_DECISIVE = ("stock_build", "compile_baseline", "sanitize", "counters", "energy")
Seconds = Annotated[float, Field(gt=0)]
GivenTolerance = Annotated[float, Field(gt=0, lt=1)]


class Job(Record):
    """One solution to verify against one problem, on all of its workloads."""

    reference: str | Problem | None
    """A problem, or Python source that defines `Model` and `get_inputs`. Without it the kernel is only built."""
    kernel: str | Solution
    """A solution, or the Python source of one that is a single file."""
    precision: Precision | None = None
    """The float type to cast models and inputs to; None keeps the reference's own."""
    harness: Harness | None = None
    """Whose terms apply, unless the settings name a harness. By default, those of its problem's contract."""
    until: Stage = Stage.TIMED
    """Where to stop. A job that passes as far as it goes is `inconclusive`, as `built_only` or `checked_only`."""
    tolerance: GivenTolerance | None = None
    """In place of the settings' own, as is `timeout_s`."""
    timeout_s: Seconds | None = None

    @property
    def problem(self) -> tuple[str, str]:
        """Equal for jobs that can share the work on their reference."""
        given = self.reference
        reference = given.id_with(given.source) if isinstance(given, Problem) else given
        terms = self.precision, self.harness, self.tolerance, self.timeout_s
        return reference or "", " ".join(map(str, filter(None, terms)))


class Settings(Record):
    """How to verify."""

    timeout_s: Seconds = 60
    """The longest that a kernel may take to load, or to answer one call."""
    tolerance: GivenTolerance | None = None
    """The `atol` and `rtol` that the task gave. By default the workload's, else the harness's."""
    harness: Harness | None = None
    """Judge every job on this harness's terms, whatever its own. It has a column, so `settings_id` leaves it out."""
    build_timeout_s: Seconds = 900
    """The longest that one compilation may take."""
    memory_limit_bytes: Annotated[int, Field(gt=0)] | None = None
    """Host memory that one contained process may use, with its children. Half of the machine's by default."""
    stock_build: bool = False
    """Always compile with torch's own headers, which takes some 40 times as long."""
    compile_baseline: bool = False
    """Also time the reference under `torch.compile`."""
    sanitize: bool = False
    """Also run a verified kernel under compute-sanitizer, and fail it on a memory error."""
    counters: bool = False
    """Also read Nsight Compute's counters for a verified kernel."""
    energy: bool = False
    """Also measure a verified kernel's energy per call."""
    require_containment: bool = False
    """Refuse to run unless files, network and processes can all be walled off."""
    excuse: tuple[str, ...] = ()
    """More real packages, headers (`x.h`), libraries (`libx.so`) or programs. A kernel that needs one which this
    machine lacks is `inconclusive`."""
    no_excuse: tuple[str, ...] = ()
    """Patterns for the known ones that are to excuse nothing. With `*`, a kernel may use only what is installed."""
    search_s: Annotated[float, Field(ge=0, le=86_400)] = 0
    """How long to look for an input that breaks each verified kernel."""
    architecture: Annotated[str, Field(pattern=r"^\d{1,2}\.\d$")] | None = None
    """With no GPU, the compute capability to build for, such as `9.0`. It serves jobs that stop once they are built."""
    blobs: tuple[Path, ...] = ()
    """More folders in which to look for the safetensors files that workloads name."""
    cache_dir: Path | None = None
    """Where builds are kept. By default `PIPELINE_CACHE`, else `~/.cache/kernel-trace-pipeline`."""
    cache_limit_bytes: Annotated[int, Field(gt=0)] = 20 * 2**30
    """Past this size, the builds that were used longest ago are removed."""

    @property
    def settings_id(self) -> str:
        return content_id(
            PROTOCOL_VERSION,
            float(self.timeout_s),
            *filter(None, [self.tolerance]),
            *sorted(name for name in _DECISIVE if getattr(self, name)),
            *sorted(f"+{name}" for name in self.excuse),
            *sorted(f"-{pattern}" for pattern in self.no_excuse),
        )


def settings_of(job: Job, settings: Settings) -> Settings:
    return settings.model_copy(update=job.model_dump(include={"tolerance", "timeout_s"}, exclude_none=True))


def memory_limit_of(settings: Settings) -> int:
    return settings.memory_limit_bytes or memory_bytes() // 2


def cases_of(job: Job, settings: Settings) -> list[Case]:
    """One for each workload."""
    problem, harness = problem_of(job), harness_of(job, settings)
    workloads = problem.all_workloads if problem else [Workload(workload_id="default")]
    if job.until is not Stage.TIMED:
        workloads = [workload.model_copy(update={"is_timed": False}) for workload in workloads]
    posed = problem and problem.model_copy(update={"workloads": None, "source_as_found": None})
    return [Case(problem=posed, workload=w, harness=harness, precision=job.precision) for w in workloads]


def blob_folders(problem: Problem | None, settings: Settings) -> list[Path]:
    return [*settings.blobs, *([Path(problem.blob_folder)] if problem and problem.blob_folder else [])]


def problem_of(job: Job) -> Problem | None:
    return Problem(source=job.reference) if isinstance(job.reference, str) else job.reference


def solution_of(job: Job) -> Solution:
    return Solution.of(job.kernel) if isinstance(job.kernel, str) else job.kernel


def harness_of(job: Job, settings: Settings) -> Harness:
    contract = job.reference.contract if isinstance(job.reference, Problem) else None
    own = Harness(contract) if contract in list(Harness) else Harness.KERNELBENCH
    return settings.harness or job.harness or own
