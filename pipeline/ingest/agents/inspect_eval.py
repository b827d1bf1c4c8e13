"""Inspect's `.eval` logs: a ZIP with a header, and a JSON file for each sample and epoch."""

import re
import sys
from collections.abc import Iterator
from typing import Any

from pipeline.ingest.accounts.account import Account, Reading, UnreadableError
from pipeline.ingest.accounts.values import (
    as_bool,
    as_dict,
    as_dicts,
    as_float,
    as_int,
    as_text,
    as_time,
    measured,
)
from pipeline.ingest.benchmarks.evaluation import claim_of
from pipeline.ingest.reading.archives import Allowance
from pipeline.ingest.reading.document import MOST_FILE_BYTES, Document
from pipeline.ingest.reading.json_content import parse_json
from pipeline.ingest.transcripts.accounts import Telling
from pipeline.ingest.transcripts.conversation import Conversation, text_of
from pipeline.ingest.transcripts.messages import Listener
from pipeline.ingest.transcripts.usage import Usage, usage_of

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

_HEADERS = ("header.json", "_journal/start.json")
_ATTACHMENT = "attachment://"
_GRADES = {"C": 1.0, "I": 0.0, "N": 0.0, "P": 0.5}

Record = dict[str, Any]


def recognises(document: Document) -> bool:
    if not document.head.startswith(b"PK\x03\x04"):
        return False
    try:
        with zipfile.ZipFile(document.file) as log:
            names = set(log.namelist())
    except zipfile.BadZipFile:
        return False
    return _HEADERS[1] in names or (
        _HEADERS[0] in names and any(name.startswith("samples/") for name in names)
    )


def read(document: Document) -> Reading:
    allowance = Allowance(document.file)
    with zipfile.ZipFile(document.file) as log:

        def member(name: str) -> Record:
            if (size := log.getinfo(name).file_size) > MOST_FILE_BYTES:
                raise UnreadableError(f"its {name} is larger than the limit of {MOST_FILE_BYTES >> 20} MiB")
            allowance.spend(size, 1)
            return as_dict(parse_json(log.read(name).decode(errors="replace")))

        names = dict.fromkeys(log.namelist())
        task = as_dict(member(next(name for name in _HEADERS if name in names)).get("eval"))
        accounts = [_account(member(name), task) for name in names if re.fullmatch(r"samples/.+\.json", name)]
    is_finished = _HEADERS[0] in names
    return Reading.of(accounts, shortfall=None if is_finished else "the evaluation has not finished")


def _account(sample: Record, task: Record) -> Account:
    conversation = Conversation(agent="inspect", session_id=as_text(sample.get("uuid")))
    listener, attachments = Listener(conversation), as_dict(sample.get("attachments"))
    requests = {
        str(as_dict(choice.get("message")).get("id")): (event, as_dict(choice.get("message")))
        for event in as_dicts(sample.get("events"))
        if event.get("event") == "model"
        for choice in as_dicts(as_dict(event.get("output")).get("choices"))[:1]
    }
    for message in _history(sample, requests):
        event, _ = requests.get(str(message.get("id")), ({}, {}))
        listener.at = conversation.note_time(as_time(event.get("timestamp")))
        error = as_text(as_dict(message.get("error")).get("message"))
        whole = message | {
            "usage": as_dict(event.get("output")).get("usage"),
            "content": message.get("content") or error,
        }
        listener.take(_resolved(whole, attachments))
    conversation.stated_usage = sum(map(usage_of, as_dict(sample.get("model_usage")).values()), Usage())
    scores = {name: as_dict(score).get("value") for name, score in as_dict(sample.get("scores")).items()}
    metadata, epoch = as_dict(sample.get("metadata")), as_int(sample.get("epoch"))
    name = as_text(metadata.get("problem_name")) or f"{task.get('task')}/{sample.get('id')}".replace("/", " ")
    return Telling(conversation).account(
        [claim for key, value in _figures(scores) for claim in claim_of(key, value)],
        partial=False,
        model=as_text(task.get("model")),
        sweep=as_text(task.get("task")),
        problem_name=name,
        level=as_int(metadata.get("level")),
        problem_id=as_int(metadata.get("problem_id")),
        sample_id=epoch and epoch - 1,
        wall_s=measured(as_float(sample.get("total_time"))),
        claimed_error=as_text(as_dict(sample.get("error")).get("message")),
        **_outcome(next(iter(scores.values()), None), failed=bool(sample.get("error"))),
    )


def _history(sample: Record, requests: dict[str, tuple[Record, Record]]) -> Iterator[Record]:
    """All of a sample's messages.

    After a compaction, `messages` lacks the earlier turns, so they come from the events.
    """
    messages, events = as_dicts(sample.get("messages")), as_dicts(sample.get("events"))
    if not any(event.get("event") == "compaction" for event in events):
        yield from messages
        return
    first = next(
        (n for n, message in enumerate(messages) if message.get("role") == "assistant"), len(messages)
    )
    yield from (
        message for message in messages[:first] if not as_dict(message.get("metadata")).get("summary")
    )
    kept = {str(message.get("id")) for message in messages}
    results = {str(event.get("id")): event for event in events if event.get("event") == "tool"}
    for message_id, (_, reply) in requests.items():
        calls = as_dicts(reply.get("tool_calls"))
        if calls or message_id in kept:
            yield reply
        for call in calls:
            result = results.get(str(call.get("id")), {})
            content = text_of(result.get("result"))
            yield {
                "role": "tool",
                "tool_call_id": call.get("id"),
                "content": content,
                "error": result.get("error"),
            }


def _resolved(value: Any, attachments: Record) -> Any:
    if isinstance(value, dict):
        return {key: _resolved(item, attachments) for key, item in value.items()}
    if isinstance(value, list):
        return [_resolved(item, attachments) for item in value]
    is_link = isinstance(value, str) and value.startswith(_ATTACHMENT)
    return attachments.get(value.removeprefix(_ATTACHMENT), value) if is_link else value


def _figures(scores: Record) -> Iterator[tuple[str, object]]:
    for name, value in scores.items():
        yield from value.items() if isinstance(value, dict) else [(name, value)]


def _outcome(score: object, *, failed: bool) -> Record:
    """The outcome that a score stands for. A score can be a grade, a number, a boolean, or a record of several."""
    parts = as_dict(score)
    main = parts.get("correct", parts.get("correctness")) if parts else score
    reward = _GRADES.get(str(main), float(main) if isinstance(main, bool) else as_float(main))
    correct = as_bool(main) if reward is None else main != "P" and reward > 0
    outcome = ("error" if failed else None) if correct is None else "correct" if correct else "incorrect"
    return {
        "reward": reward,
        "claimed_outcome": outcome,
        "claimed_speedup": measured(as_float(parts.get("speedup"))),
    }
