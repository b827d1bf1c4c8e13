"""From a page to an account of its run."""

from collections.abc import Iterable
from typing import Any

from pipeline.ingest.accounts.account import Account, Exactness, Reading
from pipeline.ingest.accounts.values import as_int, as_spelled_time, measured, microseconds
from pipeline.ingest.popcorn.cell_claims import cell_claims
from pipeline.ingest.popcorn.copies import PageCode
from pipeline.ingest.popcorn.page import HEADER, Call, Page
from pipeline.ingest.popcorn.result_claims import device_named, result_claims
from schemas import Claim, Harness, Run, ToolCall

_TIMED_IN_MILLISECONDS = frozenset(
    f"{side}runtime{statistic}"
    for side in ("", "ref_", "source_")
    for statistic in ("", "_mean", "_median", "_std")
)
_ROUNDING_S = 0.05  # pages print seconds to one decimal
_PAGE_SWEEP_SUFFIX = "_gpt"  # the report generator adds it to the sweep's folder name


def page_reading(page: Page, exactness: Exactness, stated: Iterable[Claim] = ()) -> Reading:
    """`stated` are figures about the whole run that are not in cells."""
    code = PageCode(page, scraped=exactness is Exactness.SCRAPE)
    calls, claims = [], [*stated, *cell_claims(page.cells)]
    for step in page.steps:
        for index, call in enumerate(step.calls):
            automatic = call.tool == "submit_kernel" and call.arguments is None and code.final
            calls.append(
                ToolCall(
                    turn_index=step.turn.turn_index,
                    call_index=index,
                    tool=call.tool,
                    ok=call.ok,
                    kernel_id=automatic.kernel_id if automatic else code.kernel_id(call.kernel_code),
                    arguments=call.arguments_text,
                    result=call.result,
                )
            )
            claims += result_claims(call.tool, call.result or "", step.turn.turn_index, index)
    final_id = code.final.kernel_id if code.final else None
    if not _label_is_right(claims, calls, final_id):
        claims = [_in_milliseconds(claim) for claim in claims]

    columns = _header_columns(page, claims) | {k: v for k, v in page.run.items() if v is not None}
    shortfall = page.shortfall or _shortfall(page, columns["n_turns"], code)
    totals = _totals(page) if page.steps and page.steps[0].turn.turn_index == 0 and not shortfall else {}
    summed = columns["wall_s"] is None
    columns |= {name: value for name, value in totals.items() if columns[name] is None}
    every_call = [call for step in page.steps for call in step.calls]
    columns["submit_outcome"] = _submit_outcome(every_call)
    columns.setdefault("claimed_outcome", columns.get("badge_outcome") or columns["submit_outcome"])
    columns.setdefault(
        "hardware", next(filter(None, (device_named(c.tool, c.result or "") for c in every_call)), None)
    )
    run = Run(
        **columns,
        harness=Harness.POPCORNBENCH,
        final_kernel_id=final_id,
        reference_id=code.problem and code.problem.reference_id,
    )
    account = Account(
        exactness=exactness,
        run=run,
        turns=[step.turn for step in page.steps],
        calls=calls,
        claims=claims,
        kernels=code.kernels,
        problem=code.problem,
        partial=bool(shortfall),
        wall_slack_s=_ROUNDING_S * (len(page.steps) + 1 if summed else 1),
        other_sweep_names=[run.sweep.removesuffix(_PAGE_SWEEP_SUFFIX)] if run.sweep else [],
    )
    unread = [text for _, label, text in page.cells if label == "started" and text not in "—?"]
    note = f"its start, {unread[0]!r:.60}, is not one clear time" if unread and not run.started_at else None
    return Reading.of([account], shortfall=shortfall, note=note)


