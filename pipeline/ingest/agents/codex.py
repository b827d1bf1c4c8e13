"""The rollouts that Codex CLI saves."""

import re
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any

from pipeline.ingest.accounts.account import Reading
from pipeline.ingest.accounts.values import as_dict, as_dicts, as_int, as_text, as_time
from pipeline.ingest.agents.codex_scripts import actions_in
from pipeline.ingest.agents.events import events_of, first_event
from pipeline.ingest.reading.document import Document
from pipeline.ingest.transcripts import actions as do
from pipeline.ingest.transcripts.accounts import reading_of
from pipeline.ingest.transcripts.conversation import Conversation, Helper, ToolUse, text_of
from pipeline.ingest.transcripts.messages import Listener
from pipeline.ingest.transcripts.patches import hunks_in
from pipeline.ingest.transcripts.tools import actions_of
from pipeline.ingest.transcripts.usage import Usage, usage_of

AGENT = "codex"
_COPYING_TAKES = timedelta(seconds=1)
_STATUS = re.compile(r'^(?:Exit code:|Process exited with code) (\d+)|"exit_code": ?(\d+)', re.MULTILINE)
_OUTPUT_BEGINS = "\nOutput:\n"

Line = dict[str, Any]


def recognises(document: Document) -> bool:
    return first_event(document).get("type") in (
        "session_meta",
        "response_item",
    ) and "payload" in first_event(document)


def read(document: Document) -> Reading:
    return reading_of(conversation_of(events_of(document), document), document)


def conversation_of(lines: list[Line], document: Document | None = None) -> Conversation:
    """The conversation in these events. If a document is given, its subagents' rollouts are looked for beside it."""
    meta = as_dict(lines[0].get("payload")) if lines and lines[0].get("type") == "session_meta" else {}
    own, root = as_text(meta.get("id")), as_text(meta.get("session_id"))
    parent = (root if root != own else None) or as_text(meta.get("parent_thread_id"))
    rollout = _Rollout(Conversation(agent=AGENT, session_id=own, parent_id=parent), document)
    rollout.listener.folder = as_text(meta.get("cwd"))
    instructions = meta.get("base_instructions", meta.get("instructions"))
    rollout.conversation.hear(as_text(as_dict(instructions).get("text", instructions)), "system")
    copied = _copied_lines(lines, meta)
    for line in lines[:copied]:
        rollout.inherit(line)
    for line in lines[copied:]:
        rollout.take(line)
    rollout.finish()
    return rollout.conversation


