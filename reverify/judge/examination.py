"""One kernel on all of a problem's workloads, in one runner for as long as that lasts.

Each workload is checked, timed, probed and guarded. The last one is traced too, since that slows the runner's
launches for good.
"""

import gc
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import torch

from reverify.aggregation import ends_the_job
from reverify.errors import NotVerifiedError
from reverify.judge import inside, rounds
from reverify.judge.caller import Caller
from reverify.judge.energy import measure_energy
from reverify.judge.evaluation import Evaluation
from reverify.judge.examiner import WHOLE_CHECKS
from reverify.judge.failures import finding_of
from reverify.judge.probes import Probes
from reverify.judge.reference import Trial, shapes_of
from reverify.judge.shortage import hoarding_blamed
from reverify.judge.workloads import Posed
from reverify.messages import Finding, Holding, TimingOver, Verify
from reverify.outcome import Outcome
from reverify.proof.recipe import Draw
from schemas import Breakage, Label, Reason
from schemas.verification import Activity


@dataclass
class _Passed:
    """A workload on which the kernel is right."""

    posed: Posed
    evaluation: Evaluation
    outcome: Outcome
    runner: int = -1
    first_draw: Draw | None = None
    samples: rounds.Samples | None = None
    is_doubtful: bool = False
    """Whether the kernel may have slowed the reference."""

    @property
    def tf32(self) -> bool:
        on_gpu = self.posed.reference.device.torch.type == "cuda"
        return on_gpu and Label.REDUCED_PRECISION in self.evaluation.labels


