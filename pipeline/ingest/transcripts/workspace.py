"""The agent's files, as far as its actions can be replayed. Nothing here is ever executed.

Whatever cannot be replayed puts a file in doubt, and only a whole new text ends the doubt.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import Enum, auto
from typing import assert_never

from pipeline.ingest.transcripts.actions import (
    Delete,
    Edit,
    Insert,
    Patch,
    Read,
    Replace,
    UnknownChange,
    Write,
)
from pipeline.ingest.transcripts.patches import lines_of, patched
from pipeline.ingest.transcripts.paths import ANY, is_definite, is_source, may_be_same, name_of, resolved

MOST_FILE_CHARS = 2**22


class Check(Enum):
    """How the replay stood when the log showed a file that the agent had changed."""

    AGREED = auto()
    IN_DOUBT = auto()
    CONTRADICTED = auto()


@dataclass
class Lineage:
    """Shared by the versions that edits made of one text. If the log contradicts one, all are in doubt."""

    in_doubt: bool = False


@dataclass(frozen=True, eq=False)
class File:
    text: str = ""
    """The last text that is known. It is empty if there never was one."""
    lineage: Lineage = field(default_factory=Lineage)
    is_changed: bool = True
    """False for a file that the agent only read."""

    @property
    def is_sure(self) -> bool:
        return not self.lineage.in_doubt


class Workspace:
    def __init__(self, saved: Callable[[str], str | None] = lambda _: None) -> None:
        """`saved` gives the text of a copy of a file that lies beside the log."""
        self.files: dict[str, File] = {}
        """By full path. The most recently changed is last."""
        self.folder = ""
        self.now: datetime | None = None
        self.reads: list[str] = []
        self.writes: list[str] = []
        self.bases: dict[str, str] = {}
        """The texts that files had before the agent changed them."""
        self.staged: dict[str, File] = {}
        """What git's index is known to hold."""
        self.checks: Counter[Check] = Counter()
        self._saved = saved
        self._changed_at: dict[str, datetime] = {}
        self._pieces: dict[str, dict[int, str]] = {}
        self._last_text: dict[str, str] = {}
        self._vague: set[str] = set()

    def apply(self, edit: Edit, *, sure: bool = True) -> None:
        """If it is not `sure`, it may or may not have happened."""
        match edit:
            case UnknownChange(path=None):
                self.doubt_all()
            case _ if not sure or isinstance(edit, UnknownChange):
                self.lose(edit.path or "")
            case Write(append=False):
                self.put(edit.path, File(edit.text))
            case Write():
                self.edit(edit.path, lambda text: text + edit.text)
            case Replace():
                self.edit(edit.path, lambda text: _replaced(text, edit), new_text=edit.new)
            case Insert():
                self.edit(edit.path, lambda text: _inserted(text, edit))
            case Patch():
                new_text = "".join(edit.hunks[0].new) if edit.hunks else None
                self.edit(edit.path, lambda text: patched(text, edit.hunks), new_text=new_text)
                if edit.moved_to:
                    self.copy(edit.path, edit.moved_to)
                    self.delete(edit.path)
            case Delete():
                self.delete(edit.path)
            case _:
                assert_never(edit)

    def key(self, path: str) -> str:
        """The full path of a file that exists. One that is partly unknown is taken for the only file that fits."""
        path = resolved(path, self.folder)
        if path not in self.files and ANY not in name_of(path) and len(others := self._aliases(path)) == 1:
            return others[0] if ANY not in name_of(others[0]) else path
        return path

    def get(self, path: str) -> File | None:
        return self.files.get(self.key(path))

    def put(self, path: str, file: File) -> None:
        self._change(resolved(path, self.folder), file)

    def edit(self, path: str, change: Callable[[str], str | None], new_text: str | None = None) -> None:
        """`change` gives None if it does not fit. `new_text` is what it puts in, where a tool saw that it did fit."""
        key = self.key(path)
        saved = self._saved(key) if new_text is not None and key not in self.files else None
        if saved and not (new_text and new_text in saved) and change(saved) is not None:
            self.files[key], self.bases[key] = File(saved), saved  # it was saved before the edits
        file = self.files.get(key)
        text = change(file.text) if file else None
        if file and text is not None and len(text) <= MOST_FILE_CHARS:
            self._change(key, File(text, file.lineage))
            return
        if file and new_text is not None and not self._is_late(key):
            self.checks[Check.CONTRADICTED if file.is_sure else Check.IN_DOUBT] += 1
            file.lineage.in_doubt = True
        self._lose(key)

    def copy(self, source: str, target: str) -> None:
        if file := self.get(source):
            self.put(target, replace(file, is_changed=True))
        else:
            self.lose(target)

    def delete(self, path: str) -> None:
        self.writes.append(key := self.key(path))
        for known in [known for known in self.files if f"{known}/".startswith(f"{key}/")]:
            del self.files[known]

    def lose(self, path: str) -> None:
        """The file was changed in a way that cannot be replayed."""
        self._lose(self.key(path))

    def doubt_all(self, under: str = ANY) -> None:
        """Any file may have been changed, as when git checks out a branch."""
        self.staged.clear()
        for key in self._aliases(under if under == ANY else f"{resolved(under, self.folder)}/{ANY}"):
            self._doubt(key)

    def mentioned_in(self, text: str) -> list[str]:
        return [key for key in self.files if ANY not in name_of(key) and name_of(key) in text]

    def read(self, shown: Read) -> None:
        self.reads.append(key := self.key(shown.path))
        if not shown.lines or not is_source(key) or self._is_late(key):  # an output may still be growing
            return
        file = self.files.get(key)
        if file and file.is_sure and (shown.may_be_wrapped or _agrees(file.text, shown)):
            self.checks[Check.AGREED] += file.is_changed and not shown.may_be_wrapped
            return
        if file:
            self.checks[Check.CONTRADICTED if file.is_sure else Check.IN_DOUBT] += file.is_changed
            file.lineage.in_doubt = True
        pieces = self._pieces.setdefault(key, {})
        pieces.update(enumerate(shown.lines, shown.first))
        if shown.total and len(pieces) >= shown.total and pieces.keys() >= set(range(1, shown.total + 1)):
            text = "\n".join(pieces[number] for number in range(1, shown.total + 1))
            self.files[key] = File(text, is_changed=bool(file and file.is_changed))
            self._note_vague(key)
            del self._pieces[key]
            if not self.files[key].is_changed:
                self.bases[key] = text

    def _change(self, key: str, file: File) -> None:
        if self._is_late(key):  # two agents worked on it at once, and were not replayed in that order
            file = File(self._last_text.get(key, ""), Lineage(in_doubt=True))
        elif self.now:
            self._changed_at[key] = self.now
        for other in self._aliases(key):
            self._doubt(other)
        self.writes.append(key)
        self._pieces.pop(key, None)
        if ANY not in name_of(key):
            self.files.pop(key, None)
            self.files[key] = file
            self._last_text[key] = file.text or self._last_text.get(key, "")
            self._note_vague(key)

    def _lose(self, key: str) -> None:
        old = self.files.get(key)
        self._change(key, File((old and old.text) or self._last_text.get(key, ""), Lineage(in_doubt=True)))

    def _doubt(self, key: str) -> None:
        self._pieces.pop(key, None)
        if key in self.files:
            self.files[key] = replace(self.files[key], lineage=Lineage(in_doubt=True))

    def _is_late(self, key: str) -> bool:
        return self.now is not None and self.now < self._changed_at.get(key, self.now)

    def _note_vague(self, key: str) -> None:
        if not is_definite(key):
            self._vague.add(key)

    def _aliases(self, key: str) -> list[str]:
        """The other known paths that may name the same file."""
        name = name_of(key)
        known = (
            self._vague & self.files.keys() if is_definite(key) else self.files.keys() | self._pieces.keys()
        )
        alike = (other for other in known if other != key and (ANY in name or other.endswith(name)))
        return sorted(other for other in alike if may_be_same(key, other))


