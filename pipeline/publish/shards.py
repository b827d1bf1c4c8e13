"""Parquet files that the Hub's viewer can open, named by their content."""

import hashlib
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.ingest.formats.published import CONFIG_KEY
from pipeline.publish.configs import features_of

_GROUP_BYTES = 32 * 2**20
_GROUPS_PER_FILE = 16
_RUNS_PER_FILE = 500  # ingesting the dataset holds one file's runs in memory


class Shards:
    """The files of one split of one config."""

    def __init__(self, root: Path, config: str, split: str) -> None:
        self.files: list[str] = []
        self.rows = self.size_bytes = 0
        schema = features_of(config).arrow_schema
        self._schema = schema.with_metadata({**schema.metadata, CONFIG_KEY: config})
        self._root, self._config, self._split = root, config, split
        self._draft = root / "data" / config / f"{split}.draft"
        self._writer: pq.ParquetWriter | None = None
        self._waiting: list[pa.Table] = []
        self._groups = 0

    def write(self, rows: pa.Table) -> None:
        self.rows += rows.num_rows
        self.size_bytes += rows.nbytes
        step = max(1, rows.num_rows * _GROUP_BYTES // max(1, rows.nbytes) // 4)
        for start in range(0, rows.num_rows, step):
            self._waiting.append(rows.slice(start, step).select(self._schema.names).cast(self._schema))
            if sum(table.nbytes for table in self._waiting) >= _GROUP_BYTES:
                self._write_group()
        full = self._config == "runs" and self.rows >= _RUNS_PER_FILE * (len(self.files) + 1)
        if full or self._groups >= _GROUPS_PER_FILE:
            self.end_file()

    def end_file(self) -> None:
        """Finishes a file.

        Its name holds a hash, which changes the card. Otherwise `datasets` would load its cached rows.
        """
        self._write_group()
        if self._writer:
            self._writer.close()
            with self._draft.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()[:16]
            self.files.append(f"data/{self._config}/{self._split}-{len(self.files):05}-{digest}.parquet")
            self._draft.rename(self._root / self.files[-1])
            self._writer, self._groups = None, 0

    def _write_group(self) -> None:
        if self._waiting:
            self._draft.parent.mkdir(parents=True, exist_ok=True)
            self._writer = self._writer or pq.ParquetWriter(
                self._draft, self._schema, compression="zstd", write_page_index=True
            )
            self._writer.write_table(pa.concat_tables(self._waiting).combine_chunks())
            self._waiting, self._groups = [], self._groups + 1