class Examination:
    def __init__(self, caller: Caller, request: Verify, workloads: Sequence[Posed]) -> None:
        self._caller = caller
        self._request = request
        self._workloads = workloads
        self._timed = [posed for posed in workloads if request.times(posed.position)]
        self._passed: list[_Passed] = []
        self._latest: Evaluation | None = None
        self._held: Posed | None = None

    def run(self) -> None:
        """The caller gets a `Finding` for each workload that is reached."""
        try:
            for posed in self._workloads:
                if failed := self._examine(posed):
                    gc.collect()  # the failure's traceback holds that workload's tensors
                    if ends_the_job(failed):
                        break
            self._look_for_own_code_elsewhere()
        finally:
            if self._latest:
                self._latest.dismiss()
        if doubtful := [passed for passed in self._passed if passed.is_doubtful]:
            self._caller.begin("timing alone")
            for passed in reversed(doubtful):
                self._time_reference_alone(passed)
            self._caller.tell(TimingOver())
        activity = self._passed[-1].outcome.activity if self._passed else Activity()
        for passed in self._passed:
            self._caller.tell(self._finding(passed, activity))
        if self._held and self._held is not self._workloads[0]:
            self._held.put_aside()

    def _examine(self, posed: Posed) -> Outcome | None:
        """Examines the kernel on one workload. Returns the outcome if it fails, and otherwise None."""
        self._caller.begin("first call")
        timed = [one for one in self._timed if one.position >= posed.position]
        evaluation = Evaluation(self._caller, posed, self._request, timed)
        outcome = Outcome(precision=posed.problem.precision, tolerance=max(posed.problem.standard.tolerance))
        passed = _Passed(posed, evaluation, outcome)
        try:
            with hoarding_blamed(evaluation):
                shapes = self._open(passed)
                self._measure(passed, shapes)
        except NotVerifiedError as failure:
            evaluation.yet_to_time = []
            finding = finding_of(posed.position, failure, outcome, evaluation, self._request.settings)
            evaluation.dismiss()
            self._caller.tell(finding)
            return finding.outcome
        self._passed.append(passed)
        return None

    def _open(self, passed: _Passed) -> list[torch.Size]:
        """The first call. Returns its inputs' shapes."""
        evaluation, earlier = passed.evaluation, self._latest
        self._latest = evaluation
        if earlier:
            evaluation.take_over(earlier)
        trial = self._take_up(passed.posed)
        evaluation.last_draw = passed.first_draw = trial.draw
        evaluation.make_ready()
        passed.outcome.accuracy = evaluation.open(trial)
        evaluation.was_right, passed.runner = True, self._caller.runner
        return shapes_of(trial.inputs)

    def _take_up(self, posed: Posed) -> Trial:
        self._caller.tell(Holding(position=posed.position))
        if self._held and self._held is not posed:
            self._held.put_aside()
        self._held = posed
        return posed.first_trial(self._request.seed)

    def _measure(self, passed: _Passed, base_shapes: list[torch.Size]) -> None:
        """Time and probe a kernel whose first call was right."""
        evaluation, outcome = passed.evaluation, passed.outcome
        self._caller.begin("probes")
        probes = Probes(evaluation, self._request.unsafe_probes)
        probes.precision(outcome.accuracy.rel_error, outcome.accuracy.ref_rel_error)
        if passed.posed in self._timed:
            self._time(passed)
        else:
            for _ in range(WHOLE_CHECKS - 1):
                evaluation.check_anew()
        outcome.memory, seen = inside.memory(evaluation), None
        if passed.posed is self._workloads[-1]:
            self._caller.begin("tracing")
            seen, outcome.activity = inside.trace(evaluation)
        self._caller.begin("probes")
        probes.values()
        probes.sizes(base_shapes)
        probes.weights()
        self._caller.begin("watching")
        inside.watch(evaluation, seen)

    def _time(self, passed: _Passed) -> None:
        evaluation, baseline, reference = passed.evaluation, passed.posed.baseline, passed.posed.reference
        settings = self._request.settings
        reference.tf32 = passed.tf32
        if settings.compile_baseline and (why_not := reference.compile()):
            evaluation.notes.append(f"The reference does not run under torch.compile: {why_not}")
        passed.samples = rounds.play_rounds(evaluation, baseline, len(self._timed))
        evaluation.yet_to_time.remove(passed.posed)
        if settings.energy and reference.device.torch.type == "cuda":
            passed.outcome.energy = measure_energy(evaluation)
        passed.is_doubtful = baseline.may_have_been_slowed(passed.samples.runtime.reference)
        if not evaluation.yet_to_time and not any(one.is_doubtful for one in (*self._passed, passed)):
            self._caller.tell(TimingOver())
        reference.tf32 = False

    def _look_for_own_code_elsewhere(self) -> None:
        """A kernel may leave some sizes to PyTorch. If the last workload is one, the first is looked at too."""
        if (
            len(self._passed) < 2
            or Label.NO_CUSTOM_KERNEL not in (last := self._passed[-1].evaluation).labels
        ):
            return
        last.dismiss()
        first = self._passed[0].posed
        self._latest = evaluation = Evaluation(self._caller, first, self._request)
        with suppress(NotVerifiedError, torch.OutOfMemoryError):
            evaluation.open(self._take_up(first))
            inside.watch(evaluation, inside.trace(evaluation)[0])
            if Label.NO_CUSTOM_KERNEL not in evaluation.labels:
                last.notes.append(
                    f"It leaves this size to PyTorch: {last.labels.pop(Label.NO_CUSTOM_KERNEL)}."
                )

    def _time_reference_alone(self, passed: _Passed) -> None:
        assert passed.samples
        if passed.posed is not self._held:
            self._take_up(passed.posed)
        passed.posed.reference.tf32 = passed.tf32
        rounds.time_reference_again(passed.evaluation, passed.posed.baseline, passed.samples)

    def _finding(self, passed: _Passed, activity: Activity) -> Finding:
        evaluation, outcome, problem = passed.evaluation, passed.outcome, passed.posed.problem
        if samples := passed.samples:
            passed.posed.reference.tf32 = passed.tf32
            outcome.timing = rounds.timing_from(evaluation, passed.posed.baseline, samples, activity)
            assert outcome.timing.runtime_us
            outcome.compiled = rounds.compiled_from(samples, outcome.timing.runtime_us)
            outcome.bandwidth = rounds.bandwidth_from(evaluation, outcome.timing.runtime_us)
        if banned := _forbidden_in(self._request):
            outcome.accuracy = outcome.accuracy.model_copy(update={"harness_pass": False})
            evaluation.notes.append(f"The harness forbids the text `{banned}`, which it has.")
        if problem.weakness:
            evaluation.labels[Label.WEAK_PROBLEM] = f"a kernel that returns {problem.weakness} passes too"
        if stuck := evaluation.examiner.stuck.evidence():
            evaluation.last_draw, failure = passed.first_draw, NotVerifiedError(Reason.WRONG_VALUES, stuck)
            strictly = {"matched_ratio": 1.0, "calls": 1, "varied_weights": False}
            evaluation.label(
                Label.PARTLY_WRONG, Breakage.TASK, failure, "within the matched ratio", **strictly
            )
        outcome.proofs, outcome.machine_code = evaluation.proofs, evaluation.machine_code
        outcome.rests_on_free_memory = evaluation.rests_on_free_memory
        outcome.labels = [label for label in Label if label in evaluation.labels]
        evidence = [f"{label}: {evaluation.labels[label]}" for label in outcome.labels]
        outcome.detail = "\n".join([*evidence, *dict.fromkeys(evaluation.notes)]) or None
        return Finding(position=passed.posed.position, outcome=outcome, runner=passed.runner)


def _forbidden_in(request: Verify) -> str | None:
    problem = request.cases[0].problem
    return next(
        (text for text in (problem and problem.forbidden) or () if text in request.solution.source), None
    )
