"""From a conversation to an account of its run."""

from collections.abc import Sequence
from typing import Any

from pipeline.ingest.accounts.account import Account, Exactness, Reading
from pipeline.ingest.accounts.code import problem_of
from pipeline.ingest.accounts.values import measured, microseconds
from pipeline.ingest.reading.document import Document
from pipeline.ingest.transcripts import harbor
from pipeline.ingest.transcripts.conversation import Conversation, Exchange, ToolUse
from pipeline.ingest.transcripts.fences import is_reference, reference_in
from pipeline.ingest.transcripts.outputs import output_of, stated_speedups
from pipeline.ingest.transcripts.recovery import Effect, Recovery
from pipeline.ingest.transcripts.saved import SavedFiles
from pipeline.ingest.transcripts.solutions import Version
from schemas import CallKind, Claim, Kernel, Problem, Run, ToolCall, Turn
from schemas.ids import content_id

_SHORTEST_UNIQUE_ID = 16
_MOST_PATHS = 50

Place = tuple[int, int]
"""A call's turn, and its position there."""


def reading_of(conversation: Conversation, document: Document) -> Reading:
    """The accounts in a coding agent's log. Most logs in an agent's folder have nothing to do with kernels."""
    if harbor.has_trajectory(document):
        return Reading()
    shortfall = document.json.shortfall
    telling = Telling(conversation, SavedFiles(document))
    if not telling.is_about_kernels:
        return Reading.skipped("an agent's log with no kernel in it")
    return Reading.of([telling.account(partial=bool(shortfall))], shortfall=shortfall)