def _replaced(text: str, edit: Replace) -> str | None:
    old = edit.old
    if edit.takes_line_end and not edit.new and not old.endswith("\n") and f"{old}\n" in text:
        old += "\n"
    count = text.count(old)
    fits = count == 1 or (edit.everywhere and 0 < count * max(len(edit.new), 1) <= MOST_FILE_CHARS)
    return text.replace(old, edit.new) if fits else None


def _inserted(text: str, edit: Insert) -> str | None:
    lines = lines_of(text)
    before, after = "".join(lines[: edit.after_line]), "".join(lines[edit.after_line :])
    fits = 0 <= edit.after_line <= len(lines) and (not before or before.endswith("\n"))
    return before + edit.text.removesuffix("\n") + "\n" + after if fits else None


def _agrees(text: str, shown: Read) -> bool:
    """Whether the replay agrees with what the log shows. Tools differ in how they show a file's last line end."""
    lines, seen = text.split("\n"), shown.lines or []
    part = lines[shown.first - 1 : shown.first - 1 + len(seen)]
    same_length = shown.total is None or abs(shown.total - len(lines)) <= 1
    reaches_end = shown.total is not None and shown.first - 1 + len(seen) >= shown.total
    ours = "\n".join(lines[shown.first - 1 :] if reaches_end else part)
    return same_length and ours.rstrip("\n") == "\n".join(seen).rstrip("\n")
