"""The Agent Trajectory Interchange Format. One Harbor trial is one run, however many files it has."""

import re
from collections import defaultdict, deque
from pathlib import Path
from typing import Any

from pipeline.ingest.accounts.account import Exactness, Reading, UnreadableError
from pipeline.ingest.accounts.values import as_dict, as_dicts, as_keyword, as_text, as_time
from pipeline.ingest.benchmarks.evaluation import claim_of
from pipeline.ingest.reading.document import Content, Document
from pipeline.ingest.transcripts import harbor
from pipeline.ingest.transcripts.accounts import Telling
from pipeline.ingest.transcripts.conversation import Conversation, Exchange, Helper, ToolUse, text_of
from pipeline.ingest.transcripts.saved import SavedFiles
from pipeline.ingest.transcripts.usage import Usage, usage_of

PUBLISHED_ID = "kernel_trace_pipeline_run_id"
"""The key of `extra` by which a trajectory that `publish` wrote names its run."""

_PART = re.compile(r"(.+?)\.(?:cont-\d+|summarization-\d+-\w+)\.json", re.IGNORECASE)
_MOST_FILES = 1000

Record = dict[str, Any]


def recognises(document: Content) -> bool:
    return str(document.root.get("schema_version")).upper().startswith("ATIF")


def read(document: Document) -> Reading:
    if _belongs_to_another(document):
        return Reading()
    trial, root = _Trial(document), document.root
    trial.take(document)
    published_id = as_text(as_dict(root.get("extra")).get(PUBLISHED_ID))
    columns, claims, cited = harbor.results_of(document)
    claims = [claim for key, value in trial.totals.items() for claim in claim_of(key, value)] + claims
    account = Telling(trial.conversation, SavedFiles(document)).account(
        claims,
        partial=bool(trial.shortfall),
        model=as_text(as_dict(root.get("agent")).get("model_name")),
        agent=as_text(as_dict(root.get("agent")).get("name")),
        run_id=published_id,
        **columns,
    )
    changes = {
        "source_ids": [*cited, *trial.cited, *account.source_ids],
        "exactness": Exactness.EXPORT if published_id else account.exactness,
    }
    return Reading.of([account.model_copy(update=changes)], shortfall=trial.shortfall)


def _belongs_to_another(document: Document) -> bool:
    """Whether the file is a continuation, a summary or a subagent's.

    Those are read with the trajectory that they belong to.
    """
    part = _PART.fullmatch(document.file.name)
    name = f"{part[1]}.json" if part else "trajectory.json"
    main = None if name == document.file.name.lower() else document.beside(document.file.parent, name)
    return bool(main and recognises(main) and (part or f'{document.file.name}"' in main.text))


