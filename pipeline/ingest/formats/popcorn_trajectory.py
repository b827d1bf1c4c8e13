"""PopcornBench's trajectory JSON, from which its pages are rendered."""

from typing import Any

from pipeline.ingest.accounts.account import Exactness, Reading
from pipeline.ingest.accounts.values import (
    as_dict,
    as_dicts,
    as_float,
    as_int,
    as_keyword,
    as_text,
    as_time,
    measured,
)
from pipeline.ingest.benchmarks.evaluation import evaluation_claims, evaluation_error, evaluation_hardware
from pipeline.ingest.popcorn.accounts import page_reading
from pipeline.ingest.popcorn.characters import normalised
from pipeline.ingest.popcorn.page import Call, Page, Step
from pipeline.ingest.reading.document import Document
from schemas import Turn

_VARIANTS = ("original", "popcorn", "popcorn2", "hardware_translation_stub")


def recognises(document: Document) -> bool:
    keys = document.root.keys()
    return (
        "model_name" in keys and "problem_id" in keys and bool({"turns", "max_turns", "total_turns"} & keys)
    )


def read(document: Document) -> Reading:
    root = document.root
    result, turns = as_dict(root.get("final_result")), as_dicts(root.get("turns"))
    page = Page(
        steps=[_step(position, turn) for position, turn in enumerate(turns)],
        shortfall=document.json.shortfall,
    )
    page.run = {
        "sweep": as_text(root.get("run_name")),
        "variant": _variant(document),
        "model": as_text(root.get("model_name")),
        "level": as_int(root.get("level")),
        "problem_id": as_int(root.get("problem_id")),
        "problem_name": as_text(root.get("problem_name")),
        "backend": as_text(root.get("backend")),
        "precision": as_text(root.get("precision")),
        "hardware": evaluation_hardware(result),
        "started_at": as_time(root.get("started_at")),
        "n_turns": as_int(root.get("total_turns")),
        "max_turns": as_int(root.get("max_turns")),
        "n_tool_calls": as_int(root.get("total_tool_calls")),
        "tokens_total": as_int(root.get("llm_total_tokens")) or None,
        "wall_s": measured(as_float(root.get("agent_wall_clock_s"))),
        "claimed_outcome": as_keyword(root.get("outcome")) or None,
        "claimed_error": evaluation_error(result) or as_text(root.get("skip_reason")),
        "original_outcome": as_keyword(root.get("outcome_original")) or None,
        "relabelled": True if "outcome_original" in root else None,
    }
    page.final_kernel = next(
        (k for turn in reversed(turns) if as_text(k := turn.get("submitted_kernel"))), None
    )
    if page.final_kernel is None and not page.shortfall and root.get("final_result"):
        saved = document.beside(
            document.file.parent, document.file.name.replace("trajectory.json", "kernel.py")
        )
        page.final_kernel = saved.text if saved and saved.file != document.file else None
    return page_reading(page, Exactness.NATIVE, evaluation_claims(result))


def _variant(document: Document) -> str | None:
    """The run's variant, which only the path shows: `<sweep>/[<variant>/]<model>/<file>`."""
    sweep, variant = [*(folder.name for folder in document.file.parents[1:3]), "", ""][1::-1]
    return (
        variant
        if variant in _VARIANTS or (sweep and sweep == document.root.get("run_name") != variant)
        else None
    )


def _step(position: int, turn: dict[str, Any]) -> Step:
    usage, items = as_dict(turn.get("llm_usage")), as_dicts(turn.get("response"))

    def tokens(*names: str) -> int | None:
        return next(filter(None, (as_int(usage.get(name)) for name in names)), None)

    def text_of(kind: str) -> str | None:
        parts = (
            p
            for i in items
            if as_keyword(i.get("type")) == kind
            for key in ("summary", "content")
            for p in as_dicts(i.get(key))
        )
        return _prose("\n\n".join(filter(None, (as_text(part.get("text")) for part in parts))))

    index = as_int(turn.get("turn_id"))
    record = Turn(
        turn_index=position if index is None else index,
        wall_s=as_float(turn.get("turn_wall_clock_s")),
        llm_s=as_float(turn.get("llm_latency_s")),
        tools_s=as_float(turn.get("tools_wall_clock_s")),
        tokens_in=tokens("input_tokens", "prompt_tokens"),
        tokens_out=tokens("output_tokens", "completion_tokens"),
        tokens_total=tokens("total_tokens"),
        is_final=turn.get("is_final") is True,
        reasoning=text_of("reasoning"),
        message=text_of("message") or _prose(turn.get("response")),
        feedback=_prose(turn.get("feedback_to_model")),
    )
    calls = [
        Call(
            name,
            call.get("args"),
            ok if isinstance(ok := call.get("success"), bool) else None,
            _prose(call.get("result_text")),
        )
        for call in as_dicts(turn.get("tool_calls"))
        if (name := as_text(call.get("tool_name")))
    ]
    return Step(record, calls)


def _prose(value: object) -> str | None:
    return normalised(text) if (text := as_text(value)) else None
