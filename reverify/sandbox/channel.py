"""Messages between processes: typed records as JSON, and file descriptors. Never pickles."""

from __future__ import annotations

import json
import select
import socket
import struct
import threading
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeVar, cast, get_args

from reverify.errors import AbandonedError
from schemas.record import Record

if TYPE_CHECKING:
    from typing_extensions import TypeForm

R = TypeVar("R", bound=Record)

_LENGTH = struct.Struct("!I")
_MOST_BYTES = 64 * 2**20
_LOOK_EVERY_MS = 200


class Done(Record):
    """The answer that has nothing to report."""


class GarbledError(Exception):
    """The other side wrote something other than the records that were expected."""


class Channel:
    """Raises EOFError once the other side is gone, and TimeoutError when it does not answer in time.

    A message is the name of a record's class, and its fields. The receiver says which classes it accepts.
    """

    def __init__(self, end: socket.socket | int) -> None:
        self.socket = socket.socket(fileno=end) if isinstance(end, int) else end
        self.descriptors: list[int] = []
        """Those that came with the last message. They belong to the receiver."""

    def send(self, message: Record, descriptors: Sequence[int] = (), timeout_s: float | None = None) -> None:
        # Unlike pydantic's encoder, this one carries NaN and lone surrogates, which a kernel's text can hold.
        body = json.dumps([type(message).__name__, message.model_dump()], default=str).encode()
        data = _LENGTH.pack(len(body)) + body
        try:
            self.socket.settimeout(timeout_s)
            sent = socket.send_fds(self.socket, [data], descriptors) if descriptors else 0
            if sent < len(data):
                self.socket.sendall(data[sent:])
        except ConnectionError as error:
            raise EOFError from error

    def receive(self, expected: TypeForm[R], timeout_s: float | None = None) -> R:
        """`expected` is a record's class, or a union of them."""
        deadline = None if timeout_s is None else time.monotonic() + timeout_s
        self.descriptors = []
        (length,) = _LENGTH.unpack(self._read(_LENGTH.size, deadline))
        if length > _MOST_BYTES:
            raise GarbledError
        accepted = cast(tuple[type[R], ...], get_args(expected) or (expected,))
        kinds = {kind.__name__: kind for kind in accepted}
        body = self._read(length, deadline)
        try:
            name, fields = json.loads(body)
            return kinds[name].model_validate(fields)
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise GarbledError from error

    def receive_unless(self, abandoned: threading.Event, expected: TypeForm[R], timeout_s: float) -> R:
        """Raises AbandonedError soon after the event is set."""
        deadline = time.monotonic() + timeout_s
        poller = select.poll()
        poller.register(self.socket, select.POLLIN)
        while not abandoned.is_set():
            if poller.poll(_LOOK_EVERY_MS) or time.monotonic() > deadline:
                return self.receive(expected, deadline - time.monotonic())
        raise AbandonedError

    def ask(self, message: Record, expected: TypeForm[R], timeout_s: float | None = None) -> R:
        self.send(message, timeout_s=timeout_s)
        return self.receive(expected, timeout_s)

    def has_message(self, *, within_s: float = 0.0) -> bool:
        """Whether a message arrives in time.

        It polls, since a core that has slept takes 20 times as long over its next launch.
        """
        deadline = time.monotonic() + within_s
        poller = select.poll()
        poller.register(self.socket, select.POLLIN)
        while not (ready := poller.poll(0)) and time.monotonic() < deadline:
            pass
        return bool(ready)

    def close(self) -> None:
        self.socket.close()

    def _read(self, size: int, deadline: float | None) -> bytearray:
        data = bytearray()
        while len(data) < size:
            self.socket.settimeout(None if deadline is None else max(deadline - time.monotonic(), 1e-3))
            try:
                piece, descriptors, _, _ = socket.recv_fds(self.socket, size - len(data), 4)
            except ConnectionError as error:
                raise EOFError from error
            if not piece:
                raise EOFError
            self.descriptors += descriptors
            data += piece
        return data
