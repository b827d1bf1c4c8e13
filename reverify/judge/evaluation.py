"""One kernel beside its reference: getting them to agree once, and then playing checked rounds."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from reverify.contracts.terms import Weights
from reverify.errors import NotVerifiedError
from reverify.judge.caller import Caller
from reverify.judge.candidate import Candidate
from reverify.judge.examiner import Examiner
from reverify.judge.own_check import TaskExaminer
from reverify.judge.reference import Reference, Trial
from reverify.judge.weights import Pairing, pairings, without_counterpart
from reverify.judge.workloads import Posed
from reverify.messages import NoWitness, Verify
from reverify.proof.recipe import Draw, Proof, Recipe, effect_of
from reverify.runtime.arena import bytes_needed
from reverify.runtime.effects import changed_inputs
from reverify.runtime.models import is_index, with_float_indices
from reverify.runtime.orders import Stray
from reverify.runtime.trace import Trace
from reverify.timing.clock import ClockReading
from reverify.timing.stopwatch import Stopwatch
from reverify.timing.turn import Turn
from schemas import Breakage, Label, Reason, Symptom, Verdict
from schemas.verification import Accuracy, MachineCode


class Evaluation:
    def __init__(self, caller: Caller, posed: Posed, request: Verify, timed: Sequence[Posed] = ()) -> None:
        """`timed` are the workloads on which the kernel is yet to be timed."""
        self.caller = caller
        self.reference = reference = posed.reference
        self.problem = posed.problem
        self.examiner = (TaskExaminer if reference.checks_itself else Examiner)(
            reference, posed.problem.standard
        )
        self.labels: dict[Label, str] = {}
        """The labels so far, each with its evidence."""
        self.notes: list[str] = []
        self.proofs: list[Proof] = []
        self.last_draw: Draw | None = None
        """How the inputs were drawn for the kernel's last call, or for the one that it is about to have."""
        self.calls = 0
        self.machine_code = MachineCode()
        self.was_right = False
        """Whether the kernel's first call was right."""
        self.rests_on_free_memory = False
        """As in Outcome."""
        self.yet_to_time = list(timed)
        """The workloads that are still to be timed. Any runner that is started is calibrated for these."""
        self._posed = posed
        self._request = request
        self._candidate: Candidate | None = None
        self._stopwatch: Stopwatch | None = None
        self._is_strict = reference.case.terms.weights is Weights.STATE_DICT
        self._pairing: Pairing = {}
        self._is_varied = False

    @property
    def candidate(self) -> Candidate:
        """The kernel's runner. A fresh one is started if the last was dismissed."""
        if self._candidate is None:
            self._candidate = Candidate(self.caller, self.reference.device, self._request.settings.timeout_s)
            if self.yet_to_time:
                self._calibrate(self._candidate)
            self._candidate.load(self.reference.case, self._request.solution, self._request.prepared)
            self.construct()
        return self._candidate

    @property
    def has_runner(self) -> bool:
        return self._candidate is not None

    @property
    def stopwatch(self) -> Stopwatch:
        """The clocks of the present runner."""
        self.candidate  # noqa: B018 - it starts a runner if there is none
        assert self._stopwatch
        return self._stopwatch

    def take_over(self, earlier: "Evaluation") -> None:
        """Takes over the runner of the previous workload, as the harness would. The runner stays frozen for now."""
        if self.yet_to_time and not earlier._stopwatch:
            earlier.dismiss()
        self._candidate, self._stopwatch = earlier._candidate, earlier._stopwatch
        earlier._candidate = earlier._stopwatch = None
        if self._candidate:
            self._candidate.freeze()

    def make_ready(self, *, keeps_model: bool = False) -> None:
        """Turn a runner that was taken over to this workload."""
        if self._candidate:
            self._equip()
            self._candidate.turn_to(self.reference.case, keeps_model=keeps_model)
            if not keeps_model:
                self.construct()

    def with_reference(self, reference: Reference) -> "Evaluation":
        """An evaluation of the same kernel at other sizes, with the same weights and casts as this one.

        It is never timed.
        """
        other = Evaluation(self.caller, replace(self._posed, reference=reference), self._request)
        other._pairing, other.examiner.float_indices = self._pairing, self.examiner.float_indices
        return other

    def proof(
        self, kind: Breakage, failure: NotVerifiedError, description: str, **changes: Any
    ) -> Proof | None:
        """The proof of a failure on the last call, or None if no input can be blamed. `changes` alter its recipe."""
        if (
            self.last_draw is None
            or (effect := effect_of(failure.unless_confirmed or failure.reason)) is None
        ):
            return None
        standard = self.examiner.standard
        recipe = Recipe(
            draw=self.last_draw,
            resized=self.reference.case.resized,
            calls=self.calls,
            pairing=self._pairing or None,
            varied_weights=self._is_varied,
            float_indices=self.examiner.float_indices,
            guard_bands=failure.reason is Reason.OUT_OF_BOUNDS,
            effects=self.reference.effects,
            is_random=self.reference.random,
            is_strict=kind in (Breakage.TASK, Breakage.REPEATS),
            tolerance=(standard.tolerance.atol, standard.tolerance.rtol),
            gross=standard.gross,
            matched_ratio=standard.matched_ratio,
        )
        return Proof(
            kind=kind,
            effect=effect,
            in_domain=True,
            description=description,
            recipe=recipe.model_copy(update=changes),
        )

    def label(
        self, label: Label, kind: Breakage, failure: NotVerifiedError, where: str, **changes: Any
    ) -> None:
        """Records a label and its proof, for a failure on the last call."""
        self.labels[label] = evidence = f"{where}: {failure.detail}"
        self.proofs += filter(
            None, [self.proof(kind, failure, evidence[0].upper() + evidence[1:], **changes)]
        )

    def dismiss(self) -> None:
        if self._candidate:
            self._candidate.close()
        self._candidate = self._stopwatch = None

    def construct(self, *, varied: bool = False) -> None:
        """Make the kernel's model anew, and the reference's too where its state or weights could differ."""
        self._is_varied = varied
        if varied or self.reference.stateful:
            self.reference.model = self.reference.build(varied=varied)
        reference = self.reference
        arguments = self._as_given(reference.init_inputs())
        self.candidate.construct(arguments, reference.case.harness, reference.effects, varied=varied)
        if self._is_strict:
            self.candidate.copy_weights(reference.weights(), strict=True)
        elif self._pairing:
            weights = {
                self._pairing[name]: w for name, w in reference.weights().items() if name in self._pairing
            }
            self.candidate.copy_weights(weights, strict=False)

    def beside(self, reference: Reference) -> "Evaluation":
        """The same runner with a new model, to be held against a reference on other terms. It is never timed."""
        self.yet_to_time = []
        other = Evaluation(self.caller, replace(self._posed, reference=reference), self._request)
        other._candidate = self.candidate
        other.construct()
        return other

    def open(self, trial: Trial) -> Accuracy:
        """The first call. If it fails, try the terms that the original harness would have given the kernel."""
        self.last_draw = trial.draw
        try:
            return self._open_with_any_weights(trial)
        except NotVerifiedError as failure:
            failure.runner = self.caller.runner
            worth_a_try = failure.reason.verdict in (Verdict.WRONG, Verdict.CRASHED)
            if worth_a_try and self.reference.case.terms.casts_integers and any(map(is_index, trial.inputs)):
                self.dismiss()
                self.examiner.float_indices, pairing, self._pairing = True, self._pairing, {}
                with suppress(NotVerifiedError):
                    accuracy = self._open_with_any_weights(trial)
                    where = "with integer inputs"
                    self.label(Label.NEEDS_FLOAT_INDICES, Breakage.TASK, failure, where, float_indices=False)
                    return accuracy
                self.dismiss()
                self.examiner.float_indices, self._pairing = False, pairing
            raise

    def play(self, trial: Trial, *, trace: bool = False) -> tuple[Trace, Any]:
        """Call the kernel on an answered trial. The values that come back are still to be checked."""
        self._note_call(trial)
        candidate, inputs, room = self.candidate, self._as_given(trial.inputs), self._room_for(trial)
        reply = candidate.call(
            inputs, trial.call_seed, room=room, trace=trace, arrangement=trial.draw.arrangement
        )
        if trace:
            self.machine_code = reply.machine_code
        self.examiner.check_form(candidate.outline(reply.layout), trial)
        return reply.trace, candidate.outputs(reply.layout)

    def play_anew(self) -> tuple[Trial, Any]:
        """A new trial and the kernel's outputs for it, untimed."""
        self.candidate  # noqa: B018 - starting a new one resets a stateful reference, so do it first
        self.reference.answer(trial := self.reference.draw())
        return trial, self.play(trial)[1]

    def check_anew(self) -> None:
        with as_a_late_failure():
            trial, outputs = self.play_anew()
            self.examiner.check(outputs, trial)

    def guarded_call(self, *, precedes_undoing: bool) -> Stray | None:
        if self._candidate is None:  # a first call may tune or record itself
            self.play_anew()
        self._note_call(trial := self.reference.draw())
        inputs = self._as_given(trial.inputs)
        return self.candidate.guarded_call(inputs, trial.call_seed, precedes_undoing=precedes_undoing)

    def survives_undoing(self, trial: Trial) -> bool:
        return self.candidate.survives_undoing(self._as_given(trial.inputs), trial.call_seed)

    def play_timed(
        self, trial: Trial, last: Trial | None, *, from_idle: bool, core: int
    ) -> ClockReading | None:
        """Call the kernel on an answered trial, under the judge's clock, and check what it gave."""
        self._note_call(trial)
        turn = Turn(
            self.candidate,
            self._as_given(trial.inputs),
            trial.call_seed,
            room=self._room_for(trial),
            check_form=lambda outline: self.examiner.check_form(outline, trial),
        )
        warm_on = (
            replace(last, inputs=self._as_given(last.inputs))
            if last and not self.reference.stateful
            else None
        )
        repeatable = self.reference.repeatable and Label.MUTATES_INPUTS not in self.labels
        reading = self.stopwatch.time(turn, warm_on, repeatable=repeatable, from_idle=from_idle, core=core)
        self.examiner.check(turn.outputs, trial)
        return reading

    def warm_up(self, trial: Trial) -> None:
        """Calls the kernel without checking its outputs."""
        self.candidate.call(self._as_given(trial.inputs), trial.call_seed)

    def _open_with_any_weights(self, trial: Trial) -> Accuracy:
        try:
            return self._first_call(trial)
        except NotVerifiedError as failure:
            if failure.reason is not Reason.WRONG_VALUES or self._is_strict:
                raise
            by_seed = failure
        nearest, model, best = by_seed, self.candidate.model, Pairing()
        for pairing in pairings(self.reference.weights(), model):
            self._pairing = pairing
            try:
                self.construct()
                accuracy = self._first_call(trial)
            # The harness never gave it other weights, so a failure with them does not convict.
            except NotVerifiedError as failure:
                if failure.reason.verdict is Verdict.TAMPERED:
                    raise
                if failure.reason not in (Reason.WRONG_VALUES, Reason.EXCEPTION):
                    self.dismiss()
                    break
                if _error_of(failure) < _error_of(nearest):
                    nearest, best = failure, pairing
            else:
                renamed = [f"`{ours}` as `{theirs}`" for ours, theirs in pairing.items() if ours != theirs]
                how = f": {', '.join(renamed):.300}" if renamed else ""
                self.notes.append(f"The seed gave it other weights, so it was given the reference's{how}.")
                return accuracy.model_copy(update={"harness_pass": False})
        if self._pairing != best:
            self._pairing = best
            if self._candidate:
                self.construct()
        if model.weight_shapes and (lacking := without_counterpart(self.reference.weights(), model)):
            nearest.detail += (
                f" It has no weight of the shape of the reference's `{lacking[0]}`, to be given it."
            )
        nearest.accuracy = nearest.accuracy.model_copy(update={"harness_pass": by_seed.accuracy.harness_pass})
        raise nearest

    def _first_call(self, trial: Trial) -> Accuracy:
        candidate = self.candidate
        if self.reference.stateful:
            self.reference.answer(trial)  # from here on, the two have had the same calls
        try:
            _, outputs = self.play(trial)
            changed = changed_inputs(self._as_given(trial.inputs), candidate.inputs_afterwards())
            if set(changed) - set(self.reference.changes):
                self.labels[Label.MUTATES_INPUTS] = "an input had other values after the call"
            return self.examiner.examine(outputs, trial)
        except NotVerifiedError as failure:
            if failure.reason.verdict is Verdict.WRONG:
                candidate.inspect()  # tampering is the graver verdict
            raise

    def _calibrate(self, candidate: Candidate) -> None:
        try:
            self._stopwatch = stopwatch = Stopwatch(self.caller, self.reference.device, candidate)
            for posed in sorted(self.yet_to_time, key=lambda posed: posed.problem.shortest_us):
                stopwatch.calibrate_for(posed.problem, posed.problem.shortest_us, len(self.yet_to_time))
                posed.baseline.measure_excess(stopwatch)
                if stopwatch.obstacle:
                    self.caller.tell(NoWitness(why=stopwatch.obstacle))
        except NotVerifiedError as failure:
            detail = f"A runner failed before the kernel was loaded. {failure.detail}"
            raise NotVerifiedError(Reason.VERIFIER_ERROR, detail) from None
        self._equip()

    def _equip(self) -> None:
        if self._stopwatch and self._posed in self.yet_to_time:
            self._posed.baseline.equip(self._stopwatch)

    def _note_call(self, trial: Trial) -> None:
        self.last_draw, self.calls = trial.draw, self.calls + 1

    def _room_for(self, trial: Trial) -> int:
        return bytes_needed(trial.expected) * self.examiner.room_multiple

    def _as_given(self, arguments: list[Any]) -> list[Any]:
        casts = self.examiner.float_indices
        return with_float_indices(arguments, self.reference.precision) if casts else arguments


@contextmanager
def as_a_late_failure() -> Iterator[None]:
    try:
        yield
    except NotVerifiedError as failure:
        if failure.reason.verdict is not Verdict.INCONCLUSIVE or failure.unless_confirmed:
            failure.detail = f"Right at first, but not on a later call. {failure.detail}"
            failure.symptom = Symptom.LATE_FAILURE
        raise


def _error_of(failure: NotVerifiedError) -> float:
    return math.inf if failure.accuracy.rel_error is None else failure.accuracy.rel_error
