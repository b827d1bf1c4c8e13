"""Who may reach the service. Whoever can, can run code on its machine."""

import base64
import secrets
import socket
from collections.abc import Collection
from contextlib import suppress
from http import HTTPStatus
from ipaddress import ip_address

from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from pipeline.errors import PipelineError, UsageError
from reverify import SetupError
from reverify.sandbox.walls import WALLS

TOKEN_VARIABLE = "PIPELINE_TOKEN"
"""The variable that holds the token.

It is not an option or a file, since kernels can read command lines and system folders.
"""
_SHORTEST_TOKEN = 16
_OPEN_PATHS = ("/health", "/docs", "/openapi.json")


def listen(host: str, port: int, token: str | None, *, open_to_anyone: bool) -> socket.socket:
    if token is not None and len(token) < _SHORTEST_TOKEN:
        raise UsageError(f"{TOKEN_VARIABLE} needs at least {_SHORTEST_TOKEN} characters.")
    try:
        family, *_, address = socket.getaddrinfo(
            host, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE
        )[0]
        if not (ip_address(address[0]).is_loopback or token or open_to_anyone):
            raise UsageError(
                f"Anyone who can reach {host} could run code on this machine. "
                f"Set {TOKEN_VARIABLE}, or pass --let-anyone-run-code."
            )
        return socket.create_server(address, family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        raise PipelineError(f"Cannot listen on {host} at port {port}: {error}") from error


def check_walls(holding: Collection[str], *, has_token: bool) -> None:
    """Refuses to serve without the walls that keep a kernel from asking for its own reward, or learning the token."""
    for wall in ["network", *["environment"] * has_token]:
        if wall not in holding:
            raise SetupError(f"Cannot serve here, since it cannot be ensured that a kernel {WALLS[wall]}.")


class RequireToken:
    """Requires the token as a bearer token, or as the password in a URL, for clients that can only be given a URL."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_open = scope["type"] == "lifespan" or scope["path"] in _OPEN_PATHS
        if is_open or secrets.compare_digest(_offered(Headers(scope=scope)), self._token):
            return await self._app(scope, receive, send)
        refusal = JSONResponse(
            {"detail": "The token is missing or wrong."},
            HTTPStatus.UNAUTHORIZED,
            {"WWW-Authenticate": "Bearer"},
        )
        return await refusal(scope, receive, send)


def _offered(headers: Headers) -> bytes:
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(credentials).partition(b":")[2]
    return credentials.encode("latin-1") if scheme.lower() == "bearer" else b""