def _header_columns(page: Page, claims: list[Claim]) -> dict[str, Any]:
    header = {label: value for section, label, value in page.cells if section == HEADER and value not in "—?"}
    stated: dict[str, Claim] = {}
    for claim in reversed(claims):
        if claim.turn_index is None and claim.value is not None:
            stated[claim.metric] = claim

    def value(metric: str) -> float | None:
        return stated[metric].value if metric in stated else None

    def time_us(*candidates: Claim | None) -> float | None:
        claim = next((c for c in candidates if c and measured(c.value)), None)
        if claim is None:
            return None
        return microseconds(claim.value) if "ms" in (claim.unit, claim.true_unit) else claim.value

    submitted = next(
        (c for c in reversed(claims) if c.metric == "runtime" and c.turn_index is not None), None
    )
    runtime_us = time_us(stated.get("runtime"), stated.get("runtime_mean"), submitted)
    ref_runtime_us = time_us(stated.get("ref_runtime"), stated.get("ref_runtime_mean"))
    derived = ref_runtime_us / runtime_us if runtime_us and ref_runtime_us else None
    backend, _, precision = header.get("backend", "").partition(" ")
    return {
        "model": header.get("model"),
        "variant": header.get("variant"),
        "backend": backend or None,
        "precision": precision.strip() or None,
        "started_at": as_spelled_time(header.get("started")),
        "n_turns": as_int(value("turns")),
        "max_turns": as_int(value("max_turns")),
        "n_tool_calls": as_int(value("tool_calls")),
        "tokens_total": as_int(measured(value("tokens_total"))),
        "wall_s": measured(value("wall_clock")),
        "claimed_runtime_us": runtime_us,
        "claimed_ref_runtime_us": ref_runtime_us,
        "claimed_speedup": measured(value("speedup")) or derived,
    }


def _totals(page: Page) -> dict[str, Any]:
    """What the header would have said, from the turns."""
    turns = [step.turn for step in page.steps]
    walls = [turn.wall_s for turn in turns if turn.wall_s is not None and turn.tools_s is not None]
    return {
        "n_turns": len(turns),
        "n_tool_calls": sum(len(step.calls) for step in page.steps),
        "tokens_total": as_int(sum(turn.tokens_total or 0 for turn in turns)) or None,
        "wall_s": round(sum(walls), 3) if len(walls) == len(turns) else None,
    }


def _shortfall(page: Page, stated_turns: int | None, code: PageCode) -> str | None:
    if stated_turns is not None and len(page.steps) < stated_turns:
        return f"holds {len(page.steps)} of the {stated_turns} turns that it states"
    if page.steps and page.steps[-1].turn.turn_index + 1 != len(page.steps):
        return "some turns are missing"
    if code.final_cut_off:
        return "the final kernel is shorter than stated"
    return None


def _submit_outcome(calls: list[Call]) -> str | None:
    last = next(
        (call for call in reversed(calls) if call.tool == "submit_kernel" and call.ok is not None), None
    )
    if last is None:
        return None
    opening = " ".join((last.result or "").split()[:8])
    if last.ok:
        return "correct"
    return (
        "compile_fail"
        if "did not compile" in opening
        else "incorrect"
        if "correctness" in opening
        else "error"
    )


def _label_is_right(claims: list[Claim], calls: list[ToolCall], final_kernel_id: str | None) -> bool:
    """Does the run's own profile, which is in real microseconds, agree with the runtime as labelled?"""
    runtime = next(
        (c.value for c in claims if c.metric in ("runtime", "runtime_mean") and measured(c.value)), None
    )
    kernels = {(call.turn_index, call.call_index): call.kernel_id for call in calls}
    profiles = [claim for claim in claims if claim.metric == "gpu_time" and measured(claim.value)]
    own = [c for c in profiles if kernels[c.turn_index or 0, c.call_index or 0] == final_kernel_id]
    times = [claim.value or 0.0 for claim in own or profiles]
    return bool(runtime and times) and all(0.2 < (runtime or 0.0) / time < 10 for time in times)


def _in_milliseconds(claim: Claim) -> Claim:
    mislabelled = claim.metric in _TIMED_IN_MILLISECONDS and claim.unit == "μs"
    return claim.model_copy(update={"true_unit": "ms"}) if mislabelled else claim
