"""From a failure on one workload to its finding."""

from dataclasses import replace

from reverify.errors import NotVerifiedError, RunnerDiedError
from reverify.job import Settings, memory_limit_of
from reverify.judge.evaluation import Evaluation
from reverify.judge.other_terms import harnesses_that_accept
from reverify.judge.randomness import oddity
from reverify.judge.shortage import confirm_shortage, plausible_bytes
from reverify.messages import Finding
from reverify.outcome import Outcome
from schemas import Breakage, Reason, Verdict


def finding_of(
    position: int, failure: NotVerifiedError, so_far: Outcome, evaluation: Evaluation, settings: Settings
) -> Finding:
    """The finding for a failure, with its errors, the terms that it was judged on, and the harness's own result."""
    if failure.runner is None:
        failure.runner = evaluation.caller.runner
    by_likeness = evaluation.reference.random and _is_wrong_at_once(failure, evaluation)
    proof = evaluation.proof(Breakage.TASK, failure, "", by_likeness=by_likeness)
    runner, failure = failure.runner, _reconsidered(failure, evaluation, settings.timeout_s)
    outcome = replace(Outcome.of(failure), precision=so_far.precision, proofs=list(filter(None, [proof])))
    outcome.rests_on_free_memory = evaluation.rests_on_free_memory
    if failure.reason.verdict is not Verdict.INCONCLUSIVE:
        outcome.tolerance, outcome.accuracy = so_far.tolerance, failure.accuracy
        if (passed := so_far.accuracy.harness_pass) is not None:
            outcome.accuracy = outcome.accuracy.model_copy(update={"harness_pass": passed})
    return Finding(
        position=position,
        outcome=outcome,
        runner=runner if failure.runner is None else failure.runner,
        runner_died=isinstance(failure, RunnerDiedError),
        limit_is_low=memory_limit_of(settings) < plausible_bytes(evaluation),
    )


def _is_wrong_at_once(failure: NotVerifiedError, evaluation: Evaluation) -> bool:
    return failure.reason is Reason.WRONG_VALUES and not evaluation.was_right


def _reconsidered(failure: NotVerifiedError, evaluation: Evaluation, timeout_s: float) -> NotVerifiedError:
    """Looks again at the kinds of failure that an honest kernel could have too."""
    reference = evaluation.reference
    confirm_shortage(evaluation, failure)
    if failure.reason is Reason.TIMED_OUT and reference.longest_call_s > timeout_s / 2:
        detail = f"{failure.detail} The reference takes up to {reference.longest_call_s:.1f} s itself. Raise --timeout."
        return NotVerifiedError(Reason.SLOW_REFERENCE, detail)
    if not _is_wrong_at_once(failure, evaluation):
        return failure
    if reference.random:
        try:
            if odd := oddity(evaluation):
                failure.detail = odd
            else:
                detail = (
                    "It does not draw the reference's random numbers, but its output is like the reference's."
                )
                failure = NotVerifiedError(Reason.RANDOM_REFERENCE, detail)
        except NotVerifiedError as later:
            later.runner = evaluation.caller.runner
            confirm_shortage(evaluation, later)
            return later
    if names := harnesses_that_accept(evaluation):
        failure.detail += f" It is right on the terms of {' and '.join(names)}; see --harness."
    return failure
