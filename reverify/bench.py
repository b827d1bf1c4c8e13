"""The caller's side of one device: it supplies a judge with runners and builds, one job at a time."""

from collections import deque
from collections.abc import Callable
from typing import Any

from reverify.board import process_count
from reverify.devices import Device
from reverify.errors import NotVerifiedError, SetupError
from reverify.instruments import INSTRUMENTS
from reverify.job import Job, Settings
from reverify.phases import Phases
from reverify.preflight import Builds
from reverify.sandbox.channel import GarbledError, Message
from reverify.sandbox.launcher import START_TIMEOUT_S, Ending, Launcher, Worker
from schemas import Label, Reason

_MOST_SPARES = 4  # a job takes a runner, and on a new problem a judge and perhaps a twin too


class Bench:
    def __init__(
        self, launcher: Launcher, device: Device, settings: Settings, jobs_ahead: Callable[[], int]
    ) -> None:
        self.device = device
        self.problem: tuple[str, str] | None = None
        """The reference and precision that the present judge holds."""
        self._launcher = launcher
        self._settings = settings
        self._jobs_ahead = jobs_ahead
        self._judge: Worker | None = None
        self._twin: Worker | None = None
        self._runners: list[Worker] = []
        self._spares: deque[Worker] = deque()
        self._ready: set[Worker] = set()
        self._leaving: list[Worker] = []
        self._unsafe_probes: list[str] = []
        self._probe: str | None = None
        self._other_processes: int | None = None
        self._phases = Phases("idle")

    def warm_up(self, jobs: int) -> None:
        """Opening a device takes about a second, so it is done ahead, though never during a timing."""
        while len(self._spares) < min(3 * jobs, _MOST_SPARES):
            self._spares.append(self._launcher.start("stand_by", {"CUDA_VISIBLE_DEVICES": self.device.uuid}))

    def run(self, job: Job, builds: Builds, seed: int) -> dict[str, Any]:
        """The columns that running the job gives."""
        if self.problem != job.problem:
            self._retire_judge()
            self.problem, self._unsafe_probes = job.problem, []
        self._other_processes = None
        columns = self._judged(job, builds, seed)
        if "speedup" in columns:
            columns["other_processes"] = self._other_processes
        for name in INSTRUMENTS:
            if self.device.is_gpu and getattr(self._settings, name) and not columns.get("reason"):
                columns = self._with_instrument(name, job, builds, columns)
        return columns

    def close(self) -> None:
        self._retire_judge()
        for worker in (*self._runners, *self._spares, *self._leaving):
            worker.end()

    def _judged(self, job: Job, builds: Builds, seed: int) -> dict[str, Any]:
        request = {
            **job.model_dump(),
            **self._settings.model_dump(include={"timeout_s", "tolerance", "compile_baseline", "energy"}),
            "seed": seed,
            "triton": builds.triton and str(builds.triton),
        }
        while True:
            self._probe = None
            with Phases("starting processes") as self._phases:
                columns = self._attempt({**request, "unsafe_probes": self._unsafe_probes}, builds)
                self._phases.begin("ending processes")
                runners, self._runners = self._runners, []
                ending = runners[-1].end() if runners else Ending()
            if self._judge is None and self._probe and self._probe not in self._unsafe_probes:
                self._unsafe_probes.append(self._probe)
                continue
            if columns.get("reason") == Reason.PROCESS_DIED and columns["detail"].endswith(
                "Its process ended."
            ):
                ending = next(
                    (e for e in map(Worker.end, runners) if e.exit_code != -9 or e.over_memory), ending
                )
                reason = Reason.OUT_OF_MEMORY if ending.over_memory else Reason.PROCESS_DIED
                columns |= {"reason": reason, "detail": f"Its process {ending}."}
            return {
                "log": ending.log or None,
                **({"containment": runners[0].walls} if runners else {}),
                **columns,
            }

    def _with_instrument(
        self, name: str, job: Job, builds: Builds, columns: dict[str, Any]
    ) -> dict[str, Any]:
        """The tool has the GPU to itself. A verdict that it overturns keeps no times."""
        request = {
            **job.model_dump(),
            "float_indices": Label.NEEDS_FLOAT_INDICES in columns["labels"],
            "readable": self._launcher.readable,
        }
        environment = {"CUDA_VISIBLE_DEVICES": self.device.uuid}
        with Phases(name), self._launcher.start("instrumented", environment, landlock=False) as worker:
            try:
                message = worker.channel.ask({"instrument": name}, self._settings.build_timeout_s)
                while "report" not in message:
                    reply = builds.answer(message["build"]) if "build" in message else request
                    message = worker.channel.ask(reply, self._settings.build_timeout_s)
            except (EOFError, GarbledError, TimeoutError):
                message = {"report": "", "trouble": f"it did not finish. {worker.end().log[-200:]}"}
        found = INSTRUMENTS[name].read(str(message["report"]), message["trouble"])
        if note := found.pop("note", None):
            found["detail"] = "\n".join(filter(None, [columns["detail"], note]))
        return {"containment": columns["containment"], **found} if "reason" in found else columns | found

    def _count_strangers(self) -> None:
        """By their number, since the driver's process ids are not ours inside a container."""
        ours = 1 + bool(self._twin) + len(self._spares) + sum(not r.has_ended for r in self._runners)
        if self.device.is_gpu and (seen := process_count(self.device.uuid) or 0) >= ours:
            self._other_processes = max(self._other_processes or 0, seen - ours)

    def _attempt(self, request: Message, builds: Builds) -> dict[str, Any]:
        self.warm_up(1)
        judge = self._judge = self._judge or self._take("judge")
        patience_s = (
            2 * self._settings.timeout_s
            + 10
            + self._settings.compile_baseline * self._settings.build_timeout_s
        )
        try:
            judge.channel.send(request)
            while "result" not in (message := judge.channel.receive(patience_s)):
                self._serve(judge, message, builds)
        except NotVerifiedError as failure:
            self._probe = None
            self._retire_judge()
            return failure.columns
        except TimeoutError:
            self._retire_judge()
            return {
                "reason": Reason.BROKEN_REFERENCE,
                "detail": f"The reference took more than {patience_s:g} s.",
            }
        except (EOFError, GarbledError):
            ending = judge.end()
            self._retire_judge()
            reason = Reason.OUT_OF_MEMORY if ending.over_memory else Reason.BROKEN_REFERENCE
            return {"reason": reason, "detail": f"The reference's process {ending}.", "log": ending.log}
        if message.get("spent"):
            self._retire_judge()
            return {**message["result"], "log": judge.end().log}
        return dict(message["result"])

    def _serve(self, judge: Worker, message: Message, builds: Builds) -> None:
        if "build" in message:
            judge.channel.send(builds.answer(message["build"]))
        elif "phase" in message:
            self._phases.begin(message["phase"])
        elif "probing" in message:
            self._probe = message["probing"]
        elif "timed" in message:
            self._count_strangers()
            self.warm_up(self._jobs_ahead())
        elif message.get("want") == "runner":
            self._await_departures()
            self._runners.append(runner := self._take("runner"))
            judge.channel.send({}, [runner.channel.socket.fileno(), runner.control])
        elif message.get("want") == "twin":
            self._twin = twin = self._take("runner")
            judge.channel.send({}, [twin.channel.socket.fileno(), twin.control])
        elif message.get("want") == "quiet":
            self._await_departures(keep_runner=not message.get("alone"))
            for spare in self._spares:
                self._await_ready(spare)
            self._count_strangers()
            judge.channel.send({})

    def _take(self, role: str) -> Worker:
        if not self._spares:
            self._spares.append(self._launcher.start("stand_by", {"CUDA_VISIBLE_DEVICES": self.device.uuid}))
        worker = self._spares.popleft()
        self._await_ready(worker)
        self._ready.remove(worker)
        worker.channel.send({"become": role})
        return worker

    def _await_ready(self, worker: Worker) -> None:
        if worker not in self._ready:
            try:
                worker.channel.receive(START_TIMEOUT_S)
            except (EOFError, TimeoutError):
                raise SetupError(
                    f"PyTorch cannot open {self.device.name}:\n{worker.end().log[-1500:]}"
                ) from None
            self._ready.add(worker)

    def _await_departures(self, *, keep_runner: bool = False) -> None:
        for worker in (*self._leaving, *(self._runners[:-1] if keep_runner else self._runners)):
            worker.end()
        self._leaving.clear()

    def _retire_judge(self) -> None:
        for worker in filter(None, (self._judge, self._twin)):
            worker.dismiss()
            self._leaving.append(worker)
        self._judge = self._twin = None
