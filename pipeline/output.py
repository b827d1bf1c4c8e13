"""A folder that we write into again and again, and that may hold other people's files too."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pipeline.errors import UsageError


@contextmanager
def replacing(folder: Path, kind: str) -> Iterator[Path]:
    """Yields a draft folder, whose files then take the place of those that the last call wrote.

    A hidden list in the folder says which those are. No other file is deleted or overwritten.
    """
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file. Name a folder for the {kind}.")
    folder.mkdir(parents=True, exist_ok=True)
    listing = folder / f".pipeline-{kind}.json"
    for abandoned in folder.glob(f".pipeline-{kind}-draft-*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=f".pipeline-{kind}-draft-") as temporary:
        yield (draft := Path(temporary))
        old = _listed(listing)
        new = {file.relative_to(draft).as_posix() for file in draft.rglob("*") if file.is_file()}
        if foreign := sorted(name for name in new - old if (folder / name).exists()):
            raise UsageError(
                f"{folder / foreign[0]} was not written by this command and would be overwritten. "
                "Move it, or name another folder."
            )
        # Listed first, so that an interrupted call leaves no unlisted file.
        listing.write_text(json.dumps(sorted(old | new)))
        for name in sorted(new):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).replace(folder / name)
        for name in old - new:
            (folder / name).unlink(missing_ok=True)
            for parent in Path(name).parents[:-1]:
                with suppress(OSError):
                    (folder / parent).rmdir()
        listing.write_text(json.dumps(sorted(new)))


def _listed(listing: Path) -> set[str]:
    """The files of the last call. The list may have come with a download, so paths outside its folder are ignored."""
    try:
        names = {str(name) for name in json.loads(listing.read_bytes())}
    except (OSError, ValueError, TypeError):
        return set()
    home = listing.parent.resolve()
    return {name for name in names if (home / name).parent.resolve().is_relative_to(home)}
