"""JSON as tools and people save it: on lines or concatenated, behind a banner, or cut off."""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic_core import from_json

from pipeline.ingest.accounts.account import UnreadableError
from pipeline.ingest.accounts.values import as_dicts
from pipeline.ingest.reading.decoding import storable

MOST_JSON_DEPTH = 200

_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_LONE_ESCAPE = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)
_NEXT_OBJECT = re.compile(r"[\s,]*(?=\{)")
# Gemini CLI and Codex print a few lines for people before their first event.
_BANNER = re.compile(r'(?:[^{\n][^\n]{0,300}\n|\n){1,10}(?=\{"type": ?"(?:init|thread\.started)")')
_COMMENT_LINES = re.compile(r"(?:[ \t]*+(?://|#)[^\n]*+\n\s*+)++(?=\{\s*+\"|\[\s*+\{)")


def parse_json(text: str) -> Any:
    """JSON as Python writes it, NaN included. Lone surrogates, which Parquet cannot hold, become U+FFFD.

    Raises ValueError if it is not JSON.
    """
    try:
        value = json.loads(text, strict=False)
        if text.count("[") + text.count("{") > MOST_JSON_DEPTH and _too_deep(value):
            raise RecursionError
    except RecursionError:
        raise UnreadableError(f"JSON nested more than {MOST_JSON_DEPTH} levels deep") from None
    return _without_surrogates(value) if _ESCAPED_SURROGATE.search(text) else value


class JsonContent(NamedTuple):
    values: list[Any]
    """One for a JSON file, one a line for JSON Lines, and none for anything else."""
    shortfall: str | None = None
    last_is_cut: bool = False
    """Whether the last value is only the part of it that came before the end of the file."""

    @property
    def records(self) -> list[dict[str, Any]]:
        """The objects on the lines, or in the one array."""
        only = self.values[0] if len(self.values) == 1 else None
        return as_dicts(only if isinstance(only, list) else self.values)

    @property
    def whole_records(self) -> list[dict[str, Any]]:
        return self.records[:-1] if self.last_is_cut else self.records


def read_json(text: str) -> JsonContent:
    """Reads as much of the JSON as can be read."""
    text = text.strip()
    if text.startswith("```") and text.endswith("\n```"):  # copied from a chat or a README
        text = text.partition("\n")[2].removesuffix("```").strip()
    if banner := _BANNER.match(text) or _COMMENT_LINES.match(text):
        text = text[banner.end() :]
    if not text.startswith(("{", "[")):
        return JsonContent([])
    with suppress(ValueError):
        return JsonContent([parse_json(text)])
    if "\u00a0" in text[:1000]:
        return read_json(text.replace("\u00a0", " "))
    lines = text.split("\n")
    if (first := _parsed(lines[0])) is None:
        if (several := _concatenated(text)).values:
            return several
        start = _start_of(text)
        return (
            JsonContent([start], "ends before its JSON does, or is broken there", True)
            if start
            else JsonContent([])
        )
    values, broken = [first], []
    for number, line in enumerate(lines[1:], start=2):
        if (value := _parsed(line)) is not None:
            values.append(value)
        elif line.strip():
            broken.append(number)
    if broken[-1:] == [len(lines)] and (start := _start_of(lines[-1])):
        return JsonContent([*values, start], f"ends inside line {len(lines)}", True)
    return JsonContent(values, f"line {', '.join(map(str, broken[:10]))} is not JSON" if broken else None)


def _concatenated(text: str) -> JsonContent:
    """Objects that follow one another over several lines each, as `jq` prints them."""
    decoder, values, position = json.JSONDecoder(strict=False), list[Any](), 0
    with suppress(ValueError, RecursionError):
        while start := _NEXT_OBJECT.match(text, position):
            end = decoder.raw_decode(text, start.end())[1]
            values.append(parse_json(text[start.end() : end]))
            position = end
    rest = text[position:].strip(", \n")
    line = text.count("\n", 0, position) + 1
    return JsonContent(values, f"is not JSON after line {line}" if rest else None)


def _parsed(line: str) -> Any:
    try:
        return parse_json(line)
    except ValueError:
        return None


def _start_of(text: str) -> Any:
    """The values that are complete before the first fault."""
    try:
        json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        text = text[: error.pos]
    try:
        return from_json(_LONE_ESCAPE.sub(lambda m: m[1] or "\ufffd", text), allow_partial=True)
    except ValueError:
        return None


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MOST_JSON_DEPTH):
        children = (v.values() if isinstance(v, dict) else v for v in level if isinstance(v, dict | list))
        if not (level := [child for group in children for child in group if isinstance(child, dict | list)]):
            return False
    return True


def _without_surrogates(value: Any) -> Any:
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, list):
        return [_without_surrogates(item) for item in value]
    if isinstance(value, dict):
        return {storable(key): _without_surrogates(item) for key, item in value.items()}
    return value
