"""The processes that one device has: a judge, its twin, the kernel's runners, and spares."""

from reverify.devices import Device
from reverify.messages import Seat
from reverify.nvml import process_count
from reverify.sandbox.launcher import Launcher, Worker
from reverify.sandbox.messages import Ending
from reverify.spares import Spares


class Processes:
    def __init__(self, launcher: Launcher, device: Device) -> None:
        self.spares = Spares(launcher, device)
        self._device = device
        self._judge: Worker | None = None
        self._twin: Worker | None = None
        self._runners: list[Worker] = []
        self._leaving: list[Worker] = []

    def warm_up(self, jobs: int) -> None:
        """Make ready for so many jobs, between two of them."""
        self.spares.stock(jobs)
        if self._judge is None:
            self.spares.await_all()
            self.spares.seat_judge_ahead()

    def judge(self) -> Worker:
        """The present one, or else a new one."""
        self.spares.stock(1)
        self._judge = self._judge or self.spares.take(Seat.JUDGE)
        return self._judge

    def retire_judge(self) -> None:
        for worker in filter(None, (self._judge, self._twin)):
            worker.dismiss()
            self._leaving.append(worker)
        self._judge = self._twin = None

    def new_runner(self, seat: Seat) -> Worker:
        if seat is Seat.TWIN:
            if self._twin:
                self._twin.end()
            self._twin = self.spares.take(seat)
            return self._twin
        self._await_departures()
        self._runners.append(self.spares.take(seat))
        return self._runners[-1]

    def end_runners(self) -> tuple[list[Ending], list[str] | None]:
        """How each of the kernel's runners ended, and the walls that were around them."""
        runners, self._runners = self._runners, []
        return [runner.end() for runner in runners], runners[0].walls if runners else None

    def await_quiet(self, *, alone: bool) -> None:
        """Waits until none of the processes is starting or ending. `alone` ends the kernel's runner too."""
        self._await_departures(keep_runner=not alone)
        self.spares.await_all()

    def strangers(self) -> int | None:
        """How many other processes are on the GPU.

        Ours are subtracted by count, since ids differ inside a container.
        """
        ours = 1 + bool(self._twin) + len(self.spares) + sum(not runner.has_ended for runner in self._runners)
        seen = (process_count(self._device.uuid) or 0) if self._device.is_gpu else 0
        return seen - ours if seen >= ours else None

    def close(self) -> None:
        self.retire_judge()
        self.spares.close()
        for worker in (*self._runners, *self._leaving):
            worker.end()

    def _await_departures(self, *, keep_runner: bool = False) -> None:
        for worker in (*self._leaving, *(self._runners[:-1] if keep_runner else self._runners)):
            worker.end()
        self._leaving.clear()
