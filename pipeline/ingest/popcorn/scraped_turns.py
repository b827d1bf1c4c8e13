"""The turns of a scrape.

Models quote headers and tool output, so a marker counts only where the run's own sequence expects it.
"""

import json
import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from pipeline.ingest.popcorn.markers import LineMarker
from pipeline.ingest.popcorn.page import TURN_FIGURES, Call, Step, arguments_of, turn_of

# The turn's index is glued to its seconds, and the whole header may be glued to the line before.
HEADER = re.compile(rf"turn (?:(?P<index>\d{{1,6}})\s+(?=\d+\.\ds turn))?{TURN_FIGURES}(?:\n *· *FINAL)?")
_SUMMARY = re.compile(r"turn (\d+) · (?:FINAL · )?(\d+) tool call\(s\) · [^\n]*\(click to expand\)\s*\Z")
_CALL = LineMarker(r"(?:call +→ +(\w+)[ \t]*$(?:\s+call ?\1\b)?|call ?(\w+)(?=\s+\{))\s*")
_RESULT = LineMarker(
    r"(?:result +← +(\w+) +\((ok|fail)\)[ \t]*$(?:\s+\2 ?\1\b)?|(ok|fail)(\w+_\w+)(?=\s+(?:\4|GPU) ))\s*"
)
_REASONING = re.compile(r"\s*reasoning(?:[ \t]*\n|[ \t]*\Z| (?=\(truncated))", re.IGNORECASE)
_OPENING = re.compile(r"\s*(?:reasoning\b|assistant|feedback|call\b|result\b|\Z)", re.IGNORECASE)
_JSON = json.JSONDecoder(strict=False)


class Start(NamedTuple):
    """A line that looks like the header of a turn."""

    number: int
    wall: str
    figures: re.Match[str]
    position: int
    """Where the turn begins, at its summary line if it has one."""
    stated_calls: int | None

    @property
    def expects_calls(self) -> bool:
        return bool(self.stated_calls or float(self.figures["tools"] or 0) > 0.5)


def find_starts(text: str, stated_turns: int | None) -> list[Start]:
    candidates = list(_candidates(text))
    own_line = [
        c for c in candidates if c.number == 0 or text[c.position - 1 : c.position] in ("", "\n", " ")
    ]
    starts = own_line[:1]
    remaining = [c for c in candidates if starts and c.position > starts[0].position]
    while starts and (following := _next_start(text, starts[-1], remaining, stated_turns)):
        starts.append(following)
        remaining = remaining[remaining.index(following) + 1 :]
    return starts


def read_turn(start: Start, body: str) -> tuple[Step, bool]:
    """The turn, and whether all of it is there."""
    calls, prose_end, results_start = _read_calls(body)
    results = _find_results(body, results_start, calls, final="FINAL" in start.figures[0])
    if results and not calls:
        prose_end = results[0].start()
    feedback_from = results[-1].end() if results else results_start if calls else 0
    tag = _last_tag("feedback", body, feedback_from)
    end = tag.start() if tag else len(body)
    for position, marker in enumerate(results):
        if position == len(calls):
            calls.append(Call(marker[1] or marker[4]))
        stop = results[position + 1].start() if position + 1 < len(results) else end
        calls[position].ok = (marker[2] or marker[3]).lower() == "ok"
        calls[position].result = body[marker.end() : stop].strip() or None
    reasoning, message = _split_prose(body[: min(prose_end, end)])
    feedback = body[tag.end() :] if tag else None
    turn = turn_of(
        start.number, start.wall, start.figures, reasoning=reasoning, message=message, feedback=feedback
    )
    return Step(turn, calls), len(results) == len(calls) and (bool(calls) or not start.expects_calls)


def _candidates(text: str) -> Iterator[Start]:
    for match in HEADER.finditer(text):
        index, wall = (int(match["index"]), match["wall"]) if match["index"] else _unglue(match)
        if wall:
            summary = _SUMMARY.search(text, max(0, match.start() - 300), match.start())
            if summary and int(summary[1]) == index:
                yield Start(index, wall, match, summary.start(), int(summary[2]))
            else:
                yield Start(index, wall, match, match.start(), None)


