"""Finding the safetensors files that workloads name, and copying them to where a judge can read them."""

import secrets
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from schemas.ids import content_id

_LFS_POINTER = b"version https://git-lfs"


def find(path: str, folders: Sequence[Path]) -> Path | None:
    """Looks for a blob in these folders, without following a link out of them.

    A folder may stand for the start of the blob's path, as it does in SOL-ExecBench.
    """
    parts = Path(path).parts
    for folder in folders:
        for start in range(len(parts)):
            with suppress(OSError, ValueError):
                file = folder.joinpath(*parts[start:]).resolve()
                if file.is_relative_to(folder.resolve()) and file.is_file() and not _is_pointer(file):
                    return file
    return None


def readable_copies(paths: Sequence[str], folders: Sequence[Path], cache: Path) -> dict[str, Path]:
    """Copies the blobs that are found to where a contained process can read them."""
    return {path: _copy_of(file, cache / "blobs") for path in paths if (file := find(path, folders))}


def _copy_of(file: Path, folder: Path) -> Path:
    status = file.stat()
    copy = folder / f"{content_id(str(file), status.st_size, status.st_mtime_ns)}.safetensors"
    if not copy.exists():
        folder.mkdir(exist_ok=True)
        shutil.copyfile(file, draft := copy.with_suffix(f".{secrets.token_hex(4)}"))
        draft.replace(copy)
    return copy


def _is_pointer(file: Path) -> bool:
    """Whether the file is only a Git LFS pointer, as in a clone that was made without LFS."""
    with file.open("rb") as stream:
        return stream.read(len(_LFS_POINTER)) == _LFS_POINTER
