"""One input file, as a format module sees it."""

import hashlib
import stat
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from pipeline.ingest.accounts.account import UnreadableError
from pipeline.ingest.reading.decoding import decode, storable
from pipeline.ingest.reading.json_content import JsonContent, read_json
from pipeline.ingest.reading.options import Options
from pipeline.ingest.reading.stamps import state_of
from pipeline.ingest.reading.walk import Found
from pipeline.ingest.tables.containers import is_workbook, json_sheets, parquet_sheet, workbook_sheets
from pipeline.ingest.tables.delimited import Table, read_table
from pipeline.ingest.tables.sheet import Sheet
from schemas.ids import content_id, text_id

MOST_FILE_BYTES = 256 * 2**20
_MOST_FOLDERS_UP = 5


class Content:
    """A file's bytes, and what they parse as. Each form is worked out when it is first asked for."""

    def __init__(self, file: Path) -> None:
        self.file = file

    @cached_property
    def head(self) -> bytes:
        return self._read(512)

    @cached_property
    def data(self) -> bytes:
        return self._read(None)

    @cached_property
    def text(self) -> str:
        """The decoded content; empty for binary data."""
        return "" if self.head.startswith(b"PAR1") else decode(self.data) or ""

    @property
    def is_text(self) -> bool:
        return bool(self.text) or decode(self.data) is not None

    @cached_property
    def json(self) -> JsonContent:
        return read_json(self.text)

    @property
    def root(self) -> dict[str, Any]:
        """The first JSON value, if that is an object."""
        return first if isinstance(first := next(iter(self.json.values), None), dict) else {}

    @cached_property
    def table(self) -> Table:
        return read_table("" if self.json.values else self.text)

    @cached_property
    def is_workbook(self) -> bool:
        return is_workbook(self.file, self.head)

    @cached_property
    def sheets(self) -> list[Sheet]:
        """A workbook's sheets, each way to read JSON as a table, or the one table of any other file."""
        if self.is_workbook:
            return workbook_sheets(self.data)
        if self.head.startswith(b"PAR1"):
            return [parquet_sheet(self.data)]
        if self.json.values:
            return list(json_sheets(self.json))
        return [self.table.sheet] if self.table.columns else []

    @cached_property
    def source_id(self) -> str:
        try:
            if self.is_text:
                return content_id(self.file.name, text_id(self.text))
        except UnreadableError:
            if not self.file.is_file():
                return content_id(self.file.name)
        try:
            with self.file.open("rb") as file:
                return content_id(self.file.name, hashlib.file_digest(file, "sha256").hexdigest())
        except OSError:
            return content_id(self.file.name)

    def _read(self, size: int | None) -> bytes:
        try:
            status = self.file.stat()
            if not stat.S_ISREG(status.st_mode):
                raise UnreadableError(
                    "a folder that cannot be listed" if self.file.is_dir() else "not a regular file"
                )
            if size is None and status.st_size > MOST_FILE_BYTES:
                raise UnreadableError(f"larger than the limit of {MOST_FILE_BYTES >> 20} MiB; split it")
            with self.file.open("rb") as file:
                return file.read(size)
        except OSError as error:
            broken = self.file.is_symlink() and not self.file.exists()
            raise UnreadableError("a link to a missing file" if broken else f"{error.strerror}") from error


class Document(Content):
    """The file being read. What it looks at beside itself is noted, so that it is read again if that changes."""

    def __init__(self, found: Found, options: Options, baselines: tuple[Path, ...] = ()) -> None:
        super().__init__(found.file)
        self.found = found
        self.options = options
        self.baselines = baselines
        """The files of baseline times that were ingested."""
        self.inputs = {str(self.file): state_of(str(self.file))}
        self.cited: dict[str, Content] = {}
        """By path, the other files that its accounts name as sources."""

    def listing(self, folder: Path) -> dict[str, Path]:
        """A folder's entries by their names in lower case; empty if there is no such folder."""
        return _listing(folder, self._note(folder))

    def glance(self, folder: Path) -> dict[str, Path]:
        """As `listing`, but the document is not read again when the folder changes."""
        return _listing(folder, state_of(str(folder)))

    def look_for(self, folder: Path, *names: str) -> Path | None:
        """The path under `folder`, in any letter case."""
        for name in names:
            if not (exact := folder / name).exists():
                self._note(exact)
                if (other := self.glance(folder).get(name.lower())) is None:
                    return None
                exact = other
            folder = exact
        return folder

    def beside(self, folder: Path, *names: str) -> Content | None:
        """Another file, if it is there and readable."""
        if (file := self.look_for(folder, *names)) is None:
            return None
        content = _content(file, self._note(file))
        try:
            return content if content.text else None
        except UnreadableError:
            return None

    def once(self, file: Path) -> Content | None:
        """As `beside`, for a large file that is not worth keeping in memory."""
        self._note(file)
        try:
            return content if (content := Content(file)).text else None
        except UnreadableError:
            return None

    def cite(self, other: Content) -> str:
        path = self.found.path_of(other.file)
        self.cited[storable(path)] = other
        return other.source_id

    def folders_above(self) -> list[Path]:
        """Nearest first. Above an archive's own folders come those that the archive is in."""
        inside = [p for p in self.file.parents if not self.found.root or p.is_relative_to(self.found.root)]
        return [*inside, *(self.found.archive.parents if self.found.archive else ())][:_MOST_FOLDERS_UP]

    def _note(self, path: Path) -> str:
        if (name := str(path)) not in self.inputs:
            self.inputs[name] = state_of(name)
        return self.inputs[name]


# The kernels of a folder share its settings and its problems. The state in the key keeps these fresh.
@lru_cache(maxsize=8)
def _content(file: Path, state: str) -> Content:
    return Content(file)


@lru_cache(maxsize=64)
def _listing(folder: Path, state: str) -> dict[str, Path]:
    try:
        return {entry.name.lower(): entry for entry in sorted(folder.iterdir())}
    except OSError:
        return {}