class _Trial:
    def __init__(self, document: Document) -> None:
        self.conversation = Conversation()
        self.cited: list[str] = []
        self.shortfall: str | None = None
        self.totals: Record = {}
        self._document = document
        self._seen = {document.file.name.lower()}

    def take(self, content: Content | None) -> None:
        """A trajectory, and those that continue it."""
        while content:
            self.shortfall = self.shortfall or content.json.shortfall
            self._take_steps(content.root, None, is_cut=bool(content.json.shortfall))
            self.totals = as_dict(content.root.get("final_metrics"))
            name = as_text(content.root.get("continued_trajectory_ref"))
            content = self._beside(name) if name else None
            if name and not content:
                self.shortfall = f"it continues in {name[:100]!r}, which is not beside it"
        for name in self._document.listing(self._document.file.parent):
            if name.startswith(f"{self._document.file.stem.lower()}.summarization-") and (
                summary := self._beside(name)
            ):
                self.conversation.other_usage += _spent_in(summary.root)
        stated = usage_of({key.removeprefix("total_"): value for key, value in self.totals.items()})
        if (stated.tokens_total or 0) >= (self.conversation.usage.tokens_total or 0) or not self.cited:
            self.conversation.stated_usage = stated  # a continuation's totals may be of its own steps only

    def _take_steps(self, trajectory: Record, subagent: str | None, *, is_cut: bool = False) -> None:
        steps, conversation = as_dicts(trajectory.get("steps")), self.conversation
        embedded = {
            _id_of(sub, n): sub for n, sub in enumerate(as_dicts(trajectory.get("subagent_trajectories")))
        }
        for number, step in enumerate(steps, 1):
            source, message = as_keyword(step.get("source")), text_of(step.get("message"))
            if source not in ("agent", "system", "user") and not (is_cut and number == len(steps)):
                raise UnreadableError(
                    f"step {number} has the source {source[:40]!r}, not system, user or agent"
                )
            if step.get("is_copied_context"):
                conversation.context += [message] if message and source != "agent" else []
                continue
            conversation.note_time(as_time(step.get("timestamp")))
            if source == "agent":
                self._take_reply(step, subagent)
            else:
                conversation.hear(message, "system" if source == "system" else "user", subagent)
            for result in as_dicts(as_dict(step.get("observation")).get("results")):
                for reference in as_dicts(result.get("subagent_trajectory_ref")):
                    self._take_subagent(reference, embedded, is_summary=source != "agent")
        for name, unplaced in embedded.items():
            self._take_steps(unplaced, name)

    def _take_subagent(self, reference: Record, embedded: dict[str, Record], *, is_summary: bool) -> None:
        name, path = _id_of(reference, 0), as_text(reference.get("trajectory_path")) or ""
        if ".summarization-" in path or Path(path).name.lower() in self._seen:
            return
        content = None if name in embedded else self._beside(path)
        trajectory = embedded.pop(name, None) or (content.root if content else None)
        if trajectory and is_summary:
            self.conversation.other_usage += _spent_in(trajectory)
        elif trajectory:
            self._take_steps(trajectory, name)
        elif not is_summary and (last := next(reversed(list(self.conversation.calls)), None)):
            last.helpers.append(Helper(lambda: None))

    def _take_reply(self, step: Record, subagent: str | None) -> None:
        made = [call for call in as_dicts(step.get("tool_calls")) if as_text(call.get("function_name"))]
        calls = [ToolUse.of(call["function_name"], call.get("arguments")) for call in made]
        self.conversation.exchanges.append(
            Exchange(
                message=text_of(step.get("message")),
                reasoning=as_text(step.get("reasoning_content")),
                calls=calls,
                usage=usage_of(step.get("metrics")),
                at=as_time(step.get("timestamp")),
                model=as_text(step.get("model_name")),
                subagent=subagent,
            )
        )
        waiting: defaultdict[str, deque[ToolUse]] = defaultdict(deque)
        for stated, call in zip(made, calls, strict=True):
            waiting[str(stated.get("tool_call_id"))].append(call)
        for result in as_dicts(as_dict(step.get("observation")).get("results")):
            # A terminal answers a whole batch of keystrokes at once, which then counts as the last one's result.
            same_id, text = (
                waiting[str(result.get("source_call_id"))] or deque(calls[-1:]),
                text_of(result.get("content")),
            )
            if not same_id:
                self.conversation.hear(text, subagent=subagent)
                continue
            call, extra = same_id.popleft() if len(same_id) > 1 else same_id[0], as_dict(result.get("extra"))
            failed = extra.get("is_error", extra.get("tool_result_is_error"))
            call.answer(
                "\n".join(filter(None, [call.result, text])) or None, None if failed is None else not failed
            )

    def _beside(self, path: str) -> Content | None:
        name = Path(path).name
        if not name or name.lower() in self._seen or len(self._seen) > _MOST_FILES:
            return None
        self._seen.add(name.lower())
        content = self._document.beside(self._document.file.parent, name)
        self.cited += [self._document.cite(content)] if content and content.root else []
        return content if content and content.root else None


def _id_of(trajectory: Record, position: int) -> str:
    return str(trajectory.get("trajectory_id") or trajectory.get("session_id") or position)


def _spent_in(trajectory: Record) -> Usage:
    steps = as_dicts(trajectory.get("steps"))
    return sum(
        (usage_of(step.get("metrics")) for step in steps if not step.get("is_copied_context")), Usage()
    )
