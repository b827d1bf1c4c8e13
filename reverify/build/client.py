"""How a process that holds a kernel gets its builds. It compiles nothing itself, but asks the caller."""

from reverify.build.diagnosis import first_error
from reverify.build.requests import BuildRequest, Built
from reverify.errors import NotVerifiedError
from reverify.sandbox.channel import Channel
from schemas import Reason


class CannotBuildHere(BaseException):
    """A build failed because of this machine. The kernel's own `except Exception` must not be able to catch that."""

    def __init__(self, built: Built) -> None:
        self.built = built


class BuildClient:
    def __init__(self, channel: Channel, *, waits: bool = True) -> None:
        """A client that does not wait only names each build, so that they can all run side by side."""
        self._channel = channel
        self._waits = waits
        self._known: dict[str, Built] = {}  # some kernels ask again in every call
        self.libraries: list[str] = []
        """The torch extensions that were loaded."""
        self.has_compiled = False
        """Whether any code of the solution's own was compiled, by any language."""

    def get(self, request: BuildRequest) -> Built | None:
        """None if this client does not wait. The only failure that is returned is the solution's own compile error."""
        if not self._waits:
            self._channel.send(request)
            return None
        if (key := request.key()) not in self._known:
            self._known[key] = self._channel.ask(request, Built)
        built = self._known[key]
        if built.failure not in (None, Reason.COMPILE_ERROR):
            raise CannotBuildHere(built)
        self.has_compiled |= not built.failure
        return built


def failure_of(built: Built) -> NotVerifiedError:
    assert built.failure
    failure = NotVerifiedError(built.failure, first_error(built.output), missing=built.missing)
    failure.unless_confirmed = Reason.COMPILE_ERROR
    return failure
