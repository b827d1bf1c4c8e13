"""A job's outcomes as the rows of `verifications` and `measurements`."""

import secrets
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from reverify.aggregation import combined
from reverify.contracts import Case
from reverify.devices import CPU, Device
from reverify.job import Job, Settings, cases_of, harness_of, problem_of, settings_of, solution_of
from reverify.outcome import Outcome
from reverify.proof.recipe import effect_of
from reverify.proof.script import script_of
from schemas import Counterexample, Effect, Measurement, Reason, Solution, Stage, Verification, Workload
from schemas.ids import content_id
from schemas.verification import Environment, Judgement


def verification_of(
    job: Job,
    device: Device,
    settings: Settings,
    outcomes: Outcome | Sequence[Outcome],
    environment: Environment | None = None,
) -> Verification:
    """A sequence has an outcome for each workload. A single outcome holds for all of them."""
    problem, now = problem_of(job), datetime.now(UTC)
    workloads = problem.all_workloads if problem else ()
    if isinstance(outcomes, Outcome):
        outcome, results = outcomes, [(workload, outcomes) for workload in workloads]
    else:
        results = list(zip(workloads, outcomes, strict=True))
        outcome = combined(results)
    if job.until is Stage.CHECKED:
        outcome, results = _untimed(outcome), [(workload, _untimed(one)) for workload, one in results]
    kernel, reference = solution_of(job).kernel_id, problem.id_with(problem.source) if problem else None
    judgement = Judgement(
        verification_id=content_id(kernel, reference, job.precision, device.name, now, secrets.token_hex(8)),
        verified_at=now,
        settings_id=settings_of(job, settings).settings_id,
        kernel_id=kernel,
        kernel_hash=kernel,
        reference_id=reference,
        reference_hash=reference,
        device=device.name,
        requested_precision=job.precision,
        precision=outcome.precision,
        tolerance=outcome.tolerance,
        requested_harness=job.harness if job.harness is harness_of(job, settings) else None,
        harness=harness_of(job, settings),
        verdict=outcome.verdict,
        reason=outcome.reason,
        detail=outcome.detail,
        labels=outcome.labels,
        symptom=outcome.symptom,
        missing=outcome.missing,
    )
    groups = (
        judgement,
        outcome.timing,
        outcome.activity,
        outcome.accuracy,
        outcome.memory,
        outcome.bandwidth,
        outcome.compiled,
        outcome.energy,
        outcome.sanitized,
        outcome.counters,
        outcome.machine_code,
        outcome.searched,
        environment or Environment(driver_version=device.driver_version),
    )
    row = Verification.model_validate({name: _storable(value) for group in groups for name, value in group})
    row = row.with_measurements(_measurement(row, *result) for result in results)
    return row.with_counterexamples(_counterexamples(row, cases_of(job, settings), solution_of(job), results))


def _untimed(outcome: Outcome) -> Outcome:
    """The outcome of a job that stops before the timing. Timed calls are checked too, so it cannot be `verified`."""
    return replace(outcome, reason=outcome.reason or Reason.CHECKED_ONLY)


def _counterexamples(
    verification: Verification,
    cases: Sequence[Case],
    solution: Solution,
    results: Sequence[tuple[Workload, Outcome]],
) -> Iterator[Counterexample]:
    """The counterexamples of the workloads that decide the verdict.

    One of each kind is enough, however many workloads show it.
    """
    is_right = verification.reason is Reason.CHECKED_ONLY
    found = {
        (not proof.in_domain, proof.effect is Effect.RAISED, proof.kind): (case, proof)
        for case, (_, outcome) in reversed(list(zip(cases, results, strict=False)))
        if outcome.reason is verification.reason
        and (not outcome.reason or effect_of(outcome.reason) or is_right)
        for proof in outcome.proofs
    }
    for _, (case, proof) in sorted(found.items()):
        if script := script_of(case, solution, proof, on_gpu=verification.device != CPU.name):
            yield Counterexample(
                verification_id=verification.verification_id,
                workload_id=case.workload.workload_id,
                kind=proof.kind,
                effect=proof.effect,
                in_domain=proof.in_domain,
                description=_without_surrogates(proof.description),
                script=script,
            )


def _measurement(verification: Verification, workload: Workload, outcome: Outcome) -> Measurement:
    timing = outcome.timing
    return Measurement(
        verification_id=verification.verification_id,
        workload_id=workload.workload_id,
        axes=workload.axes,
        verdict=outcome.verdict,
        reason=outcome.reason,
        detail=outcome.detail and _without_surrogates(outcome.detail),
        labels=outcome.labels,
        runtime_us=timing.runtime_us,
        ref_runtime_us=timing.ref_runtime_us,
        speedup=timing.speedup,
        speedup_low=timing.speedup_low,
        speedup_high=timing.speedup_high,
        speedup_floor=timing.speedup_floor,
        clock=timing.clock,
        max_abs_error=outcome.accuracy.max_abs_error,
        rel_error=outcome.accuracy.rel_error,
        harness_pass=outcome.accuracy.harness_pass,
    )


def _storable(value: object) -> object:
    return _without_surrogates(value) if type(value) is str else value


def _without_surrogates(text: str) -> str:
    """The text without lone surrogates, which Parquet cannot hold."""
    return text.encode(errors="replace").decode()
