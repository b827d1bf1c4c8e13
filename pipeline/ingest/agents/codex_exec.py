"""The events of `codex exec --json`. They say which files changed but not how, so the kernel must be beside them."""

from typing import Any

from pipeline.ingest.accounts.account import Reading
from pipeline.ingest.accounts.values import as_dict, as_dicts, as_keyword, as_text
from pipeline.ingest.agents.codex import AGENT
from pipeline.ingest.agents.events import events_of
from pipeline.ingest.reading.document import Document
from pipeline.ingest.transcripts import actions as do
from pipeline.ingest.transcripts.accounts import reading_of
from pipeline.ingest.transcripts.conversation import Conversation, Exchange, ToolUse, joined, text_of
from pipeline.ingest.transcripts.usage import usage_of


def recognises(document: Document) -> bool:
    kinds = (as_keyword(event.get("type")) for event in document.json.records[:3])
    return any(kind in ("thread.started", "item.completed") for kind in kinds)


def read(document: Document) -> Reading:
    conversation = Conversation(agent=AGENT)
    items: dict[tuple[int, str], dict[str, Any]] = {}
    prompts = 0
    for event in events_of(document):
        conversation.session_id = as_text(event.get("thread_id")) or conversation.session_id
        prompts += event.get("type") == "turn.started"
        if item := as_dict(event.get("item")):
            items[prompts, str(item.get("id"))] = item
        conversation.other_usage += usage_of(event.get("usage"))
    for item in items.values():
        _take(item, conversation.exchanges)
    return reading_of(conversation, document)


def _take(item: dict[str, Any], exchanges: list[Exchange]) -> None:
    """Takes one event.

    The log does not mark requests, so a tool call is taken to end one, since the model waits for it.
    """
    kind = item.get("type", item.get("item_type"))
    call = _call(str(kind), item)
    if not call and kind not in ("agent_message", "reasoning"):
        return
    if not exchanges or exchanges[-1].calls:
        exchanges.append(Exchange())
    last, text = exchanges[-1], as_text(item.get("text"))
    if call:
        last.calls.append(call)
    elif kind == "reasoning":
        last.reasoning = joined(last.reasoning, text)
    else:
        last.message = joined(last.message, text)


def _call(kind: str, item: dict[str, Any]) -> ToolUse | None:
    status = item.get("status")
    ok = None if status in (None, "in_progress") else status == "completed" and not item.get("exit_code")
    if kind == "command_execution":
        command, output = str(item.get("command")), item.get("aggregated_output")
        shell = do.Shell(command, output=output if ok and isinstance(output, str) else None)
        return ToolUse(kind, {"command": command}, ok, as_text(output), [shell], is_pending=ok is None)
    if kind == "file_change":
        changes = as_dicts(item.get("changes"))
        edits = [
            (do.Delete if c.get("kind") == "delete" else do.UnknownChange)(str(c.get("path")))
            for c in changes
        ]
        return ToolUse(kind, {"changes": changes}, ok, actions=[*edits])
    if kind == "mcp_tool_call":
        result = text_of(as_dict(item.get("result")).get("content"))
        return ToolUse.of(str(item.get("tool")), item.get("arguments"), ok=ok, result=result)
    return ToolUse(kind, {"query": item.get("query")}, ok, actions=[]) if kind == "web_search" else None
