"""Reading the tables as one manifest lists them.

A query needs only the names of the parts, so the slower parts of pyarrow are imported where they are used.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import Any

import pyarrow as pa

from pipeline.errors import PipelineError
from pipeline.store.layout import RECORDS, STAGING
from pipeline.store.manifest import Manifest, Part
from pipeline.store.migrations import columns_added_since
from schemas import arrow_schema

REPAIR_ADVICE = "Restore it from a copy, or run `pipeline repair`."

Where = tuple[str, Collection[str]]
"""A column, and the values of it to match."""


class Snapshot:
    """Rows come in today's schema, whichever format version the warehouse has."""

    def __init__(self, root: Path, manifest: Manifest) -> None:
        self.root = root
        self._format_version = manifest.format_version
        self._tables = {name: list(manifest.tables.get(name, [])) for name in RECORDS}
        self._keys: dict[tuple[str, str], pa.ChunkedArray] = {}
        """By part and column, since a long ingest looks into the same parts after every batch."""

    def files(self, table: str) -> list[Path]:
        return [self._locate(table, part) for part in self._tables[table]]

    def parts(self) -> list[tuple[str, Part]]:
        return [(table, part) for table, parts in self._tables.items() for part in parts]

    def find(self, table: str, part: Part) -> Path | None:
        """A committed part is in its table's folder, or still staged if its writer was interrupted."""
        live = self.root / table / part.name
        places = (live, self._staged(table, part), live)  # a writer may move it between two looks
        return next((path for path in places if path.exists()), None)

    def missing_columns(self, table: str) -> list[str]:
        """The columns that `files` lack, because an older release wrote them."""
        return columns_added_since(self._format_version, table)

    def count(self, table: str) -> int:
        return sum(part.rows for part in self._tables[table])

    def scan(
        self, table: str, columns: Sequence[str] | None = None, where: Where | None = None
    ) -> Iterator[pa.Table]:
        """The matching rows, a part at a time."""
        if where:
            yield from (
                self._read(table, part, columns).filter(mask) for part, mask in self._matches(table, where)
            )
        else:
            yield from (self._read(table, part, columns) for part in self._tables[table])

    def rows(
        self, table: str, columns: Sequence[str] | None = None, where: Where | None = None
    ) -> Iterator[dict[str, Any]]:
        for chunk in self.scan(table, columns, where):
            yield from chunk.to_pylist()

    def _matches(self, table: str, where: Where) -> list[tuple[Part, pa.ChunkedArray]]:
        """The parts that hold such rows, each with a mask of them."""
        import pyarrow.compute as pc

        (column, values), parts = where, list(self._tables[table])
        if not (values and parts):
            return []
        for part in parts:
            if (part.name, column) not in self._keys:
                self._keys[part.name, column] = self._read(table, part, [column])[column]
        keys = [self._keys[part.name, column] for part in parts]
        every_key = pa.chunked_array([chunk for own in keys for chunk in own.chunks], pa.string())
        mask, starts = (
            pc.is_in(every_key, pa.array(list(values), pa.string())),
            accumulate(map(len, keys), initial=0),
        )
        masks = (mask.slice(start, len(own)) for own, start in zip(keys, starts, strict=False))
        return [
            (part, own)
            for part, own in zip(parts, masks, strict=True)
            if any(c.true_count for c in own.chunks)
        ]

    def _read(self, table: str, part: Part, columns: Sequence[str] | None = None) -> pa.Table:
        import pyarrow.parquet as pq

        path, schema = self._locate(table, part), arrow_schema(RECORDS[table])
        wanted = list(columns or schema.names)
        missing = [name for name in self.missing_columns(table) if name in wanted]
        try:
            with pq.ParquetFile(path) as file:
                rows = file.read([name for name in wanted if name not in missing], use_threads=False)
        except (pa.ArrowException, OSError) as error:
            raise PipelineError(f"{path} cannot be read ({error}). {REPAIR_ADVICE}") from error
        for field in map(schema.field, missing):
            rows = rows.append_column(field, pa.nulls(part.rows, field.type))
        if lacking := next((name for name in wanted if name not in rows.schema.names), None):
            raise PipelineError(f"{path} lacks the column `{lacking}`, so no release wrote it as it is.")
        return rows.select(wanted) if columns else rows.select(wanted).cast(schema)

    def _locate(self, table: str, part: Part) -> Path:
        """A part that another tool has saved again can still be valid Parquet, so its size is checked."""
        if path := self.find(table, part):
            with suppress(FileNotFoundError):  # a writer moved it just now
                if path.stat().st_size == part.size_bytes:
                    return path
                raise PipelineError(f"{path} cannot be read: it was cut or changed. {REPAIR_ADVICE}")
        raise PipelineError(
            f"{self.root / table / part.name} is in the manifest but missing. {REPAIR_ADVICE}"
        )

    def _staged(self, table: str, part: Part) -> Path:
        return self.root / STAGING / f"{table}.{part.name}.staged"
