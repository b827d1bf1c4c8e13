"""Finding the parts that are no longer what was written."""

import hashlib
from collections.abc import Iterator
from enum import Enum, auto
from pathlib import Path

import pyarrow as pa

from pipeline.errors import PipelineError
from pipeline.store.manifest import Part
from pipeline.store.snapshot import Snapshot


class Depth(Enum):
    SIZE = auto()
    FOOTER = auto()
    CONTENT = auto()


def damaged_parts(snapshot: Snapshot, depth: Depth) -> Iterator[tuple[str, Part]]:
    """The damaged parts, each with its table."""
    for table, part in snapshot.parts():
        file = snapshot.find(table, part)
        if file is None or not _is_whole(file, part, depth):
            yield table, part


def _is_whole(file: Path, part: Part, depth: Depth) -> bool:
    try:
        if file.stat().st_size != part.size_bytes:
            return False
        if depth is Depth.FOOTER:
            import pyarrow.parquet as pq

            return bool(pq.read_metadata(file).num_rows == part.rows)
        return depth is Depth.SIZE or hashlib.sha256(file.read_bytes()).hexdigest().startswith(
            Path(part.name).stem
        )
    except (pa.ArrowException, OSError) as error:
        if getattr(error, "errno", None):  # that says nothing of the part
            raise PipelineError(f"{file} cannot be read: {error}.") from error
        return False
