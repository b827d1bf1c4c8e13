"""A build that is under way."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Executor, Future

from reverify.build.requests import Built


class Build:
    def __init__(self, known: Built | None = None) -> None:
        self._outcome: Future[Built] = Future()
        self._is_done_or_slow = threading.Event()
        self._outcome.add_done_callback(lambda _: self._is_done_or_slow.set())
        if known:
            self._outcome.set_result(known)

    def continue_in(self, pool: Executor, step: Callable[[], Built | None], *, is_slow: bool = False) -> None:
        """Runs the build's next step in the pool. A step that returns None has passed the build on to another step."""
        pool.submit(step).add_done_callback(self._after)
        if is_slow:
            self._is_done_or_slow.set()

    @property
    def is_done(self) -> bool:
        return self._outcome.done()

    def turns_out_slow(self) -> bool:
        """Waits until it is done, or is known to take a minute or so."""
        self._is_done_or_slow.wait()
        return not self.is_done

    def result(self) -> Built:
        return self._outcome.result()

    def _after(self, step: Future[Built | None]) -> None:
        if error := CancelledError() if step.cancelled() else step.exception():
            self._outcome.set_exception(error)
        elif built := step.result():
            self._outcome.set_result(built)
