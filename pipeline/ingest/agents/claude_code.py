"""Claude Code's saved sessions, with the logs of their subagents, and its `--output-format stream-json`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from pipeline.ingest.accounts.account import Reading, UnreadableError
from pipeline.ingest.accounts.values import as_dict, as_dicts, as_float, as_int, as_keyword, as_text, as_time
from pipeline.ingest.agents.events import events_of
from pipeline.ingest.reading.document import Content, Document
from pipeline.ingest.transcripts import actions as do
from pipeline.ingest.transcripts.accounts import reading_of
from pipeline.ingest.transcripts.conversation import Conversation, Helper, ToolUse
from pipeline.ingest.transcripts.messages import Listener
from pipeline.ingest.transcripts.tools import actions_of
from pipeline.ingest.transcripts.usage import Usage, total_of, usage_of

AGENT = "claude-code"
_DELEGATES = ("Agent", "Task")
_ONLY_READ = ("Explore", "Plan", "claude-code-guide")
_PREVIEW = "<persisted-output>"
_MOST_OUTPUT_CHARS = 29_000  # longer output is cut in the middle
_MOST_LINES_FIRST = 50

Line = dict[str, Any]


def recognises(document: Document) -> bool:
    return any(
        (as_keyword(line.get("type")) in ("user", "assistant") and "role" in as_dict(line.get("message")))
        or (line.get("subtype") == "init" and "session_id" in line)
        or ("sessionId" in line and "type" in line)
        for line in document.json.records[:_MOST_LINES_FIRST]
    )


def read(document: Document) -> Reading:
    return reading_of(conversation_of(events_of(document), document), document)


def conversation_of(lines: list[Line], document: Document | None = None) -> Conversation:
    """The conversation in these events. If a document is given, the files beside it are used too."""
    conversation = Conversation(agent=AGENT)
    listener, seen = Listener(conversation, has_every_result=True), set()
    spoken = [line for line in lines if as_keyword(line.get("type")) in ("user", "assistant")]
    own_agent = as_text(spoken[0].get("agentId")) if spoken and spoken[0].get("isSidechain") else None
    session = next(
        filter(None, (as_text(line.get("sessionId", line.get("session_id"))) for line in lines[::-1])), None
    )
    conversation.session_id = f"{session}/{own_agent}" if session and own_agent else session
    conversation.parent_id = session if own_agent else None
    for line in lines:
        kind, message = as_keyword(line.get("type")), as_dict(line.get("message"))
        listener.folder = as_text(line.get("cwd")) or (
            None if kind in ("user", "assistant") and listener.calls else listener.folder
        )
        if kind == "result":
            conversation.stated_usage = _stated_usage(line)
        is_copy = (
            as_text(line.get("uuid")) in seen
            or line.get("isCompactSummary")
            or message.get("model") == "<synthetic>"
        )
        seen.add(as_text(line.get("uuid")) or "")
        if kind in ("user", "assistant") and not is_copy:
            listener.at = conversation.note_time(as_time(line.get("timestamp")))
            is_inline = line.get("isSidechain") and not spoken[0].get("isSidechain")
            listener.subagent = as_text(line.get("parent_tool_use_id")) or (
                as_text(line.get("agentId")) or "subagent" if is_inline else None
            )
            for call in listener.take(message):
                _complete(call, as_dict(line.get("toolUseResult", line.get("tool_use_result"))), document)
    if document:
        _add_helpers(listener, document, is_subagent=bool(own_agent))
    return conversation


def _complete(call: ToolUse, details: Line, document: Document | None) -> None:
    """Completes a call from what the log keeps beside its result, such as the file's text as the tool saw it."""
    call.ok = call.ok is not False
    path, shown = as_text(as_dict(call.arguments).get("file_path")), as_dict(details.get("file"))
    if document and (call.result or "").startswith(_PREVIEW):
        call.result = _persisted(call.result or "", document) or call.result
    if (
        not call.ok
        and call.tool == "Bash"
        and (call.result or "").startswith(("<tool_use_error>", "The user "))
    ):
        call.actions = [do.Shell("")]  # it was refused
    elif path and isinstance(shown.get("content"), str):
        first, total = as_int(shown.get("startLine")) or 1, as_int(shown.get("totalLines"))
        call.actions = [do.Read(path, shown["content"].split("\n"), first, total)]
    elif path and details.get("userModified"):
        call.actions = [do.UnknownChange(path)]
    elif path and call.tool != "Write" and isinstance(details.get("originalFile"), str):
        lines = details["originalFile"].split("\n")
        call.actions = [do.Read(path, lines, total=len(lines)), *actions_of(call)]
    elif call.tool == "Bash":
        script, output = str(as_dict(call.arguments).get("command")), str(details.get("stdout") or "")
        is_whole = (
            "sed" not in script and len(output) < _MOST_OUTPUT_CHARS and "persistedOutputPath" not in details
        )
        call.ok = None if details.get("backgroundTaskId") else call.ok
        call.actions = [do.Shell(script, keeps_folder=True, output=output if is_whole and output else None)]