class Telling:
    """A conversation, replayed."""

    def __init__(self, conversation: Conversation, saved: SavedFiles | None = None) -> None:
        self._conversation, self._saved = conversation, saved
        self.recovery = recovery = Recovery(_task_of(conversation), saved)
        self._effects: dict[Place, tuple[ToolUse, Effect]] = {}
        self._kernels: dict[tuple[object, ...], Kernel] = {}
        answers = []
        for turn_index, exchange in enumerate(conversation.exchanges):
            if fenced := None if exchange.subagent else recovery.said(exchange.message):
                answers.append((turn_index, exchange, fenced))
            for call_index, call in enumerate(exchange.calls):
                effect = recovery.called(call, turn_index=turn_index, call_index=call_index)
                self._effects[turn_index, call_index] = call, effect
        recovery.helped(conversation.helpers)
        self._final = recovery.final(conversation.calls)
        self._problem = self._reference()
        is_chat = not any(effect.version for _, effect in self._effects.values())
        if is_chat and (len(answers) > 1 or any(exchange.feedback for _, exchange, _ in answers)):
            for answer in answers:
                self._add_answer(*answer)

    @property
    def is_about_kernels(self) -> bool:
        return self.recovery.is_about_kernels or self._problem is not None

    def account(self, claims: Sequence[Claim] = (), *, partial: bool, **columns: Any) -> Account:
        """The account of the run.

        `columns` are what the file states of it, and they overrule what the conversation shows.
        """
        conversation = self._conversation
        calls = [self._call(place, *told) for place, told in sorted(self._effects.items())]
        final = self._kernel(self._final) if self._final and not partial else None
        shown = {
            "run_id": _run_id(conversation.agent, conversation.session_id) or "",
            "agent": conversation.agent,
            "model": conversation.model,
            "started_at": min(conversation.times, default=None),
        }
        if not partial:
            shown |= self._totals() | self._last_result(final)
        run = Run(
            **shown | {name: value for name, value in columns.items() if value is not None},
            final_kernel_id=final and final.kernel_id,
            reference_id=self._problem and self._problem.reference_id,
        )
        last_words = next(
            (e.message for e in reversed(conversation.exchanges) if e.message and not e.subagent), ""
        )
        outputs = (effect.output for _, effect in self._effects.values() if effect.output)
        return Account(
            exactness=Exactness.NATIVE,
            run=run,
            parent_run_id=_run_id(conversation.agent, conversation.parent_id),
            prompts=conversation.prompts,
            turns=[_turn(index, exchange) for index, exchange in enumerate(conversation.exchanges)],
            calls=calls,
            claims=[*claims, *(c for output in outputs for c in output.claims), *stated_speedups(last_words)],
            kernels=list({kernel.kernel_id: kernel for kernel in self._kernels.values()}.values()),
            problem=self._problem,
            partial=partial,
            source_ids=self._saved.source_ids if self._saved else [],
        )

    def _add_answer(self, turn_index: int, exchange: Exchange, version: Version) -> None:
        """A kernel in a message is an attempt, and what the user says next is its result."""
        place = turn_index, len(exchange.calls)
        output = output_of(exchange.feedback or "", turn_index=turn_index, call_index=place[1])
        self._effects[place] = (
            ToolUse("answer", result=exchange.feedback),
            Effect(CallKind.ANSWER, version, output),
        )

    def _call(self, place: Place, call: ToolUse, effect: Effect) -> ToolCall:
        output, version = effect.output, effect.version
        outcome = output and output.outcome
        # A pipe hides the status of the command before it, so the output decides.
        ok = outcome == "correct" if outcome else False if output and output.shows_error else call.ok
        return ToolCall(
            turn_index=place[0],
            call_index=place[1],
            tool=call.tool,
            ok=ok,
            kernel_id=self._kernel(version).kernel_id if version and version.entry.text else None,
            arguments=call.arguments_text,
            result=call.result,
            kind=effect.kind,
            claimed_outcome=outcome,
            reads=list(dict.fromkeys(effect.reads))[:_MOST_PATHS] or None,
            writes=list(dict.fromkeys(effect.writes))[:_MOST_PATHS] or None,
        )

    def _kernel(self, version: Version) -> Kernel:
        key = (version.is_sure, *version.texts, *(path for path, _ in version.others))
        if key not in self._kernels:
            self._kernels[key] = version.kernel()
        return self._kernels[key]

    def _totals(self) -> dict[str, Any]:
        conversation = self._conversation
        usage, times = conversation.usage + self.recovery.set_aside, conversation.times
        return {
            "n_turns": len(conversation.exchanges),
            "n_tool_calls": sum(1 for _ in conversation.calls),
            "wall_s": measured((max(times) - min(times)).total_seconds()) if times else None,
            **{
                name: getattr(usage, name)
                for name in ("tokens_total", "tokens_cached", "tokens_reasoning", "cost_usd")
            },
        }

    def _last_result(self, final: Kernel | None) -> dict[str, Any]:
        """What a harness last said of the final kernel.

        A time counts only if it is the only one, and so covers all workloads.
        """
        if not final or not self._final or not self._final.is_sure:
            return {}
        outputs = [
            e.output
            for _, e in self._effects.values()
            if e.output and e.version and e.version.texts == self._final.texts
        ]
        outcome = next((output.outcome for output in reversed(outputs) if output.outcome), None)
        claims = next((output.claims for output in reversed(outputs) if output.claims), []) * (
            outcome == "correct"
        )

        def only(metric: str, unit: str) -> float | None:
            values = [claim.value for claim in claims if (claim.metric, claim.unit) == (metric, unit)]
            return measured(values[0]) if len(values) == 1 else None

        return {
            "claimed_outcome": outcome,
            "claimed_speedup": only("speedup", "x"),
            "claimed_runtime_us": microseconds(only("runtime", "ms")),
            "claimed_ref_runtime_us": microseconds(only("ref_runtime", "ms")),
        }

    def _reference(self) -> Problem | None:
        """Finds the reference in the prompts, or else in a file that the agent read or that lies beside the log."""
        reference = next(filter(None, map(reference_in, self._conversation.context)), None)
        if reference is None and self._final:
            read = {text for text in self.recovery.workspace.bases.values() if is_reference(text)}
            saved = self._saved and not read and self._saved.text_of("reference.py")
            reference = saved if saved and is_reference(saved) else read.pop() if len(read) == 1 else None
        return problem_of(reference) if reference else None


def _task_of(conversation: Conversation) -> str:
    return "\n".join([*conversation.context[:2], *(prompt.content for prompt in conversation.prompts[2:])])


def _turn(index: int, exchange: Exchange) -> Turn:
    return Turn(
        turn_index=index,
        message=exchange.message,
        reasoning=exchange.reasoning,
        feedback=exchange.feedback,
        started_at=exchange.at,
        subagent=exchange.subagent,
        **vars(exchange.usage),
    )


def _run_id(agent: str | None, session_id: str | None) -> str | None:
    """The run's id.

    It comes from the session's, so it stays the same as the log grows, and a subagent can name its parent.
    """
    return content_id(agent, session_id) if session_id and len(session_id) >= _SHORTEST_UNIQUE_ID else None
