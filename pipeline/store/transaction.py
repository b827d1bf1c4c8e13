"""Changing the tables. Nothing shows until `commit`, and then all of it does."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa

from pipeline.store.layout import DAMAGED, RECORDS, STAGING
from pipeline.store.manifest import Manifest, Part, read_manifest, write_durably, write_manifest
from pipeline.store.migrations import FORMAT_VERSION
from pipeline.store.snapshot import Snapshot, Where
from schemas import arrow_schema

# Verifications arrive one at a time, so small parts are merged once there are enough of them.
_SMALL_PART_BYTES = 128 * 1024
_SMALL_PART_ROWS = 500  # rows that resemble each other are small on disk, but not in memory
_MOST_SMALL_PARTS = 12
# A dictionary only slows the reading of values that seldom repeat.
_PLAIN_COLUMNS = (
    *("payload", "source", "source_as_found", "arguments", "result", "reasoning", "message"),
    *("kernel_id", "final_kernel_id", "code_key", "verification_id"),
)


class Transaction(Snapshot):
    """A snapshot that sees its own changes. `Store.write` makes one, under the lock."""

    def migrate(self) -> None:
        """Stage every part of an older format anew, so that no folder ever mixes two schemas."""
        for table in filter(self.missing_columns, RECORDS):
            older, self._tables[table] = self._tables[table], []
            for part in older:
                self.append(table, self._read(table, part))
        self._format_version = FORMAT_VERSION

    def append(self, table: str, rows: Iterable[Mapping[str, Any]] | pa.Table) -> None:
        if not isinstance(rows, pa.Table):
            rows = pa.Table.from_pylist(list(rows), schema=arrow_schema(RECORDS[table]))
        if rows.num_rows:
            self._stage(table, rows)

    def delete(self, table: str, where: Where) -> None:
        import pyarrow.compute as pc

        for part, mask in self._matches(table, where):
            kept = self._read(table, part).filter(pc.invert(mask))
            self._tables[table].remove(part)
            self.append(table, kept)

    def set_aside(self, table: str, part: Part) -> None:
        """Take a part out of its table, but keep its bytes, from which some rows may yet be saved by hand."""
        if file := self.find(table, part):
            (self.root / DAMAGED).mkdir(exist_ok=True)
            file.replace(self.root / DAMAGED / f"{table}.{part.name}")
        self._tables[table].remove(part)

    def commit(self) -> None:
        for table in RECORDS:
            self._compact(table)
        manifest = Manifest(tables=self._tables)
        if manifest != read_manifest(self.root):
            write_manifest(self.root, manifest)
        self.settle()
        pa.default_memory_pool().release_unused()

    def settle(self) -> None:
        """Make the folders show the listed parts and nothing else. Safe to repeat after any interruption."""
        for table, parts in self._tables.items():
            live = {self._locate(table, part).name for part in parts} | {part.name for part in parts}
            # Superseded parts go first, so that a plain reader never sees a row twice.
            for file in (self.root / table).glob("*.parquet"):
                if file.name not in live:
                    file.unlink()
            for part in parts:
                if not (target := self.root / table / part.name).exists():
                    target.parent.mkdir(exist_ok=True)
                    self._staged(table, part).rename(target)
        for file in (self.root / STAGING).iterdir():
            file.unlink()

    def _compact(self, table: str) -> None:
        parts = self._tables[table]
        if any(part.rows for part in parts):
            parts[:] = [part for part in parts if part.rows]
        elif not parts:
            self._stage(table, arrow_schema(RECORDS[table]).empty_table())
        small = [p for p in parts if p.size_bytes < _SMALL_PART_BYTES and p.rows < _SMALL_PART_ROWS]
        if len(small) > _MOST_SMALL_PARTS:
            merged = pa.concat_tables(self._read(table, part) for part in small)
            parts[:] = [part for part in parts if part not in small]
            self._stage(table, merged)

    def _stage(self, table: str, rows: pa.Table) -> None:
        import pyarrow.parquet as pq

        sink = pa.BufferOutputStream()
        pq.write_table(
            rows,
            sink,
            compression="zstd",
            use_dictionary=[n for n in rows.column_names if n not in _PLAIN_COLUMNS],
        )
        data = memoryview(sink.getvalue())
        name = hashlib.sha256(data).hexdigest()[:24] + ".parquet"
        part = Part(name=name, rows=rows.num_rows, size_bytes=data.nbytes)
        write_durably(self._staged(table, part), data)
        self._tables[table].append(part)
