"""The service's own routes."""

from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response

from pipeline.service.jobs import Entry, Jobs
from pipeline.service.submissions import Answer, State, Submission

_STATUSES = {
    State.DONE: HTTPStatus.OK,
    State.CANCELLED: HTTPStatus.CONFLICT,
    State.ERROR: HTTPStatus.SERVICE_UNAVAILABLE,
    State.EXPIRED: HTTPStatus.GATEWAY_TIMEOUT,
}


def entry_of(jobs: Jobs, job_id: str) -> Entry:
    if entry := jobs.get(job_id):
        return entry
    raise HTTPException(HTTPStatus.NOT_FOUND, "No job has this id, or it ended too long ago.")


async def cancel_and_wait(jobs: Jobs, job_id: str) -> Answer:
    entry = entry_of(jobs, job_id)
    jobs.cancel(job_id)
    return await entry.wait()


def routes(jobs: Jobs) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["Rewards"])

    @router.post("/reward")
    async def reward(submission: Submission, response: Response) -> Answer:
        """Waits for the job. The status is 200 if it is done, 409 if cancelled, 503 on an error and 504 if expired."""
        answer = await jobs.add([submission])[0].wait()
        response.status_code = _STATUSES[answer.state]
        return answer

    @router.post("/jobs", status_code=HTTPStatus.ACCEPTED)
    async def submit(submission: Submission) -> Answer:
        """Returns at once."""
        return jobs.add([submission])[0].answer

    @router.get("/jobs/{job_id:path}")
    async def look_up(job_id: str, wait_s: Annotated[float, Query(ge=0, le=3600)] = 0) -> Answer:
        """Waits up to `wait_s` for the job to end."""
        return await entry_of(jobs, job_id).wait(wait_s)

    @router.delete("/jobs/{job_id:path}")
    async def cancel(job_id: str) -> Answer:
        """A job that has ended stays as it is."""
        return await cancel_and_wait(jobs, job_id)

    return router
