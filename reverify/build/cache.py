"""The build cache. Only the caller writes to it, by renaming, so it has no lock that could go stale."""

import os
import shutil
import threading
import time
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from reverify.build.requests import ARTIFACT, Built
from reverify.temporary import temporary_folder

_RESULT = "built.json"
_IN_USE_S = 600  # a build that was used this recently may be about to be loaded
_PRUNE_EVERY_S = 300


class BuildCache:
    def __init__(self, folder: Path, limit_bytes: int, *, drafts_stale_after_s: float) -> None:
        self.folder = folder
        self._limit_bytes = limit_bytes
        self._drafts_stale_after_s = drafts_stale_after_s
        self._pruning = threading.Lock()
        self._next_pruning = 0.0

    def get(self, key: str) -> Built | None:
        try:
            built = Built.model_validate_json((self.folder / key / _RESULT).read_bytes())
        except (OSError, ValueError):
            return None
        library = self.folder / key / ARTIFACT
        if built.failure:
            return built
        return built.model_copy(update={"library": library}) if self.still_has(library) else None

    def still_has(self, library: Path) -> bool:
        """Whether the build is still in the cache. Asking counts as a use, and so delays its removal."""
        with suppress(OSError):
            os.utime(library.parent)
        return library.exists()

    def draft(self) -> AbstractContextManager[Path]:
        (drafts := self.folder / "drafts").mkdir(parents=True, exist_ok=True)
        return temporary_folder(drafts, "draft-", stale_after_s=self._drafts_stale_after_s)

    def put(self, key: str, built: Built, draft: Path) -> None:
        (draft / _RESULT).write_text(built.model_dump_json())
        if not self.get(key):
            shutil.rmtree(self.folder / key, ignore_errors=True)
            with suppress(OSError):  # another verifier got there first
                draft.rename(self.folder / key)
        with self._pruning:
            if time.monotonic() >= self._next_pruning:
                self._next_pruning = time.monotonic() + _PRUNE_EVERY_S
                self._prune()

    def _prune(self) -> None:
        entries = []
        for result in self.folder.glob(f"*/{_RESULT}"):
            with suppress(OSError):
                size = sum(512 * path.stat().st_blocks for path in (result.parent, *result.parent.iterdir()))
                entries.append((result.parent.stat().st_mtime, size, result.parent))
        kept_bytes = 0
        for used_at, size, entry in sorted(entries, reverse=True):
            kept_bytes += size
            if kept_bytes > self._limit_bytes and time.time() - used_at > _IN_USE_S:
                shutil.rmtree(entry, ignore_errors=True)
