"""The judge's line to the process that started it."""

from time import monotonic
from typing import Literal

from reverify.sandbox.channel import Channel, Message

Role = Literal["runner", "twin"]
"""A runner holds the kernel, and lasts until the next one. A twin holds the reference, as long as the judge."""

_HEARTBEAT_S = 1.0


class Caller:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self._last_beat = 0.0

    def beat(self) -> None:
        """The caller ends a judge that has been silent for too long, since a reference can hang too."""
        if monotonic() - self._last_beat > _HEARTBEAT_S:
            self.tell({})
            self._last_beat = monotonic()

    def tell(self, message: Message) -> None:
        self.channel.send(message)

    def begin(self, phase: str) -> None:
        self.tell({"phase": phase})

    def new_runner(self, role: Role) -> tuple[Channel, int]:
        """The line to a fresh process, and its keeper's control pipe."""
        self.channel.ask({"want": role})
        line, control = self.channel.descriptors
        return Channel(line), control

    def await_quiet(self, *, alone: bool = False) -> None:
        """Returns once none of our other processes is starting or ending on this device. `alone` ends the runner."""
        self.channel.ask({"want": "quiet", "alone": alone})
