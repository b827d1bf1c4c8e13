"""A job's outcomes as the rows of `verifications` and `measurements`."""

import secrets
from collections.abc import Sequence
from datetime import UTC, datetime

from reverify.aggregation import combined
from reverify.devices import Device
from reverify.job import Job, Settings, harness_of, problem_of, solution_of
from reverify.outcome import Outcome
from schemas import Measurement, Verification, Workload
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
    kernel, reference = solution_of(job).kernel_id, problem.id_with(problem.source) if problem else None
    judgement = Judgement(
        verification_id=content_id(kernel, reference, job.precision, device.name, now, secrets.token_hex(8)),
        verified_at=now,
        settings_id=settings.settings_id,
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
        environment or Environment(driver_version=device.driver_version),
    )
    row = Verification.model_validate({name: _storable(value) for group in groups for name, value in group})
    return row.with_measurements(_measurement(row, *result) for result in results)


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
    """Parquet cannot hold a lone one."""
    return text.encode(errors="replace").decode()