def _persisted(preview: str, document: Document) -> str | None:
    name = preview.partition("tool-results/")[2].split(maxsplit=1)[:1]
    if not name or Path(name[0]).name != name[0]:
        return None
    content = document.beside(_session_folder(document.file), "tool-results", name[0])
    return content.text if content else None


def _session_folder(log: Path) -> Path:
    return next((above.parent for above in log.parents[:3] if above.name == "subagents"), log.with_suffix(""))


def _add_helpers(listener: Listener, document: Document, *, is_subagent: bool) -> None:
    """Adds the subagents. One that could edit, and whose turns cannot be found, may have changed any file."""
    conversation, found = listener.conversation, set()
    folder = _session_folder(document.file) / "subagents"
    for log in _logs_under(folder, document, note=not is_subagent):
        meta = log.with_suffix(".meta.json")
        call_id = _root_of(meta).get("toolUseId") if not is_subagent or _delegates(conversation) else None
        helper = Helper(partial(_load, log, document))
        if call := listener.calls.get(str(call_id)):
            call.helpers += [Helper(partial(_load, log, document), is_own=not is_subagent)]
            found.add(id(call))
        elif not is_subagent:
            conversation.helpers.append(helper)
    if not any(exchange.subagent for exchange in conversation.exchanges) and not conversation.helpers:
        for call in _delegates(conversation):
            if id(call) not in found and as_dict(call.arguments).get("subagent_type") not in _ONLY_READ:
                call.helpers.append(Helper(lambda: None))


def _delegates(conversation: Conversation) -> list[ToolUse]:
    return [call for call in conversation.calls if call.tool in _DELEGATES and call.ok is not False]


def _logs_under(folder: Path, document: Document, *, note: bool, depth: int = 0) -> Iterator[Path]:
    for name, entry in (document.listing if note else document.glance)(folder).items():
        if name.startswith("agent-") and name.endswith(".jsonl"):
            yield entry
        elif "." not in name and depth < 2:
            yield from _logs_under(entry, document, note=note, depth=depth + 1)


def _root_of(file: Path) -> Line:
    try:
        return Content(file).root
    except UnreadableError:
        return {}


def _load(log: Path, document: Document) -> Conversation | None:
    content = document.once(log)
    return conversation_of(events_of(content)) if content and not content.json.shortfall else None


def _stated_usage(result: Line) -> Usage:
    """`modelUsage` covers subagents and side requests, which `usage` leaves out."""
    models = as_dicts(list(as_dict(result.get("modelUsage")).values()))
    names = {
        "input_tokens": "inputTokens",
        "output_tokens": "outputTokens",
        "cache_read_input_tokens": "cacheReadInputTokens",
        "cache_creation_input_tokens": "cacheCreationInputTokens",
    }
    sums = {
        ours: total_of(*(as_int(model.get(theirs)) for model in models)) for ours, theirs in names.items()
    }
    return Usage(cost_usd=as_float(result.get("total_cost_usd"))).over(
        usage_of(sums).over(usage_of(result.get("usage")))
    )
