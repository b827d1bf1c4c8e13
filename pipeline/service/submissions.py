"""What a client sends, and what it gets back."""

import secrets
from enum import StrEnum, auto
from typing import Annotated, Self

from pydantic import AwareDatetime, ConfigDict, Field, field_validator, model_validator

from pipeline.ingest.transcripts.fences import code_in
from pipeline.rewards import Reward
from reverify import Job
from reverify.job import GivenTolerance, Seconds
from schemas import Harness, Precision, Problem, Solution, Stage
from schemas.record import Record

MOST_REQUEST_BYTES = 4 * 2**20
LONGEST_DEADLINE_S = 86_400

JobId = Annotated[str, Field(min_length=1, max_length=100)]
_Name = Annotated[str, Field(min_length=1, max_length=200)]


class Submission(Record):
    """One kernel for one problem. Give either `completion` or `kernel`."""

    model_config = ConfigDict(defer_build=False)  # or FastAPI's first use of it warns

    id: JobId = Field(default_factory=lambda: secrets.token_hex(12))
    """Choose one to make retries safe: a job that is sent twice under one id runs once."""
    reference: str | Problem
    """Python source that defines `Model` and `get_inputs`, or a problem with its workloads."""
    completion: str | None = None
    """A model's raw answer, with its prose and fences. Its last kernel counts."""
    kernel: str | Solution | None = None
    """Python source, or a solution of several files."""
    precision: Precision | None = None
    """The float type; by default the reference's own."""
    harness: Harness | None = None
    """Whose terms apply."""
    until: Stage = Stage.TIMED
    """Where to stop."""
    tolerance: GivenTolerance | None = None
    """The `atol` and `rtol` that the task gave."""
    timeout_s: Seconds | None = None
    """The longest that the kernel may take to load or to answer a call. It cannot exceed the service's own."""
    deadline_s: Annotated[float, Field(gt=0, le=LONGEST_DEADLINE_S)] = 3600
    """How long the job may take in all, waiting included. Then it expires, with no reward."""
    model: _Name | None = None
    """For its run in the warehouse, as are `sweep`, `problem_name` and `tags`."""
    sweep: _Name | None = None
    problem_name: _Name | None = None
    tags: Annotated[dict[_Name, _Name | int], Field(max_length=32)] = {}
    """More columns to group runs by, such as the training step."""

    @field_validator("reference")
    @classmethod
    def _names_no_folder(cls, reference: str | Problem) -> str | Problem:
        if isinstance(reference, Problem) and reference.blob_folder:
            raise ValueError("a request cannot name a folder of the server's; start it with --blobs instead")
        return reference

    @model_validator(mode="after")
    def _has_one_answer(self) -> Self:
        if (self.completion is None) == (self.kernel is None):
            raise ValueError("give either `completion` or `kernel`")
        self.model_dump_json()  # half of a surrogate pair is valid JSON, but can be neither hashed nor stored
        return self

    def job(self, most_timeout_s: float) -> Job | None:
        """None if it holds no code."""
        if not (kernel := self.kernel or code_in(self.completion or "")):
            return None
        return Job(
            reference=self.reference,
            kernel=kernel,
            precision=self.precision,
            harness=self.harness,
            until=self.until,
            tolerance=self.tolerance,
            timeout_s=min(self.timeout_s or most_timeout_s, most_timeout_s),
        )


class State(StrEnum):
    PENDING = auto()
    DONE = auto()
    CANCELLED = auto()
    EXPIRED = auto()
    ERROR = auto()


class Answer(Record):
    id: str
    state: State
    """`error` is a failure of the service's, which says nothing about the kernel. Send the job again."""
    received_at: AwareDatetime
    finished_at: AwareDatetime | None = None
    reward: Reward | None = None
    """Only a job that is `done` has one."""
    error: str | None = None
