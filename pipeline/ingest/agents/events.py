"""The records of an agent's log, whether they were saved one a line or as an array."""

from typing import Any

from pipeline.ingest.accounts.values import as_dict, as_dicts, as_keyword
from pipeline.ingest.reading.document import Content

Event = dict[str, Any]

_KEYWORDS = ("type", "subtype", "role", "status", "kind")
_PARTS = ("payload", "item", "part", "state", "messages", "toolCalls")  # never a tool's arguments


def first_event(content: Content) -> Event:
    return _tidied(next(iter(content.json.records), {}))


def events_of(content: Content) -> list[Event]:
    """The log's events. A last one that is cut off is left out, unless it is the whole file."""
    return list(map(_tidied, content.json.whole_records or content.json.records))


def _tidied(event: Event) -> Event:
    """Its fixed words are put in lower case, in place."""
    for key in _KEYWORDS:
        if isinstance(word := event.get(key), str) and not (
            word.islower() and word.isidentifier() and word.isascii()
        ):
            event[key] = as_keyword(word)
    for key in _PARTS:
        for part in as_dicts([value] if isinstance(value := event.get(key), dict) else value):
            _tidied(part)
    for change in as_dicts(list(as_dict(event.get("changes")).values())):
        _tidied(change)
    return event