def _unglue(match: re.Match[str]) -> tuple[int, str]:
    """Split `105.9` into turn 10 and 5.9 s, or turn 1 and 05.9 s, by which is nearer to LLM plus tools."""
    glued, parts = match["wall"], float(match["llm"]) + float(match["tools"] or 0)
    splits = [(glued[:cut], glued[cut:]) for cut in range(1, min(len(glued.partition(".")[0]), 7))]
    plain = [(i, w) for i, w in splits if not re.match(r"0\d", i) and not re.match(r"0\d", w)]
    index, wall = min(plain, key=lambda split: abs(float(split[1]) - parts), default=("0", ""))
    return int(index), wall


def _next_start(text: str, current: Start, remaining: list[Start], stated_turns: int | None) -> Start | None:
    @cache
    def answered(candidate: Start) -> bool:
        return _RESULT.search(text, current.figures.end(), candidate.position) is not None

    def plausibility(candidate: Start) -> int:
        own_line = text[candidate.position - 1] == "\n"
        opens = _OPENING.match(text, candidate.figures.end()) is not None
        return 4 * answered(candidate) + 2 * opens + own_line + (candidate.stated_calls is not None)

    beyond = "FINAL" in current.figures[0] or (
        stated_turns is not None and current.number + 1 >= stated_turns
    )
    later = [candidate for candidate in remaining[:64] if candidate.number > current.number]
    if consecutive := [candidate for candidate in later if candidate.number == current.number + 1]:
        best = max(consecutive, key=plausibility)
        # If the turn's calls come only after it, the model was quoting.
        quoted = not answered(best) and (beyond or current.expects_calls) and later[-1].number <= best.number
        return None if quoted else best
    return next((c for c in later if plausibility(c) >= 7 and not beyond), None)  # turns were lost


def _read_calls(body: str) -> tuple[list[Call], int, int]:
    """The last unbroken run of calls, with where it starts and ends. Earlier ones are quotations."""
    runs: list[tuple[list[Call], int, int]] = []
    position = 0
    while marker := _CALL.search(body, position):
        arguments, position = _arguments_at(body, marker.end())
        call = Call(marker[1] or marker[2], arguments)
        if runs and not body[runs[-1][2] : marker.start()].strip():
            runs[-1] = ([*runs[-1][0], call], runs[-1][1], position)
        else:
            runs.append(([call], marker.start(), position))
    for calls, start, end in reversed(runs):
        rest = body[end:].lstrip()
        if not rest or _RESULT.match(rest) or "\n" not in rest.rstrip() or rest.startswith("feedback"):
            return calls, start, end
    return [], len(body), 0


def _arguments_at(body: str, start: int) -> tuple[object, int]:
    if not body.startswith("{", start):
        return None, start
    try:
        end = _JSON.raw_decode(body, start)[1]
    except (ValueError, RecursionError):
        markers = (pattern.search(body, start) for pattern in (_CALL, _RESULT))
        end = min((marker.start() for marker in markers if marker), default=len(body))
    return arguments_of(body[start:end]), end


def _find_results(body: str, start: int, calls: list[Call], *, final: bool) -> list[re.Match[str]]:
    """One result for each call, in order, and perhaps one more for an automatic submission."""
    expected = [call.tool for call in calls]
    if final and "submit_kernel" not in expected:
        expected.append("submit_kernel")
    results: list[re.Match[str]] = []
    for marker in _RESULT.finditer(body, start):
        if len(results) < len(expected):
            first = not results and bool(calls)  # the harness may garble the name, so position decides here
            if first or (marker[1] or marker[4]) == expected[len(results)]:
                results.append(marker)
    return results


def _split_prose(prose: str) -> tuple[str | None, str | None]:
    opening = _REASONING.match(prose)
    start = opening.end() if opening else 0
    tag = _last_tag("assistant", prose, start)
    if not opening and (first := re.match(r"\s*assistant", prose, re.IGNORECASE)):
        tag = first
    return prose[start : tag.start() if tag else None], prose[tag.end() :] if tag else None


def _last_tag(role: str, text: str, start: int) -> re.Match[str] | None:
    """The last role tag.

    A tag is glued to its text, which sets it apart from a sentence that starts with the same word.
    """
    if role not in text and role.upper() not in text:
        return None
    tags = re.compile(rf"^[ \t]*(?:{role}(?![a-z]| [a-z])|{role.upper()})", re.MULTILINE).finditer(
        text, start
    )
    return next(reversed(list(tags)), None)
