"""Gemini CLI's saved sessions, as one object or as JSON Lines, and its `--output-format stream-json`."""

import re
from typing import Any

from pipeline.ingest.accounts.account import Reading
from pipeline.ingest.accounts.values import as_dict, as_dicts, as_int, as_text, as_time
from pipeline.ingest.agents.events import events_of, first_event
from pipeline.ingest.reading.document import Document
from pipeline.ingest.transcripts import actions as do
from pipeline.ingest.transcripts.accounts import reading_of
from pipeline.ingest.transcripts.conversation import Conversation, Exchange, ToolUse, joined, text_of
from pipeline.ingest.transcripts.usage import Usage, total_of, usage_of

AGENT = "gemini-cli"
_EXIT_CODE = re.compile(r"^Exit Code: (\d+)", re.MULTILINE)

Record = dict[str, Any]


def recognises(document: Document) -> bool:
    first = first_event(document)
    is_session = (
        "sessionId" in first
        and "type" not in first
        and not first.keys().isdisjoint(("projectHash", "messages", "startTime"))
    )
    is_chat = any("role" in message for message in as_dicts(first.get("messages"))[:1])
    return (is_session and not is_chat) or (first.get("type") == "init" and "session_id" in first)


def read(document: Document) -> Reading:
    first, conversation = first_event(document), Conversation(agent=AGENT)
    conversation.session_id = as_text(first.get("sessionId", first.get("session_id")))
    if first.get("type") == "init":
        _take_stream(events_of(document), conversation)
    else:
        _take_session(events_of(document), conversation)
    return reading_of(conversation, document)


def _take_session(records: list[Record], conversation: Conversation) -> None:
    messages: dict[str, Record] = {}
    rewound: dict[str, list[Record]] = {}
    for record in records:
        if (target := str(record.get("$rewindTo"))) in messages:
            ids = list(messages)
            dropped = [messages.pop(message_id) for message_id in ids[ids.index(target) :]]
            rewound.setdefault(next(reversed(messages), ""), []).extend(dropped)
        listed = as_dicts(record.get("messages")) + as_dicts(as_dict(record.get("$set")).get("messages"))
        for message in listed or [record] * ("id" in record):
            message_id = str(message.get("id", len(messages)))
            is_update = message.get("type") == "message_update"
            known = messages.get(message_id, {})
            messages[message_id] = known | message | ({"type": known.get("type")} if is_update else {})
    for message_id, message in messages.items():
        _take_message(message, conversation)
        for dropped_message in rewound.get(message_id, ()):
            _take_rewound(dropped_message, conversation)


def _take_message(message: Record, conversation: Conversation) -> None:
    at = conversation.note_time(as_time(message.get("timestamp")))
    if message.get("type") == "user":
        conversation.hear(text_of(message.get("content")))
    elif message.get("type") == "gemini":
        thoughts = (
            joined(as_text(t.get("subject")), as_text(t.get("description")))
            for t in as_dicts(message.get("thoughts"))
        )
        exchange = Exchange(
            text_of(message.get("content")), joined(*thoughts), at=at, model=as_text(message.get("model"))
        )
        exchange.usage, exchange.calls = _usage(message), list(map(_call, as_dicts(message.get("toolCalls"))))
        conversation.exchanges.append(exchange)


def _take_rewound(message: Record, conversation: Conversation) -> None:
    """Takes a turn that was rewound.

    It no longer counts as a turn, but it was paid for, and its edits may have stayed.
    """
    conversation.other_usage += _usage(message)
    paths = (
        as_text(as_dict(call.get("args")).get("file_path"))
        for call in as_dicts(message.get("toolCalls"))
        if call.get("name") != "read_file"
    )
    if last := next(reversed(list(conversation.calls)), None):
        last.then += map(do.UnknownChange, paths)


def _usage(message: Record) -> Usage:
    """A turn's usage. Gemini's input count includes the cached tokens, but its output count leaves out the thoughts."""
    tokens = {key: as_int(value) for key, value in as_dict(message.get("tokens")).items()}
    tokens_in = total_of(tokens.get("input"), tokens.get("tool"))
    tokens_out = total_of(tokens.get("output"), tokens.get("thoughts"))
    total = tokens.get("total") or total_of(tokens_in, tokens_out)
    return Usage(tokens_in, tokens_out, total, tokens.get("cached"), tokens.get("thoughts"))


def _call(stated: Record) -> ToolUse:
    result = stated.get("result")
    responses = [
        as_dict(as_dict(part.get("functionResponse")).get("response"))
        for part in as_dicts(result) or as_dicts([result])
    ]
    call = ToolUse.of(str(stated.get("name")), stated.get("args"))
    text = joined(*(as_text(response.get("output", response.get("error"))) for response in responses))
    _answer(
        call, text, "error" if any("error" in response for response in responses) else stated.get("status")
    )
    return call


def _answer(call: ToolUse, text: str | None, status: object) -> None:
    code = _EXIT_CODE.search(text or "")
    call.answer(text, None if status is None else status == "success" and not (code and int(code[1])))
    call.is_pending = status not in (None, "success", "error", "cancelled")


def _take_stream(events: list[Record], conversation: Conversation) -> None:
    calls: dict[str, ToolUse] = {}
    reply: Exchange | None = None
    for event in events:
        at, kind = conversation.note_time(as_time(event.get("timestamp"))), event.get("type")
        if kind == "tool_use" or (kind == "message" and event.get("role") == "assistant"):
            if reply is None:
                conversation.exchanges.append(reply := Exchange(at=at, model=as_text(events[0].get("model"))))
            if kind == "message":
                reply.message = (reply.message or "") + str(event.get("content") or "")
            else:
                call = ToolUse.of(str(event.get("tool_name")), event.get("parameters"), is_pending=True)
                reply.calls.append(call)
                calls[str(event.get("tool_id"))] = call
            continue
        reply = None if kind in ("message", "tool_result") else reply
        if kind == "message":
            conversation.hear(text_of(event.get("content")))
        elif kind == "tool_result" and (answered := calls.get(str(event.get("tool_id")))):
            text = as_text(event.get("output")) or as_text(as_dict(event.get("error")).get("message"))
            _answer(answered, text, event.get("status"))
        elif kind == "result":
            conversation.stated_usage = usage_of(event.get("stats"))
