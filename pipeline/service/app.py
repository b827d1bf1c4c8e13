"""The routes together, behind the checks that every request goes through."""

from collections.abc import Sequence
from http import HTTPStatus

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import ValidationError
from starlette.middleware.trustedhost import TrustedHostMiddleware

from pipeline.service import kernelgym, monitoring, own_api
from pipeline.service.access import RequireToken
from pipeline.service.jobs import DrainingError, FullError, IdTakenError, Jobs
from pipeline.service.submissions import MOST_REQUEST_BYTES

_REFUSALS: dict[type[Exception], HTTPStatus] = {
    FullError: HTTPStatus.TOO_MANY_REQUESTS,
    DrainingError: HTTPStatus.SERVICE_UNAVAILABLE,
    IdTakenError: HTTPStatus.CONFLICT,
}


def app_for(jobs: Jobs, *, token: str | None, hosts: Sequence[str]) -> FastAPI:
    """`hosts` are the names that it answers to. They keep a web page from reaching it through a name of its own."""
    app = FastAPI(
        title="kernel-trace-pipeline",
        summary="Rewards for GPU kernels, from a verifier that a kernel cannot fool.",
        description=f"A request may have {MOST_REQUEST_BYTES // 2**20} MiB. On 429 or 503, send it again.",
        version="1",
        redoc_url=None,
        max_body_size=MOST_REQUEST_BYTES,
    )
    for part in (own_api, kernelgym, monitoring):
        app.include_router(part.routes(jobs))
    for refusal in _REFUSALS:
        app.add_exception_handler(refusal, _refuse)
    for invalid in (RequestValidationError, ValidationError):
        app.add_exception_handler(invalid, _explain)
    if token:
        app.add_middleware(RequireToken, token=token)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=hosts)
    return app


def _refuse(_: Request, error: Exception) -> JSONResponse:
    retry = {} if isinstance(error, IdTakenError) else {"Retry-After": "1"}
    return JSONResponse({"detail": str(error)}, _REFUSALS[type(error)], retry)


def _explain(_: Request, error: Exception) -> JSONResponse:
    """Answers an invalid request. FastAPI's own answer repeats the input, which can be huge or impossible to encode."""
    assert isinstance(error, RequestValidationError | ValidationError)
    faults = [{key: fault[key] for key in ("type", "loc", "msg")} for fault in map(dict, error.errors())]
    return JSONResponse({"detail": faults}, HTTPStatus.UNPROCESSABLE_ENTITY)
