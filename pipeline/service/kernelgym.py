"""KernelGYM's protocol, after the routes and the client of hkust-nlp/KernelGYM at 3a84417.

Its client penalises every answer but a correct kernel's, and retries only on 429 and 503. So an error of ours is a 503.
"""

import re
from datetime import datetime
from enum import StrEnum, auto
from http import HTTPStatus
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field

from pipeline.rewards import Grade
from pipeline.service.jobs import Jobs
from pipeline.service.own_api import cancel_and_wait, entry_of
from pipeline.service.submissions import Answer, JobId, State, Submission
from reverify.job import Seconds
from schemas import Label, Reason, Stage, Verdict, Verification

_MOST_IN_A_BATCH = 100
_US_PER_MS = 1000
_ERROR_CODES = {
    Verdict.BUILD_FAILED: "COMPILATION_ERROR",
    Verdict.CRASHED: "RUNTIME_ERROR",
    Verdict.TIMEOUT: "TIMEOUT_ERROR",
    Verdict.WRONG: "CORRECTNESS_ERROR",
    Verdict.TAMPERED: "CORRECTNESS_ERROR",
}


class Status(StrEnum):
    PROCESSING = auto()
    COMPLETED = auto()
    FAILED = auto()
    TIMEOUT = auto()


class Task(BaseModel):
    """Other fields have no effect, since the verifier chooses its own trials and always looks for decoys."""

    task_id: JobId
    reference_code: str
    kernel_code: str
    entry_point: Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")] = "Model"
    timeout: Seconds | None = None
    run_correctness: bool | None = None
    run_performance: bool | None = None
    measure_performance: bool | None = None
    force_refresh: bool = False
    workflow: Literal["kernelbench"] | None = None
    reference_backend: Literal["pytorch", "torch", "eager", "torch_compile", ""] | None = None

    def submission(self) -> Submission:
        is_timed = (
            self.measure_performance is not False if self.run_performance is None else self.run_performance
        )
        untimed = Stage.BUILT if self.run_correctness is False else Stage.CHECKED
        return Submission(
            id=self.task_id,
            reference=self._with_alias(self.reference_code, ""),
            kernel=self._with_alias(self.kernel_code, "New"),
            until=Stage.TIMED if is_timed else untimed,
            timeout_s=self.timeout,
        )

    def _with_alias(self, code: str, suffix: str) -> str:
        name = self.entry_point + suffix
        needs_one = self.entry_point != "Model" and re.search(rf"\b{name}\b", code)
        return f"{code}\n\nModel{suffix} = {name}\n" if needs_one else code


class Batch(BaseModel):
    batch_id: str
    tasks: Annotated[list[Task], Field(min_length=1, max_length=_MOST_IN_A_BATCH)]


class Metadata(BaseModel):
    """The counts and times are those that the client's coverage reward reads."""

    gpu_name: str
    verdict: Verdict
    labels: list[Label]
    measured_speedup: float | None
    num_total_kernels: int | None
    total_kernel_run_time_in_profiling_us: float | None
    custom_kernel_cuda_time_in_profiling_us: float | None


class Result(BaseModel):
    task_id: str
    status: Status
    compiled: bool | None = None
    correctness: bool | None = None
    """False too for a kernel that is right only by a shortcut, unless it is a decoy."""
    decoy_kernel: bool | None = None
    reference_runtime: float | None = None
    """In milliseconds, as is `kernel_runtime`."""
    kernel_runtime: float | None = None
    speedup: float = 0.0
    """Its floor, which no kernel can raise by cheating on the clock."""
    metadata: Metadata | None = None
    error_message: str | None = None
    error_code: str | None = None
    submitted_at: datetime
    completed_at: datetime | None = None
    processing_time: float | None = None


class BatchResult(BaseModel):
    batch_id: str
    total_tasks: int
    completed_tasks: int
    failed_tasks: int
    results: list[Result]
    batch_status: Status = Status.COMPLETED


