"""The judge's line to the process that started it."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from reverify.build.requests import BuildRequest, Built
from reverify.messages import Heartbeat, JudgesNews, PhaseBegun, Probing, Seat, WantQuiet, WantRunner
from reverify.sandbox.channel import Channel, Done
from reverify.sandbox.control import Control

_HEARTBEAT_S = 1.0


class Caller:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._last_beat = 0.0
        self.runner = -1
        """The number of the present kernel's latest runner."""

    def beat(self) -> None:
        """Sends a heartbeat. A reference can hang too, so the caller ends a judge that is silent for too long."""
        if monotonic() - self._last_beat > _HEARTBEAT_S:
            self.tell(Heartbeat())
            self._last_beat = monotonic()

    def tell(self, news: JudgesNews) -> None:
        self._channel.send(news)

    def begin(self, phase: str) -> None:
        self.tell(PhaseBegun(name=phase))

    @contextmanager
    def probing(self, name: str) -> Iterator[None]:
        """Names what is being tried, so that it is skipped next time if the judge does not survive it."""
        self.tell(Probing(name=name))
        yield
        self.tell(Probing(name=None))

    def build(self, request: BuildRequest) -> Built:
        return self._channel.ask(request, Built)

    def new_runner(self, seat: Seat) -> tuple[Channel, Control]:
        """The lines to a fresh process and to its keeper."""
        self._channel.ask(WantRunner(seat=seat), Done)
        self.runner += seat is Seat.RUNNER
        line, control = self._channel.descriptors
        return Channel(line), Control(control)

    def await_quiet(self, *, alone: bool = False) -> None:
        """Returns once none of our other processes is starting or ending on this device. `alone` ends the runner."""
        self._channel.ask(WantQuiet(alone=alone), Done)
