"""Finding the markers that begin a line of a scrape."""

import re
from collections.abc import Iterator


class LineMarker:
    """A pattern that counts only at the start of a line, after any indentation and in any letter case.

    `re` would try `^` at every character, and most of a scrape is in very long lines. This skips to each line break.
    """

    def __init__(self, pattern: str) -> None:
        self._here = re.compile(rf"^[ \t]*(?:{pattern})", re.MULTILINE | re.IGNORECASE)
        self._after_break = re.compile(rf"\n(?={self._here.pattern})", self._here.flags)

    def match(self, text: str) -> re.Match[str] | None:
        return self._here.match(text)

    def search(self, text: str, start: int = 0, end: int | None = None) -> re.Match[str] | None:
        end = len(text) if end is None else end
        if found := self._here.match(text, start, end):
            return found
        line_break = self._after_break.search(text, start, end)
        return line_break and self._here.match(text, line_break.end(), end)

    def finditer(self, text: str, start: int = 0) -> Iterator[re.Match[str]]:
        while found := self.search(text, start):
            yield found
            start = found.end()
