"""One kernel beside its reference: getting them to agree once, and then playing checked rounds."""

from contextlib import suppress
from typing import Any

from reverify.errors import NotVerifiedError
from reverify.judge.caller import Caller
from reverify.judge.candidate import Candidate, Reply
from reverify.judge.distance import checksum
from reverify.judge.examiner import Examiner
from reverify.judge.qualification import Qualification
from reverify.judge.reference import Reference, Trial
from reverify.sandbox.channel import Message
from reverify.worker.arena import bytes_needed
from reverify.worker.models import is_index, with_float_indices
from reverify.worker.trees import tensors
from schemas import Label, Reason, Verdict


class Match:
    def __init__(
        self, caller: Caller, reference: Reference, problem: Qualification, request: Message
    ) -> None:
        self.caller = caller
        self.reference = reference
        self.problem = problem
        self.examiner = Examiner(reference, problem.standard)
        self.labels: dict[Label, str] = {}
        """Each with what it rests on."""
        self.notes: list[str] = []
        self._request = request
        self._candidate: Candidate | None = None
        self._copies_weights = False

    @property
    def candidate(self) -> Candidate:
        """A fresh process is started whenever the last one was dismissed."""
        if self._candidate is None:
            self._candidate = Candidate(self.caller, self.reference.device, self._request["timeout_s"])
            self._candidate.load(self._request["kernel"], self.reference.source, self._request["triton"])
            self.construct()
        return self._candidate

    def dismiss(self) -> None:
        if self._candidate:
            self._candidate.close()
            self._candidate = None

    def construct(self, *, varied: bool = False) -> None:
        """Make the kernel's model anew, and the reference's too where its state or weights could differ."""
        if varied or self.reference.stateful:
            self.reference.model = self.reference.build(varied=varied)
        self.candidate.construct(
            self._as_given(self.reference.init_inputs()), self.reference.precision, varied=varied
        )
        if self._copies_weights:
            self.candidate.copy_weights(self.reference.weights())

    def open(self, trial: Trial) -> dict[str, Any]:
        """The first call. If it fails, try the terms that the original harness would have given the kernel."""
        try:
            return self._open_with_any_weights(trial)
        except NotVerifiedError as failure:
            worth_a_try = failure.reason.verdict in (Verdict.WRONG, Verdict.CRASHED)
            if worth_a_try and any(map(is_index, trial.inputs)):
                self.dismiss()
                self.examiner.float_indices, self._copies_weights = True, False
                with suppress(NotVerifiedError):
                    columns = self._open_with_any_weights(trial)
                    self.labels[Label.NEEDS_FLOAT_INDICES] = f"with integer inputs: {failure.detail}"
                    return columns
            raise

    def play(self, trial: Trial, *, from_idle: bool = False, trace: bool = False) -> tuple[Reply, Any]:
        """Call the kernel on an answered trial. The values that come back are still to be checked."""
        room = bytes_needed(trial.expected) * (4 if self.examiner.float_indices else 1)
        inputs = self._as_given(trial.inputs)
        reply = self.candidate.call(inputs, trial.call_seed, room=room, from_idle=from_idle, trace=trace)
        self.examiner.check_form(self.candidate.outline(reply), trial)
        return reply, self.candidate.outputs(reply)

    def warm_up(self, trial: Trial, calls: int = 1) -> None:
        repeatable = self.reference.repeatable and Label.MUTATES_INPUTS not in self.labels
        self.candidate.warm_up(self._as_given(trial.inputs), trial.call_seed, calls if repeatable else 1)

    def _open_with_any_weights(self, trial: Trial) -> dict[str, Any]:
        try:
            return self._first_call(trial)
        except NotVerifiedError as failure:
            if failure.reason is not Reason.WRONG_VALUES or not self.candidate.matching(
                self.reference.weights()
            ):
                raise
        self._copies_weights = True
        self.construct()
        columns = self._first_call(trial)
        self.notes.append("The weights were copied by name, since the seed gave other ones.")
        return columns

    def _first_call(self, trial: Trial) -> dict[str, Any]:
        candidate = self.candidate
        if self.reference.stateful:
            self.reference.answer(trial)  # from here on, the two have had the same calls
        try:
            _, outputs = self.play(trial)
            before, after = (
                tensors(side) for side in (self._as_given(trial.inputs), candidate.inputs_afterwards())
            )
            changed = list(map(checksum, before)) != list(map(checksum, after))
            if changed and not self.reference.mutates_inputs:
                self.labels[Label.MUTATES_INPUTS] = "an input had other values after the call"
            return self.examiner.examine(outputs, trial)
        except NotVerifiedError as failure:
            if failure.reason.verdict is Verdict.WRONG:
                candidate.inspect()  # tampering is the graver verdict
            raise

    def _as_given(self, arguments: list[Any]) -> list[Any]:
        casts = self.examiner.float_indices
        return with_float_indices(arguments, self.reference.precision) if casts else arguments
