"""A runner that holds the reference, so that it can be timed as a kernel is. It serves all of a problem's workloads."""

from reverify.contracts import Case
from reverify.judge.caller import Caller
from reverify.judge.candidate import Candidate
from reverify.judge.qualification import Qualification
from reverify.judge.reference import Reference, Trial
from reverify.messages import Seat
from reverify.runtime.arena import bytes_needed
from reverify.runtime.device import OpenDevice
from reverify.timing.clock import SHORTEST_US
from reverify.timing.stopwatch import Stopwatch


class Twin:
    """Its methods raise NotVerifiedError if its process fails."""

    def __init__(self, caller: Caller, device: OpenDevice, timeout_s: float, workloads: int) -> None:
        """`workloads` is how many are timed."""
        self.workloads = workloads
        self.stopwatch: Stopwatch | None = None
        self._caller = caller
        self._device = device
        self._timeout_s = timeout_s
        self._candidate: Candidate | None = None
        self._case: Case | None = None

    def start(self) -> None:
        self.drop()
        self._candidate = Candidate(self._caller, self._device, self._timeout_s, Seat.TWIN)
        self.stopwatch = Stopwatch(self._caller, self._device, self._candidate)

    def hold(self, reference: Reference, problem: Qualification, trial: Trial) -> None:
        """Make it ready to time this workload. `trial` is an answered one."""
        assert self.stopwatch
        self.stopwatch.calibrate_for(problem, max(problem.trace.busy_us or 0.0, SHORTEST_US), self.workloads)
        if self._case is (case := reference.case):
            return
        candidate = self.stopwatch.candidate
        if self._case:
            candidate.turn_to(case)
        else:
            candidate.load(case, None)
        self._case = case
        candidate.construct(reference.init_inputs(), case.harness, reference.effects, varied=False)
        candidate.call(trial.inputs, trial.call_seed, room=bytes_needed(trial.expected))
        candidate.freeze()

    def drop(self) -> None:
        if self._candidate:
            self._candidate.close()
        self._candidate = self.stopwatch = self._case = None
