"""What happened in one session, in the form that every reader gives."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from pipeline.ingest.accounts.values import as_dicts, as_text
from pipeline.ingest.popcorn.page import Call, arguments_of
from pipeline.ingest.transcripts.actions import Action
from pipeline.ingest.transcripts.usage import Usage
from schemas import Prompt

_VERDICT = re.compile(r"(?:\(cached\) )?\w+ (PASSED|FAILED)\b")
_REFUSAL = re.compile(
    r"<tool_use_error>|Error\b|No replacement was performed|apply_patch verification failed"
)


@dataclass
class Helper:
    """A subagent whose log is a file of its own. It is read only when its turn comes, to keep memory flat."""

    load: Callable[[], "Conversation | None"]
    """Gives None if the log is missing or cut off."""
    is_own: bool = True
    """Whether its tokens count for this run if it makes no run of its own. A nested one's count for the session."""


@dataclass
class ToolUse(Call):
    actions: list[Action] | None = None
    """What it does, if its reader knows better than its arguments tell."""
    then: list[Action] = field(default_factory=list)
    """What happened to the files after it, by no call that the log keeps."""
    at: datetime | None = None
    folder: str | None = None
    """The working folder, if the log states it."""
    is_pending: bool = False
    """Whether its result is still to come, in a log that has every result."""
    helpers: list[Helper] = field(default_factory=list)

    @classmethod
    def of(cls, tool: str, arguments: object, **known: Any) -> "ToolUse":
        return cls(tool, arguments_of(arguments) if isinstance(arguments, str) else arguments, **known)

    def answer(self, result: str | None, ok: bool | None = None) -> None:
        verdict = _VERDICT.match(result or "")
        self.result, self.is_pending = result, False
        self.ok = verdict[1] == "PASSED" if verdict else ok

    @property
    def failed(self) -> bool:
        return self.ok is False or (self.ok is None and _REFUSAL.match(self.result or "") is not None)


@dataclass
class Exchange:
    """One request to the model, and what came of it."""

    message: str | None = None
    reasoning: str | None = None
    feedback: str | None = None
    calls: list[ToolUse] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    at: datetime | None = None
    model: str | None = None
    subagent: str | None = None


@dataclass
class Conversation:
    agent: str | None = None
    session_id: str | None = None
    parent_id: str | None = None
    """For a subagent, the session that it belongs to."""
    prompts: list[Prompt] = field(default_factory=list)
    context: list[str] = field(default_factory=list)
    """All that the model was told, copied history included. The task and its reference are sought in it."""
    exchanges: list[Exchange] = field(default_factory=list)
    helpers: list[Helper] = field(default_factory=list)
    """Those that cannot be placed at the call that started them."""
    other_usage: Usage = field(default_factory=Usage)
    """Of requests that are no turns, such as summaries."""
    stated_usage: Usage = field(default_factory=Usage)
    """The log's own totals, which overrule the sum over the turns."""
    times: list[datetime] = field(default_factory=list)

    @property
    def usage(self) -> Usage:
        return self.stated_usage.over(sum((exchange.usage for exchange in self.exchanges), self.other_usage))

    @property
    def model(self) -> str | None:
        """The one that took most of the main agent's turns."""
        counts = Counter(e.model for e in self.exchanges if e.model and not e.subagent)
        return counts.most_common(1)[0][0] if counts else None

    @property
    def calls(self) -> Iterator[ToolUse]:
        return (call for exchange in self.exchanges for call in exchange.calls)

    def hear(self, text: str | None, role: str = "user", subagent: str | None = None) -> None:
        """Something that the user, the system or the environment said."""
        if not text:
            return
        self.context.append(text)
        last = next((e for e in reversed(self.exchanges) if e.subagent == subagent), None)
        if last:
            last.feedback = joined(last.feedback, text)
        elif not subagent:
            self.prompts.append(Prompt(prompt_index=len(self.prompts), role=role, content=text))

    def note_time(self, moment: datetime | None) -> datetime | None:
        self.times += filter(None, [moment])
        return moment


def joined(*texts: str | None) -> str | None:
    return "\n\n".join(filter(None, texts)) or None


def text_of(content: object) -> str | None:
    """Content is a string, or a list of parts."""
    if isinstance(content, list):
        return joined(*map(as_text, content), *(as_text(part.get("text")) for part in as_dicts(content)))
    return as_text(content)