def routes(jobs: Jobs) -> APIRouter:
    router = APIRouter(tags=["KernelGYM"])

    async def results_of(tasks: list[Task]) -> list[Result]:
        if len(tasks) > jobs.capacity:
            raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"The queue has {jobs.capacity} places.")
        if any(task.reference_backend == "torch_compile" for task in tasks):
            detail = "Floors are against the eager reference, so `reference_backend` cannot be torch_compile."
            raise HTTPException(HTTPStatus.UNPROCESSABLE_ENTITY, detail)
        for task in tasks:
            if task.force_refresh:
                jobs.forget(task.task_id)
        answers = [await entry.wait() for entry in jobs.add([task.submission() for task in tasks])]
        if ours := next((answer for answer in answers if answer.state in (State.ERROR, State.EXPIRED)), None):
            raise HTTPException(HTTPStatus.SERVICE_UNAVAILABLE, ours.error, {"Retry-After": "1"})
        return list(map(_result_of, answers))

    @router.post("/evaluate")
    async def evaluate(task: Task) -> Result:
        return (await results_of([task]))[0]

    @router.post("/evaluate/batch")
    async def evaluate_batch(batch: Batch) -> BatchResult:
        results = await results_of(batch.tasks)
        completed = sum(result.status is Status.COMPLETED for result in results)
        return BatchResult(
            batch_id=batch.batch_id,
            total_tasks=len(results),
            completed_tasks=completed,
            failed_tasks=len(results) - completed,
            results=results,
        )

    @router.get("/status/{task_id:path}")
    @router.get("/results/{task_id:path}")
    async def result(task_id: str) -> Result:
        return _result_of(entry_of(jobs, task_id).answer)

    @router.delete("/tasks/{task_id:path}")
    async def cancel_task(task_id: str) -> Result:
        return _result_of(await cancel_and_wait(jobs, task_id))

    return router


def _result_of(answer: Answer) -> Result:
    ended, reward = answer.finished_at, answer.reward
    result = Result(
        task_id=answer.id,
        status={State.PENDING: Status.PROCESSING, State.EXPIRED: Status.TIMEOUT}.get(
            answer.state, Status.FAILED
        ),
        error_message=answer.error,
        submitted_at=answer.received_at,
        completed_at=ended,
        processing_time=(ended - answer.received_at).total_seconds() if ended else None,
    )
    if reward is None:
        return result
    if reward.reason is Grade.UNDECIDED:
        result.error_message, result.error_code = reward.feedback, "VALIDATION_ERROR"
        return result
    result.status = Status.COMPLETED
    result.compiled = result.correctness = result.decoy_kernel = False
    if reward.reason not in (Grade.ROBUST, Grade.BUILT):
        result.error_message = reward.feedback
    if reward.verification:
        _fill_in(result, reward.verification, is_robust=reward.reason is Grade.ROBUST)
    return result


def _fill_in(result: Result, made: Verification, *, is_robust: bool) -> None:
    is_decoy = Label.NO_CUSTOM_KERNEL in made.labels
    result.compiled = made.verdict is not Verdict.BUILD_FAILED
    result.correctness = None if made.reason is Reason.BUILT_ONLY else is_robust or (made.passed and is_decoy)
    result.decoy_kernel = is_decoy or made.verdict is Verdict.TAMPERED
    result.error_code = _ERROR_CODES.get(made.verdict)
    if made.runtime_us and made.ref_runtime_us:
        result.kernel_runtime = made.runtime_us / _US_PER_MS
        result.reference_runtime = made.ref_runtime_us / _US_PER_MS
    result.speedup = (is_robust and made.speedup_floor) or 0.0
    result.metadata = Metadata(
        gpu_name=made.device,
        verdict=made.verdict,
        labels=made.labels,
        measured_speedup=made.speedup,
        num_total_kernels=made.launches,
        total_kernel_run_time_in_profiling_us=made.busy_us,
        custom_kernel_cuda_time_in_profiling_us=made.busy_us
        and made.custom_share
        and made.busy_us * made.custom_share,
    )
