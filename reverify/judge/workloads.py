"""The workloads of the problem that a judge holds. Each is qualified once, for all of the problem's kernels."""

from dataclasses import dataclass

from reverify import languages
from reverify.build.client import BuildClient
from reverify.errors import NotVerifiedError
from reverify.judge.baseline import Baseline
from reverify.judge.caller import Caller
from reverify.judge.qualification import Qualification, qualify
from reverify.judge.reference import Reference, Trial, release_memory
from reverify.judge.twin import Twin
from reverify.messages import Finding, Holding, Verify
from reverify.outcome import Outcome
from reverify.runtime.device import OpenDevice
from schemas import Solution

_MOST_KEPT_WEIGHT_BYTES = 2**33


@dataclass(eq=False)
class Posed:
    """One workload."""

    position: int
    reference: Reference
    problem: Qualification
    baseline: Baseline
    is_heavy: bool
    """Whether its model is too large to keep while another workload has its turn."""
    unseen: Trial | None = None
    """An answered trial that no kernel has had."""

    def first_trial(self, seed: int) -> Trial:
        """Makes this workload the present one, and returns an answered trial for it."""
        trial, self.unseen, reference = self.unseen, None, self.reference
        if trial is None:
            reference.reseed(seed + self.position)
            reference.tf32 = False
            trial = reference.draw()
            if reference.stateful or reference.model is None:
                trial.model = reference.model = reference.build()
            reference.answer(trial)
        self.baseline.resume(trial)
        return trial

    def put_aside(self) -> None:
        self.unseen = None
        if self.is_heavy:
            self.reference.model = self.reference.compiled = None
        release_memory()


class Workloads:
    def __init__(self, caller: Caller, builds: BuildClient, device: OpenDevice, request: Verify) -> None:
        given = request.cases[0].problem
        assert given
        languages.install(builds, [Solution.of(given.source, given.files or ())])
        self._caller = caller
        self._device = device
        timed = sum(map(request.times, range(len(request.cases))))
        self._twin = Twin(caller, device, request.settings.timeout_s, timed)
        self._posed: dict[int, Posed] = {}

    def pose(self, request: Verify) -> list[Posed]:
        """Qualifies the workloads before any kernel is loaded, and returns those that can be posed.

        The caller is told of the others.

        It goes from the last to the first, since the last is traced and the first is needed next.
        """
        wanted = [position for position in range(len(request.cases)) if position not in request.skipped]
        for position in reversed(wanted):
            self._caller.tell(Holding(position=position))
            try:
                posed = self._posed.get(position) or self._qualify(position, request)
                if posed.baseline.lacks_its_twin:
                    posed.baseline.replace_twin(posed.first_trial(request.seed))
            except NotVerifiedError as failure:
                self._posed.pop(position, None)
                self._caller.tell(Finding(position=position, outcome=Outcome.of(failure)))
                release_memory()
                continue
            self._posed[position] = posed
            if position != wanted[0]:
                posed.put_aside()
        return [self._posed[position] for position in wanted if position in self._posed]

    def _qualify(self, position: int, request: Verify) -> Posed:
        self._caller.begin("qualifying")
        reference = Reference(request.cases[position], self._device, self._caller.beat)
        reference.reseed(request.seed + position)
        traced = next((posed.problem for posed in self._posed.values()), None)
        problem, trial = qualify(reference, request.settings.tolerance, traced)
        reference.usual_us = problem.solo_us
        self._caller.begin("starting the twin")
        baseline = Baseline(
            self._caller, reference, problem, self._twin, trial, is_timed=request.times(position)
        )
        is_heavy = (
            len(request.cases) > 1 and len(request.cases) * problem.weight_bytes > _MOST_KEPT_WEIGHT_BYTES
        )
        return Posed(position, reference, problem, baseline, is_heavy, trial)