class _Rollout:
    def __init__(self, conversation: Conversation, document: Document | None) -> None:
        self.conversation = conversation
        self.listener = Listener(conversation, has_every_result=True)
        self._document = document
        self._total: Line | None = None
        self._billed = 0
        """How many of the turns have their usage."""
        self._last_call: ToolUse | None = None
        self._patches: dict[int, list[do.Edit]] = {}
        """By the identity of the call, what Codex reports that its patches did."""
        self._outputs: dict[int, str] = {}

    def inherit(self, line: Line) -> None:
        """Takes in the history that a fork copied from its parent.

        It counts for none of the fork's own turns or tokens.
        """
        payload = as_dict(line.get("payload"))
        if line.get("type") == "turn_context":
            self._set_context(payload)
        elif payload.get("type") == "token_count":
            self._total = as_dict(as_dict(payload.get("info")).get("total_token_usage")) or self._total
        elif payload.get("role") == "user":
            self.conversation.context += filter(None, [text_of(payload.get("content"))])

    def take(self, line: Line) -> None:
        listener, payload = self.listener, as_dict(line.get("payload"))
        listener.at = self.conversation.note_time(as_time(line.get("timestamp")))
        match line.get("type"), payload.get("type"):
            case "turn_context", _:
                self._set_context(payload)
            case "response_item", _:
                for answered in listener.take(payload):
                    self._complete(answered, payload.get("output"))
                self._last_call = (
                    listener.open.calls[-1] if listener.open and listener.open.calls else self._last_call
                )
            case "event_msg", "token_count":
                self._bill(as_dict(payload.get("info")))
            case "event_msg", "patch_apply_end" if call := listener.calls.get(
                str(payload.get("call_id")), self._last_call
            ):
                self._patches.setdefault(id(call), []).extend(_edits_of(payload))
            case "event_msg", "sub_agent_activity" if payload.get("kind") == "started" and self._last_call:
                self._last_call.helpers.append(
                    Helper(partial(self._load, str(payload.get("agent_thread_id"))))
                )

    def finish(self) -> None:
        for call in self.conversation.calls:
            output, reported = self._outputs.get(id(call)), self._patches.get(id(call))
            is_script = call.tool == "exec" and isinstance(call.arguments, str)
            actions = actions_in(call.arguments, output) if is_script else actions_of(call)
            if not is_script and output:
                actions = [replace(a, output=output) if isinstance(a, do.Shell) else a for a in actions]
            if reported is not None:
                others = [
                    a
                    for a in actions
                    if not isinstance(a, do.Edit) and "apply_patch" not in getattr(a, "script", "")
                ]
                actions, call.is_pending = [*reported, *others], False
                call.ok = True if reported and call.ok is False and not others else call.ok
            call.actions = actions

    def _set_context(self, payload: Line) -> None:
        self.listener.model = as_text(payload.get("model")) or self.listener.model
        self.listener.folder = as_text(payload.get("cwd")) or self.listener.folder

    def _complete(self, call: ToolUse, output: object) -> None:
        text = "".join(str(part.get("text", "")) for part in as_dicts(output)) or str(output)
        head, begins, printed = text.partition(_OUTPUT_BEGINS)
        if status := _STATUS.search(head[-500:]):
            call.ok = int(status[1] or status[2]) == 0
        elif head.startswith("Script failed"):
            call.ok = False
        has_ended = begins and (call.ok or head.startswith("Script completed"))
        if has_ended and "truncated" not in printed:
            self._outputs[id(call)] = printed

    def _bill(self, info: Line) -> None:
        """Assigns tokens to the turns. The log's totals are cumulative, and some events only repeat them."""
        total, before = as_dict(info.get("total_token_usage")), self._total or {}
        if not total or total == before:
            return
        more = {key: (as_int(value) or 0) - (as_int(before.get(key)) or 0) for key, value in total.items()}
        is_first_own = not self._billed and "last_token_usage" in info
        usage = usage_of(info.get("last_token_usage") if is_first_own or min(more.values()) < 0 else more)
        self._total, self.listener.open, exchanges = total, None, self.conversation.exchanges
        if len(exchanges) > self._billed:
            exchanges[-1].usage, self._billed = usage, len(exchanges)
        else:
            self.conversation.other_usage += usage if usage.tokens_in or usage.tokens_out else Usage()

    def _load(self, thread_id: str) -> Conversation | None:
        document = self._document
        files = document.glance(document.file.parent) if document else {}
        file = next((file for name, file in files.items() if name.endswith(f"{thread_id}.jsonl")), None)
        content = document and file and document.once(file)
        return conversation_of(events_of(content)) if content and not content.json.shortfall else None


def _copied_lines(lines: list[Line], meta: Line) -> int:
    """How many lines a fork copied from its parent. They all carry the time at which the fork began."""
    if (ordinal := as_int(meta.get("subagent_history_start_ordinal"))) is not None:
        return sum((as_int(line.get("ordinal")) or 0) < ordinal for line in lines)
    began = as_time(meta.get("timestamp"))
    if not began or not meta.get("forked_from_id"):
        return 0
    for number, line in enumerate(lines):
        payload = as_dict(line.get("payload"))
        is_own_task = (as_int(payload.get("started_at")) or 0) >= int(began.timestamp())
        if (payload.get("type") == "task_started" and is_own_task) or (
            as_time(line.get("timestamp")) or began
        ) > began + _COPYING_TAKES:
            return number
    return len(lines)


def _edits_of(event: Line) -> list[do.Edit]:
    """The edits of a patch. One that failed may still have been applied to its first files."""
    changes = as_dict(event.get("changes"))
    if not event.get("success"):
        return list(map(do.UnknownChange, changes)) if len(changes) > 1 else []
    edits: list[do.Edit] = []
    for path, change in changes.items():
        match change:
            case {"type": "add", "content": str() as content} | {"add": {"content": str() as content}}:
                edits.append(do.Write(path, content))
            case {"type": "delete"} | {"delete": _}:
                edits.append(do.Delete(path))
            case {"unified_diff": str() as diff} | {"update": {"unified_diff": str() as diff}}:
                moved_to = as_text(as_dict(change.get("update", change)).get("move_path"))
                edits.append(do.Patch(path, hunks_in(diff), moved_to))
            case _:
                edits.append(do.UnknownChange(path))
    return edits
