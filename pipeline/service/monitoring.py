"""Health, and metrics in Prometheus's format."""

from http import HTTPStatus

from fastapi import APIRouter, Response
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)

from pipeline.service.jobs import Finished, Jobs
from schemas.record import Record

_SECONDS = (0.5, 1, 2, 4, 8, 15, 30, 60, 120, 300, 900, 3600)


class Health(Record):
    is_draining: bool
    pending: int
    """Jobs that wait or run."""
    capacity: int


def routes(jobs: Jobs) -> APIRouter:
    router, registry = APIRouter(tags=["Monitoring"]), CollectorRegistry()
    ProcessCollector(registry=registry)
    Gauge("pipeline_jobs_pending", "Jobs that wait or run.", registry=registry).set_function(jobs.__len__)
    Gauge(
        "pipeline_jobs_unstored", "Jobs that are yet to reach the warehouse.", registry=registry
    ).set_function(lambda: jobs.backlog())
    ended = Counter("pipeline_jobs", "Jobs that have ended.", ["state", "reason"], registry=registry)
    latency = Histogram(
        "pipeline_job_seconds", "From arrival to answer.", buckets=_SECONDS, registry=registry
    )

    def count(finished: Finished) -> None:
        answer = finished.answer
        assert answer.finished_at
        ended.labels(answer.state, answer.reward.reason if answer.reward else "").inc()
        latency.observe((answer.finished_at - answer.received_at).total_seconds())

    jobs.listeners.append(count)

    @router.get("/health")
    async def health(response: Response) -> Health:
        """The status is 503 once the service has begun to stop."""
        response.status_code = HTTPStatus.SERVICE_UNAVAILABLE if jobs.is_draining else HTTPStatus.OK
        return Health(is_draining=jobs.is_draining, pending=len(jobs), capacity=jobs.capacity)

    @router.get("/metrics")
    async def metrics() -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    return router
