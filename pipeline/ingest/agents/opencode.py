"""The events of `opencode run --format json`."""

from datetime import UTC, datetime
from typing import Any

from pipeline.ingest.accounts.account import Reading
from pipeline.ingest.accounts.values import as_dict, as_float, as_int, as_text
from pipeline.ingest.agents.events import events_of, first_event
from pipeline.ingest.reading.document import Document
from pipeline.ingest.transcripts.accounts import reading_of
from pipeline.ingest.transcripts.conversation import Conversation, Exchange, Helper, ToolUse, joined
from pipeline.ingest.transcripts.usage import Usage, total_of

AGENT = "opencode"
_PLAUSIBLE_MS = range(10**11, 10**14)


def recognises(document: Document) -> bool:
    return "sessionID" in first_event(document) and "type" in first_event(document)


def read(document: Document) -> Reading:
    conversation = Conversation(agent=AGENT, session_id=as_text(first_event(document).get("sessionID")))
    step: Exchange | None = None
    for event in events_of(document):
        kind, part, milliseconds = (
            event.get("type"),
            as_dict(event.get("part")),
            as_int(event.get("timestamp")) or 0,
        )
        at = datetime.fromtimestamp(milliseconds / 1000, UTC) if milliseconds in _PLAUSIBLE_MS else None
        conversation.note_time(at)
        if kind == "user":
            texts = [part, *(as_dict(other) for other in event.get("parts") or ())]
            conversation.hear(joined(*(as_text(text.get("text")) for text in texts)))
        elif kind == "step_start" or (step is None and kind in ("text", "reasoning", "tool_use")):
            conversation.exchanges.append(step := Exchange(at=at))
        if step and kind == "text":
            step.message = joined(step.message, as_text(part.get("text")))
        elif step and kind == "reasoning":
            step.reasoning = joined(step.reasoning, as_text(part.get("text")))
        elif step and kind == "tool_use":
            step.calls.append(_call(part))
        elif step and kind == "step_finish":
            step.usage, step = _usage(part), None
    return reading_of(conversation, document)


def _call(part: dict[str, Any]) -> ToolUse:
    state = as_dict(part.get("state"))
    call, status = ToolUse.of(str(part.get("tool")), state.get("input")), state.get("status")
    ok = status == "completed" and not as_dict(state.get("metadata")).get("exit")
    call.answer(as_text(state.get("output")) or as_text(state.get("error")), ok if status else None)
    call.is_pending = status in ("pending", "running")
    if call.tool == "task" and as_dict(call.arguments).get("subagent_type") != "explore":
        call.helpers.append(Helper(lambda: None))  # what a subagent does is not in this stream
    return call


def _usage(part: dict[str, Any]) -> Usage:
    """A turn's usage. OpenCode's input count leaves out the cached tokens, and its output count the reasoning."""
    tokens = as_dict(part.get("tokens"))
    read, written = (as_int(as_dict(tokens.get("cache")).get(key)) for key in ("read", "write"))
    reasoning = as_int(tokens.get("reasoning"))
    tokens_in = total_of(as_int(tokens.get("input")), read, written)
    tokens_out = total_of(as_int(tokens.get("output")), reasoning)
    total = as_int(tokens.get("total")) or total_of(tokens_in, tokens_out)
    return Usage(tokens_in, tokens_out, total, read, reasoning, as_float(part.get("cost")))
