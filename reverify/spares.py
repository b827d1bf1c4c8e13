"""Processes that have opened a device ahead of need, which takes about a second."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from reverify.devices import Device
from reverify.errors import NotVerifiedError, SetupError
from reverify.messages import Seat, TakeSeat
from reverify.nvml import free_bytes
from reverify.sandbox.channel import Done
from reverify.sandbox.launcher import START_TIMEOUT_S, Launcher, Worker
from reverify.sandbox.messages import Role
from schemas import Reason

_PER_JOB = 3  # a runner, and on a new problem a judge and perhaps a twin too
_MOST = 4
_MOST_TRIES = 3
_BYTES_TO_OPEN = 2**31


class Spares:
    def __init__(self, launcher: Launcher, device: Device) -> None:
        self._launcher = launcher
        self._device = device
        self._unseated: deque[Worker] = deque()
        self._judge: Worker | None = None
        """Seated ahead, so that it warms up meanwhile."""
        self._ready: set[Worker] = set()
        self._has_opened = False

    def __len__(self) -> int:
        return len(self._all())

    def stock(self, jobs: int) -> None:
        """Starts the processes that this many jobs need.

        It must not be called during a timing, which it would disturb.
        """
        self._drop_the_dead()
        while len(self) < min(_PER_JOB * jobs, _MOST):
            self._start()

    def seat_judge_ahead(self) -> None:
        """It does not wait: if no spare is ready, the judge is seated when it is needed."""
        if self._judge is None and self._unseated and self._unseated[0] in self._ready:
            self._judge = self._seated(Seat.JUDGE)

    def take(self, seat: Seat) -> Worker:
        for _ in range(_MOST_TRIES - 1):
            with self._forgiving_a_failed_start():
                return self._take(seat)
            self.await_all()
            if not len(self) and self._device_is_full():
                detail = f"{self._device.name} has too little free memory to start a process on it."
                raise NotVerifiedError(Reason.OUT_OF_MEMORY, detail)
        return self._take(seat)

    def await_all(self) -> None:
        """Waits until each is ready or has failed."""
        self._drop_the_dead()
        for worker in self._all():
            with self._forgiving_a_failed_start():
                self._await_ready(worker)
        self._drop_the_dead()

    def close(self) -> None:
        for worker in self._all():
            worker.end()

    @contextmanager
    def _forgiving_a_failed_start(self) -> Iterator[None]:
        """Once the device has been opened, a process that fails to open it may only have found its memory full."""
        try:
            yield
        except SetupError:
            if not self._has_opened:
                raise

    def _take(self, seat: Seat) -> Worker:
        self._drop_the_dead()
        if seat is not Seat.JUDGE:
            return self._seated(seat)
        judge, self._judge = self._judge or self._seated(seat), None
        self._await_ready(judge)
        self._ready.remove(judge)
        return judge

    def _device_is_full(self) -> bool:
        free = free_bytes(self._device.uuid)
        return free is not None and free < _BYTES_TO_OPEN

    def _all(self) -> list[Worker]:
        return [*self._unseated, *filter(None, [self._judge])]

    def _drop_the_dead(self) -> None:
        """Drops the spares that were killed as they waited. One that died before it was ready has a cause to report."""
        for worker in [one for one in self._all() if one.has_ended or (one in self._ready and one.has_died)]:
            worker.end()
            self._ready.discard(worker)
            if worker is self._judge:
                self._judge = None
            else:
                self._unseated.remove(worker)

    def _start(self) -> None:
        # A call is queued whole before it is timed, and by default only about 1,000 launches fit.
        environment = {"CUDA_VISIBLE_DEVICES": self._device.uuid, "CUDA_SCALE_LAUNCH_QUEUES": "4x"}
        self._unseated.append(self._launcher.start(Role.STAND_BY, environment))

    def _seated(self, seat: Seat) -> Worker:
        if not self._unseated:
            self._start()
        worker = self._unseated.popleft()
        self._await_ready(worker)
        self._ready.remove(worker)
        worker.channel.send(TakeSeat(seat=seat))
        return worker

    def _await_ready(self, worker: Worker) -> None:
        if worker not in self._ready:
            try:
                worker.channel.receive(Done, START_TIMEOUT_S)
            except (EOFError, TimeoutError):
                raise SetupError(
                    f"PyTorch cannot open {self._device.name}:\n{worker.end().log[-1500:]}"
                ) from None
            self._ready.add(worker)
            self._has_opened = True
