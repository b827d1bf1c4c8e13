"""Unpacking archives into a temporary folder. No member leads outside it, and the expansion is bounded."""

import gzip
import lzma
import os
import posixpath
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from pipeline.ingest.accounts.account import UnreadableError
from pipeline.ingest.reading.document import MOST_FILE_BYTES

MOST_NESTING = 3
MOST_MEMBERS = 500_000
MOST_EXPANSION = 200
"""How many times its own size an archive may expand to. Text packs about 10 to 1."""
_LEAST_ALLOWANCE_BYTES = 2**28
_MAGIC = (
    b"PK\x03\x04",
    b"PK\x05\x06",
    b"\x1f\x8b",
    b"\xfd7zXZ\x00",
    *(b"BZh%d1AY" % n for n in range(1, 10)),
)
_BROKEN = (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile)


def is_archive(head: bytes) -> bool:
    return head.startswith(_MAGIC) or head[257:262] == b"ustar"


class Allowance:
    """What an archive may expand to, the archives within it included."""

    def __init__(self, archive: Path) -> None:
        self._limit = max(_LEAST_ALLOWANCE_BYTES, MOST_EXPANSION * archive.stat().st_size)
        self._bytes = self._members = 0

    def spend(self, size: int, members: int = 0) -> None:
        self._bytes += size
        self._members += members
        if self._bytes > self._limit:
            raise UnreadableError(
                f"expands to more than {self._limit >> 20} MiB; unpack it yourself if that is meant"
            )
        if self._members > MOST_MEMBERS:
            raise UnreadableError(f"has more than {MOST_MEMBERS:,} members; split it")


@dataclass
class Unpacked:
    refused: dict[str, str] = field(default_factory=dict)
    """Members that were left out, each with the reason."""
    shortfall: str | None = None


class _Member(NamedTuple):
    name: str
    size: int
    open: Callable[[], IO[bytes] | gzip.GzipFile | None]
    link: str | None = None
    """The member that it stands for."""


def unpack(archive: Path, folder: Path, allowance: Allowance) -> Unpacked:
    """Links between members become plain files, so that nothing in the folder points anywhere."""
    result, links = Unpacked(), {}
    try:
        for member in _members(archive):
            allowance.spend(member.size, 1)
            if (name := _inside(member.name)) is None:
                result.refused[member.name] = "its path leads outside the archive"
            elif member.link is not None:
                links[name] = member.link
            elif member.size > MOST_FILE_BYTES:
                result.refused[name] = f"larger than the limit of {MOST_FILE_BYTES >> 20} MiB; split it"
            elif problem := _extract(member, folder / name, allowance):
                result.refused[name] = problem
    except _BROKEN as error:
        result.shortfall = f"cut off or corrupt ({error})"
        if not any(folder.iterdir()):
            raise UnreadableError(result.shortfall) from error
    for name, target in links.items():
        for _ in range(8):
            target = links.get(target, target)
        try:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            os.link(folder / (_inside(target) or "."), folder / name)
        except (OSError, ValueError):
            result.refused[name] = "a link to something that is not a file in the archive"
    return result


def _members(archive: Path) -> Iterator[_Member]:
    with archive.open("rb") as file:
        head = file.read(2)
    if head == b"PK":
        yield from _zip_members(archive)
    elif head == b"\x1f\x8b" and not _holds_tar(archive):
        name = archive.stem if archive.suffix.lower() == ".gz" else archive.name
        yield _Member(name, 0, partial(gzip.GzipFile, archive))
    else:
        with tarfile.open(archive, "r|*") as tar:
            for entry in tar:
                link = (
                    _beside(entry.name, entry.linkname)
                    if entry.issym()
                    else posixpath.normpath(entry.linkname)
                )
                if entry.isfile() or entry.issym() or entry.islnk():
                    yield _Member(
                        entry.name,
                        entry.size,
                        partial(tar.extractfile, entry),
                        None if entry.isfile() else link,
                    )


def _zip_members(archive: Path) -> Iterator[_Member]:
    with zipfile.ZipFile(archive) as zipped:
        if "[Content_Types].xml" in zipped.namelist():
            raise UnreadableError("an office document; save its table as CSV")
        for entry in zipped.infolist():
            is_link = stat.S_ISLNK(entry.external_attr >> 16) and entry.file_size < 4096
            link = _beside(entry.filename, zipped.read(entry).decode(errors="replace")) if is_link else None
            if not entry.is_dir():
                yield _Member(entry.filename, entry.file_size, partial(zipped.open, entry), link)


def _holds_tar(archive: Path) -> bool:
    with gzip.open(archive) as file:
        return file.read(262)[257:] == b"ustar"


def _extract(member: _Member, target: Path, allowance: Allowance) -> str | None:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        source, sink = member.open(), target.open("wb")
    except (OSError, ValueError, RuntimeError, NotImplementedError) as error:
        return f"cannot be unpacked ({getattr(error, 'strerror', None) or error})"
    with sink:
        while source and (data := source.read(2**16)):
            allowance.spend(0 if member.size else len(data))  # a .gz does not state its size
            sink.write(data)
    return None


def _beside(name: str, link: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(name), link))


def _inside(name: str) -> str | None:
    path = posixpath.normpath(name.replace("\\", "/"))
    return None if path.startswith("/") or path.split("/")[0] in ("..", ".") or path[1:3] == ":/" else path
