"""Copies of the agent's files that were saved beside its log."""

from collections import defaultdict
from functools import cached_property
from operator import itemgetter
from pathlib import Path

from pipeline.ingest.reading.document import Content, Document
from pipeline.ingest.transcripts.paths import ANY, is_scratch

_FOLDERS = ("workspace", "artifacts", "workdir")
_MOST_LEVELS = 6


class SavedFiles:
    """The copies that belong to one log.

    A folder with several logs is ambiguous, so only the log's own folders count.
    """

    def __init__(self, document: Document) -> None:
        self.source_ids: list[str] = []
        """Of the copies that were used."""
        self._document = document

    def cite(self, content: Content) -> None:
        self.source_ids.append(self._document.cite(content))

    def copies_of(self, paths: list[str]) -> dict[str, Content]:
        """The saved copies of these paths.

        A copy that fits several belongs to the one that it fits best, or on a tie to none.
        """
        claims: defaultdict[Path, list[tuple[object, str, Content]]] = defaultdict(list)
        for path in paths:
            if found := self._find(path):
                claims[found[1].file].append(
                    ((found[0], not is_scratch(path), -path.count("/")), path, found[1])
                )
        ranked = (sorted(rivals, key=itemgetter(0), reverse=True) for rivals in claims.values())
        return {best[1]: best[2] for best, *others in ranked if not others or others[0][0] != best[0]}

    def text_of(self, path: str) -> str | None:
        return found[1].text if (found := self._find(path)) else None

    def _find(self, path: str) -> tuple[int, Content] | None:
        """The copy, with how many of the path's last parts it has kept."""
        parts = [part for part in path.split("/") if part and part != ".." and ANY not in part][
            -_MOST_LEVELS:
        ]
        for levels in range(len(parts), 0, -1):
            for root in self._roots:
                if parts[-levels].lower() in self._document.glance(root) and (
                    content := self._document.beside(root, *parts[-levels:])
                ):
                    return levels, content
        return None

    def python_files(self) -> list[Content]:
        files = (
            file
            for root in self._roots
            for file in self._document.glance(root).values()
            if file.suffix == ".py"
        )
        return list(filter(None, (self._document.beside(file.parent, file.name) for file in files)))

    @cached_property
    def _roots(self) -> list[Path]:
        document, file = self._document, self._document.file
        logs = [
            other
            for other in document.glance(file.parent).values()
            if other.suffix == ".jsonl" and other != file
        ]
        is_own = file.stem.lower().startswith(("trajectory", "transcript")) or (
            file.suffix == ".jsonl" and not logs
        )
        homes = (
            [file.parent] * is_own
            + [file.parent.parent] * (file.parent.name == "agent")
            + [file.with_suffix("")]
        )
        homes = [home for home in homes if home.is_dir()]
        roots = [
            *filter(None, (document.look_for(home, name) for home in homes for name in _FOLDERS)),
            *homes,
        ]
        for root in roots:
            document.listing(root)  # files that are saved later make the log due again
        return roots
