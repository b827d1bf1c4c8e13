"""Telling, without opening a file, whether reading it again could give anything new."""

import os
from collections.abc import Callable, Iterable, Mapping

from pipeline.ingest.reading.decoding import storable
from pipeline.ingest.reading.options import Options
from pipeline.store.layout import Stamp
from schemas.ids import text_id

PARSER_VERSION = 6
"""Raise it whenever the same file would give other rows, so that older files are read again."""


def stamp_of(path: str, states: Mapping[str, str], options: Options) -> Stamp:
    """`states` has the state that each input had before it was read."""
    return Stamp(
        path=path,
        inputs=list(map(storable, states)),
        state=_digest(states.values()),
        parser_version=PARSER_VERSION,
        options=options.as_json,
    )


def state_of(file: str) -> str:
    try:
        status = os.stat(file)  # noqa: PTH116 - building a Path for each of 10,000 files shows
    except (OSError, ValueError):
        return "absent"
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def is_current(stamp: Stamp, options: Options, state: Callable[[str], str]) -> bool:
    return (
        stamp.parser_version == PARSER_VERSION
        and stamp.options == options.as_json
        and stamp.state == _digest(map(state, stamp.inputs))
    )


def _digest(states: Iterable[str]) -> str:
    return text_id(" ".join(states))
