"""Finding the files under the paths that the user named."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from pipeline.ingest.reading.decoding import storable
from pipeline.store.layout import MANIFEST, STAGING

MEMBER_MARK = "!/"
_TOOL_FOLDERS = frozenset({"__pycache__", "__MACOSX", "node_modules"})


class Found(NamedTuple):
    file: Path
    path: str
    """The name that `sources` shows."""
    root: Path | None = None
    """For a member of an archive, the folder that the archive was unpacked into."""
    archive: Path | None = None

    def path_of(self, other: Path) -> str:
        """The name that `sources` shows for a file beside this one."""
        if self.root and other.is_relative_to(self.root):
            return f"{self.path.rpartition(MEMBER_MARK)[0]}{MEMBER_MARK}{other.relative_to(self.root)}"
        return str(other)


def walk(paths: Iterable[Path]) -> list[Found]:
    """Every file once, in a fixed order. Hidden folders and warehouses are entered only if named."""
    visited: set[Path] = set()
    files: dict[str, Path] = {}
    for path in paths:
        # A link to a file keeps its own name, which can say what the file is.
        start = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
        files |= {str(file): file for file in (_files_under(start, visited) if start.is_dir() else [start])}
    return [Found(file, storable(name)) for name, file in files.items()]


def _files_under(folder: Path, visited: set[Path]) -> Iterator[Path]:
    if folder in visited:
        return
    visited.add(folder)
    try:
        with os.scandir(folder) as listing:
            entries = {entry.name: entry for entry in listing}
    except OSError:
        yield folder  # reading it fails too, and that is reported
        return
    if MANIFEST in entries and STAGING in entries:
        return
    for name, entry in sorted(entries.items()):
        if not entry.is_dir():
            yield folder / name
        elif not name.startswith(".") and name not in _TOOL_FOLDERS:
            yield from _files_under((folder / name).resolve(), visited)
