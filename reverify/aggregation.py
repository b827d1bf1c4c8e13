"""One outcome from those of several workloads: the worst verdict, and the geometric mean of the times."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from statistics import geometric_mean
from typing import Any, TypeVar

from reverify.outcome import Outcome
from schemas import Clock, Label, Reason, Verdict, Workload
from schemas.record import Record

R = TypeVar("R", bound=Record)
Rule = Callable[[list[Any]], object]

_MOST_NAMED = 2
_WORST_FIRST = (
    Verdict.TAMPERED,
    Verdict.BUILD_FAILED,
    Verdict.WRONG,
    Verdict.CRASHED,
    Verdict.TIMEOUT,
    Verdict.INCONCLUSIVE,
    Verdict.VERIFIED,
)


def ends_the_job(outcome: Outcome) -> bool:
    """Whether this outcome settles the verdict, so that the remaining workloads are not worth their time."""
    is_last_word = outcome.verdict in (Verdict.TAMPERED, Verdict.BUILD_FAILED, Verdict.TIMEOUT)
    return is_last_word or outcome.reason is Reason.SLOW_REFERENCE


def deciding(outcomes: Sequence[Outcome]) -> Outcome:
    return min(outcomes, key=lambda o: (_WORST_FIRST.index(o.verdict), o.reason is Reason.NOT_REACHED))


def combined(results: Sequence[tuple[Workload, Outcome]]) -> Outcome:
    outcomes = [outcome for _, outcome in results]
    if len(outcomes) == 1:
        return outcomes[0]
    worst = deciding(outcomes)
    passes = [outcome.accuracy.harness_pass for outcome in outcomes]
    harness_pass = False if False in passes else None if None in passes else True
    if worst.reason:
        return replace(
            worst,
            detail=_detail([result for result in results if result[1].reason is worst.reason], len(results)),
            accuracy=worst.accuracy.model_copy(update={"harness_pass": harness_pass}),
        )
    timed = [outcome for outcome in outcomes if outcome.timing.runtime_us] or outcomes
    return Outcome(
        detail=_detail(results, len(results)),
        labels=[label for label in Label if any(label in outcome.labels for outcome in outcomes)],
        precision=worst.precision,
        tolerance=max(outcome.tolerance or 0 for outcome in outcomes),
        timing=_merged(
            [outcome.timing for outcome in timed],
            _mean,
            clock=lambda clocks: max(clocks, key=list(Clock).index),  # the least trusted
            baseline=max,
        ),
        activity=outcomes[-1].activity,
        accuracy=_merged([outcome.accuracy for outcome in outcomes], max, harness_pass=all),
        machine_code=outcomes[-1].machine_code,
        searched=max((outcome.searched for outcome in outcomes), key=lambda one: one.search_s or 0),
        memory=_merged([outcome.memory for outcome in outcomes], max),
        compiled=_merged([outcome.compiled for outcome in timed], _mean),
        energy=_merged([outcome.energy for outcome in timed], _mean),
        sanitized=next((o for o in outcomes if o.sanitized.sanitizer != "clean"), worst).sanitized,
        counters=_merged([outcome.counters for outcome in outcomes], _mean, top_stall=_commonest),
    )


def _merged(groups: list[R], rule: Rule, **exceptions: Rule) -> R:
    """Merges the workloads' figures column by column.

    One that any workload lacks is unknown, and lists of samples are left out.
    """
    columns: Mapping[str, list[Any]] = {
        name: [getattr(group, name) for group in groups] for name, _ in groups[0]
    }
    return type(groups[0]).model_validate(
        {
            name: exceptions.get(name, rule)(values)
            for name, values in columns.items()
            if None not in values and not isinstance(values[0], list)
        }
    )


def _mean(values: list[float]) -> float:
    return geometric_mean(values) if min(values) > 0 else 0.0


def _commonest(values: list[str]) -> str:
    return max(values, key=values.count)


def _detail(results: Sequence[tuple[Workload, Outcome]], total: int) -> str | None:
    """Each line once, with the workloads that it holds for unless that is all of them."""
    holders = defaultdict(list)
    for workload, outcome in results:
        for line in filter(None, (outcome.detail or "").split("\n")):
            holders[line].append(workload)
    lines = (
        line if len(workloads) == total else f"{line} [workload {_listed(workloads)}]"
        for line, workloads in holders.items()
    )
    return "\n".join(lines) or None


def _listed(workloads: list[Workload]) -> str:
    others = len(workloads) - _MOST_NAMED
    return "; ".join([*map(_named, workloads[:_MOST_NAMED]), *[f"and {others} more"] * (others > 0)])


def _named(workload: Workload) -> str:
    sizes = ", ".join(f"{name}={value}" for name, value in workload.sizes.items())
    return f"{workload.workload_id}: {sizes}" if sizes else workload.workload_id
