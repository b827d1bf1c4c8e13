"""The caller's side of a judge: it hands over one job at a time, and serves the judge until the result."""

import logging
from collections.abc import Callable
from time import monotonic
from typing import assert_never

from reverify.aggregation import ends_the_job
from reverify.build.requests import Compilation, Extension
from reverify.contracts import Case
from reverify.devices import Device
from reverify.errors import NotVerifiedError
from reverify.job import Settings
from reverify.messages import (
    Discovery,
    Finding,
    Heartbeat,
    Holding,
    JudgesNews,
    JudgesRequest,
    NoWitness,
    PhaseBegun,
    Probing,
    Search,
    Spent,
    TimingOver,
    Tried,
    Verify,
    WantQuiet,
    WantRunner,
)
from reverify.outcome import Outcome
from reverify.phases import Phases
from reverify.preflight import Builds
from reverify.processes import Processes
from reverify.sandbox.channel import Done, GarbledError
from reverify.sandbox.launcher import Worker
from reverify.sandbox.messages import Ending
from schemas import Effect, Reason

_log = logging.getLogger(__name__)
_MOST_JUDGES_FOR_A_SEARCH = 4
_MOST_SEARCH_MULTIPLE = 4  # of its time, since confirming and shrinking each kind of failure come on top


class Evaluator:
    def __init__(self, processes: Processes, device: Device, work_ahead: Callable[[], int]) -> None:
        """`work_ahead` says how many jobs are waiting, so that processes can be started for them."""
        self._held: tuple[list[Case], Settings] | None = None
        self._processes = processes
        self._device = device
        self._work_ahead = work_ahead
        self._unsafe_probes: list[str] = []
        self._probe: str | None = None
        self._position = 0
        self._findings: list[Finding] = []
        self._discoveries: list[Discovery | Tried] = []
        self._other_processes: int | None = None
        self._announced: set[str] = set()
        self._phases = Phases("idle")

    def holds(self, cases: list[Case], settings: Settings) -> bool:
        """Whether the present judge has this problem, on these terms."""
        return self._held == (cases, settings)

    def evaluate(self, request: Verify, builds: Builds) -> list[Outcome]:
        """An outcome for each workload.

        If the judge dies, the reference is blamed, and a new judge does the other workloads.
        """
        if not self.holds(request.cases, request.settings):
            self._processes.retire_judge()
            self._held, self._unsafe_probes = (request.cases, request.settings), []
        self._other_processes, positions = None, range(len(request.cases))
        outcomes: dict[int, Outcome] = {}
        while len(outcomes) < len(positions) and not any(map(ends_the_job, outcomes.values())):
            self._probe, self._findings = None, []
            self._position = min(set(positions) - outcomes.keys())
            rest = {"unsafe_probes": self._unsafe_probes, "skipped": list(outcomes)}
            with Phases("starting processes") as self._phases:
                loss = self._attempt(request.model_copy(update=rest), builds)
                self._phases.begin("ending processes")
                endings, walls = self._processes.end_runners()
            if loss and not loss.was_killed and self._probe and self._probe not in self._unsafe_probes:
                self._unsafe_probes.append(self._probe)
            elif loss:
                self._findings.insert(0, Finding(position=self._position, outcome=loss))
            outcomes |= {found.position: self._completed(found, endings, walls) for found in self._findings}
        return [outcomes.get(position) or Outcome.not_reached() for position in positions]

    def search(self, request: Verify, builds: Builds) -> list[Discovery | Tried]:
        """Searches for a breaking input, once `evaluate` has run.

        Other sizes can make a reference fault, and then a new judge goes on without those.
        """
        self._discoveries, left_s = [], request.settings.search_s
        for _ in range(_MOST_JUDGES_FOR_A_SEARCH):
            proofs = (news.proof for news in self._discoveries if isinstance(news, Discovery) and news.proof)
            found = [(proof.kind, proof.in_domain) for proof in proofs if proof.effect is not Effect.RAISED]
            job = request.model_copy(update={"unsafe_probes": self._unsafe_probes})
            self._probe, began = None, monotonic()
            with Phases("starting processes") as self._phases:
                loss = self._attempt(Search(verify=job, seconds=left_s, found=found), builds)
                self._processes.end_runners()
            if loss:
                _log.warning("A search was cut short. %s", loss.detail)
            if not (loss and self._probe):
                break
            self._unsafe_probes.append(self._probe)
            left_s = max(left_s - (monotonic() - began), left_s / 2)
        return self._discoveries

    def _completed(self, finding: Finding, endings: list[Ending], walls: list[str] | None) -> Outcome:
        """The finding's outcome, with what only the caller can know added."""
        outcome, ending = finding.outcome, endings[finding.runner] if finding.runner >= 0 else Ending()
        if finding.runner_died:
            is_excused = ending.over_memory and finding.limit_is_low
            outcome.reason = Reason.OUT_OF_MEMORY if is_excused else Reason.PROCESS_DIED
            outcome.detail, outcome.was_killed = f"Its process {ending}.", ending.was_killed
        if outcome.reason:
            outcome.proofs = [
                p.model_copy(update={"description": outcome.detail or ""}) for p in outcome.proofs
            ]
        if outcome.timing.speedup is not None:
            outcome.other_processes = self._other_processes
        # A kernel that passed may have gone on in further runners, as every short one does.
        heard = [ending] if outcome.reason else endings[finding.runner :]
        outcome.log = outcome.log or "".join(dict.fromkeys(one.log for one in heard)) or None
        outcome.containment = walls
        return outcome

    def _attempt(self, request: Verify | Search, builds: Builds) -> Outcome | None:
        """If the judge is lost, the outcome of the workload that it held."""
        judge, settings = (
            self._processes.judge(),
            (request if isinstance(request, Verify) else request.verify).settings,
        )
        patience_s = 2 * settings.timeout_s + 10 + settings.compile_baseline * settings.build_timeout_s
        most_s = _MOST_SEARCH_MULTIPLE * request.seconds + patience_s if isinstance(request, Search) else None
        try:
            judge.channel.send(request)
            loss = self._serve(judge, builds, patience_s, most_s)
        except NotVerifiedError as failure:
            self._probe, loss = None, Outcome.of(failure)
        except TimeoutError:
            detail = f"The reference took more than {patience_s:g} s. Raise --timeout."
            loss = Outcome(Reason.SLOW_REFERENCE, detail)
        except (EOFError, GarbledError):
            ending = judge.end()
            reason = Reason.OUT_OF_MEMORY if ending.over_memory else Reason.BROKEN_REFERENCE
            loss = Outcome(reason, f"The reference's process {ending}.", was_killed=ending.was_killed)
        except BaseException:  # the judge is in the middle of a job
            self._processes.retire_judge()
            self._processes.end_runners()
            raise
        if loss:
            self._processes.retire_judge()
            loss.log = judge.end().log
        return loss

    def _serve(
        self, judge: Worker, builds: Builds, patience_s: float, most_s: float | None
    ) -> Outcome | None:
        """Only a search has `most_s`. It checks its own time between attempts, but one can take many slow calls."""
        began, is_searching = monotonic(), most_s is not None
        while most_s is None or monotonic() - began < most_s:
            message = judge.channel.receive_unless(
                builds.abandoned, JudgesNews | JudgesRequest | Done | Spent, patience_s
            )
            match message:
                case Done():
                    return None
                case Spent():
                    return message.outcome
                case Extension() | Compilation():
                    judge.channel.send(builds.answer(message))
                case WantRunner():
                    runner = self._processes.new_runner(message.seat)
                    judge.channel.send(
                        Done(), [runner.channel.socket.fileno(), runner.control.socket.fileno()]
                    )
                    if is_searching:  # nothing is timed then, and each failure takes several fresh runners
                        self._processes.spares.stock(1)
                case WantQuiet():
                    self._processes.await_quiet(alone=message.alone)
                    self._count_strangers()
                    judge.channel.send(Done())
                case _:
                    self._note(message)
        raise NotVerifiedError(Reason.SLOW_REFERENCE, f"It was still running after {most_s:g} s.")

    def _note(self, news: JudgesNews) -> None:
        match news:
            case Heartbeat():
                pass
            case PhaseBegun():
                self._phases.begin(news.name)
            case Holding():
                self._position = news.position
            case Finding():
                self._findings.append(news)
            case Discovery() | Tried():
                self._discoveries.append(news)
            case Probing():
                self._probe = news.name
            case NoWitness():
                if news.why not in self._announced:
                    self._announced.add(news.why)
                    _log.warning(
                        "The witness cannot time kernels on %s, because %s. The judge's wall clock is used instead.",
                        self._device.name,
                        news.why,
                    )
            case TimingOver():
                self._count_strangers()
                if waiting := self._work_ahead():
                    self._processes.spares.seat_judge_ahead()
                self._processes.spares.stock(waiting + news.resumes)
            case _:
                assert_never(news)

    def _count_strangers(self) -> None:
        if (strangers := self._processes.strangers()) is not None:
            self._other_processes = max(self._other_processes or 0, strangers)
