"""The messages of the chat APIs: OpenAI's chat and Responses, Anthropic's, Inspect's, and those of training sets."""

from collections import defaultdict, deque
from datetime import datetime
from typing import Any

from pipeline.ingest.accounts.values import as_bool, as_dict, as_dicts, as_keyword, as_text
from pipeline.ingest.transcripts.conversation import Conversation, Exchange, ToolUse, joined, text_of
from pipeline.ingest.transcripts.usage import usage_of

Message = dict[str, Any]

_ROLES = {
    **dict.fromkeys(("assistant", "gpt", "model", "bot"), "assistant"),
    **dict.fromkeys(("tool", "function", "observation", "ipython"), "tool"),
    **dict.fromkeys(("system", "developer"), "system"),
}
_CALL_ITEMS = ("function_call", "custom_tool_call", "local_shell_call", "shell_call", "apply_patch_call")


class Listener:
    """Adds messages to a conversation, joining the parts of one reply and pairing results with their calls."""

    def __init__(self, conversation: Conversation, *, has_every_result: bool = False) -> None:
        self.conversation = conversation
        self.at: datetime | None = None
        self.folder: str | None = None
        self.model: str | None = None
        self.subagent: str | None = None
        self.open: Exchange | None = None
        """The reply that a further item of the Responses API belongs to."""
        self.calls: dict[str, ToolUse] = {}
        """By id. Of calls that share one, the last."""
        self._has_every_result = has_every_result
        self._replies: dict[str, Exchange] = {}
        self._unanswered: defaultdict[str, deque[ToolUse]] = defaultdict(deque)

    def take(self, message: Message) -> list[ToolUse]:
        """Returns the calls that it answers."""
        kind = as_keyword(message.get("type"))
        role = as_keyword(message.get("role", message.get("from")))
        role, content = _ROLES.get(role, role), message.get("content", message.get("value"))
        if kind.removesuffix("_output") in _CALL_ITEMS and kind.endswith("_output"):
            return self._answer(message.get("call_id"), message.get("output"), _ok_of(message))
        if kind in _CALL_ITEMS:
            self._call(self.reply(), message.get("call_id"), _item_as_function(kind, message))
        elif kind == "reasoning" and not role:
            reply = self.reply()
            reply.reasoning = joined(reply.reasoning, text_of(message.get("summary")), text_of(content))
        elif role == "function_call":  # ShareGPT
            self._call(self.reply(), None, as_dict(ToolUse.of("", content).arguments))
        elif role == "assistant":
            self._said(message, content)
        elif role == "tool":
            return self._answer(message.get("tool_call_id"), content, _ok_of(message))
        elif role or content:
            return self._heard(content, "system" if role == "system" else "user")
        return []

    def reply(self) -> Exchange:
        if self.open is None:
            self.open = Exchange(at=self.at, model=self.model, subagent=self.subagent)
            self.conversation.exchanges.append(self.open)
        return self.open

    def _said(self, message: Message, content: object) -> None:
        """Takes a message from the model.

        Anthropic's reply can be a message for each block, and the last has the true usage.
        """
        is_item = any(part.get("type") == "output_text" for part in as_dicts(content))
        if not is_item:
            self.open = self._replies.get(as_text(message.get("id")) or "")
        reply = self.reply()
        if reply_id := as_text(message.get("id")):
            self._replies[reply_id] = reply
        thoughts = [
            part.get("thinking") or part.get("reasoning")
            for part in as_dicts(content)
            if not part.get("redacted")
        ]
        thoughts += [message.get(key) for key in ("reasoning_content", "reasoning", "thinking")]
        reply.message = joined(reply.message, text_of(content))
        reply.reasoning = joined(reply.reasoning, *map(as_text, thoughts))
        reply.model = as_text(message.get("model")) or reply.model
        reply.usage = usage_of(message.get("usage")).over(reply.usage)
        uses = [part for part in as_dicts(content) if as_keyword(part.get("type")) == "tool_use"]
        for entry in (*as_dicts(message.get("tool_calls")), *as_dicts([message.get("function_call")]), *uses):
            function = as_dict(entry.get("function")) or as_dict(entry.get("custom")) or entry
            self._call(reply, entry.get("id"), {"name": entry.get("function"), **function})

    def _heard(self, content: object, role: str) -> list[ToolUse]:
        self.open = None
        results = [part for part in as_dicts(content) if as_keyword(part.get("type")) == "tool_result"]
        answered = [
            call
            for part in results
            for call in self._answer(part.get("tool_use_id"), part.get("content"), _ok_of(part))
        ]
        self.conversation.hear(text_of(content), role, self.subagent)
        return answered

    def _call(self, reply: Exchange, call_id: object, function: Message) -> None:
        if name := as_text(function.get("name")):
            arguments = function.get("arguments", function.get("input"))
            call = ToolUse.of(
                name, arguments, at=self.at, folder=self.folder, is_pending=self._has_every_result
            )
            reply.calls.append(call)
            self.calls[str(call_id)] = call
            self._unanswered[str(call_id)].append(call)

    def _answer(self, call_id: object, content: object, ok: bool | None) -> list[ToolUse]:
        """Calls that share an id, or have none, are answered in order."""
        self.open = None
        waiting = self._unanswered[str(call_id)]
        last = self.conversation.exchanges[-1].calls if self.conversation.exchanges else []
        unanswered = (call for call in last if call.result is None and not self._has_every_result)
        call = waiting.popleft() if waiting and call_id is not None else next(unanswered, None)
        if call is None:
            return []
        call.answer(text_of(content), ok)
        call.at = self.at or call.at
        return [call]


def _ok_of(result: Message) -> bool | None:
    if result.get("error") or result.get("status") == "failed":
        return False
    return None if (failed := as_bool(result.get("is_error"))) is None else not failed


def _item_as_function(kind: str, item: Message) -> Message:
    """The built-in tools have an action or an operation in place of a name and arguments."""
    return {"name": kind.removesuffix("_call"), "arguments": item.get("action", item.get("operation"))} | (
        {"name": item["name"], "arguments": item.get("arguments", item.get("input"))}
        if "name" in item
        else {}
    )
