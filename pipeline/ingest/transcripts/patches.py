"""Reading and applying unified diffs, and the patches of OpenAI's `apply_patch` tool."""

import re
from collections.abc import Callable, Iterator

from pipeline.ingest.transcripts.actions import Delete, Edit, Hunk, Patch, UnknownChange, Write

_HUNK_HEAD = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d{1,9}(?:,(\d{1,9}))? @@")
_FILE_HEADS = re.compile(r"^--- ([^\t\n]+).*\n\+\+\+ ([^\t\n]+).*\n(?=@@)", re.MULTILINE)
_SECTION = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)\n?", re.MULTILINE)
_MOVE, _END_OF_FILE, _END = "*** Move to: ", "*** End of File", "*** End Patch"
_NO_FILE = "/dev/null"


def lines_of(text: str) -> list[str]:
    """The text's lines, with their ends. Unlike `splitlines`, it does not break at a form feed."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def edits_in(patch: str, strip: int | None = None) -> list[Edit]:
    """`strip` is how many leading folders a diff's paths lose. By default, they lose git's `a/` and `b/`."""
    edits = list(_sections(patch) if _SECTION.search(patch) else _diffs(patch, strip))
    return edits or [UnknownChange()]


def hunks_in(diff: str) -> list[Hunk]:
    """The hunks of one file's unified diff. Empty if a hunk is not as long as its head says."""
    hunks, lines = [], iter(lines_of(re.sub(r"\n\\ .*\n?", "\0\n", diff.removesuffix("\n") + "\n")))
    for line in lines:
        if head := _HUNK_HEAD.match(line):
            old_count, new_count = int(head[2] or 1), int(head[3] or 1)
            hunk = Hunk([], [], line=int(head[1]) - bool(old_count))
            while len(hunk.old) < old_count or len(hunk.new) < new_count:
                if not _add(hunk, next(lines, "end").replace("\0\n", "")):
                    return []
            hunks.append(hunk)
    return hunks


def patched(text: str, hunks: list[Hunk]) -> str | None:
    """None if a hunk does not fit."""
    if not hunks:
        return None
    is_numbered = hunks[0].line is not None
    lines = lines_of(text if is_numbered or not text else text.removesuffix("\n") + "\n")
    result: list[str] = []
    appended: list[str] = []
    position = 0
    for hunk in hunks:
        if not hunk.old and not is_numbered:
            appended += hunk.new
            continue
        start = (_by_number if is_numbered else _by_context)(lines, hunk, position)
        if start is None:
            return None
        result += lines[position:start] + hunk.new
        position = start + len(hunk.old)
    return "".join(result + lines[position:] + appended)


def _by_number(lines: list[str], hunk: Hunk, position: int) -> int | None:
    """The line at which a hunk applies: where the diff says, or else the only other place that fits."""
    stated = hunk.line or 0
    if position <= stated <= len(lines) and lines[stated : stated + len(hunk.old)] == hunk.old:
        return stated
    places = list(_places(lines, hunk.old, position, str)) if hunk.old else []
    return places[0] if len(places) == 1 else None


def _by_context(lines: list[str], hunk: Hunk, position: int) -> int | None:
    """The rule of codex-rs/apply-patch in github.com/openai/codex: the first fit, with ever less regard for spaces."""

    def first(wanted: list[str], start: int) -> int | None:
        fits = (_places(lines, wanted, start, form) for form in (str, str.rstrip, str.strip))
        return next((place for places in fits for place in places), None)

    for anchor in hunk.anchors:
        if (found := first([anchor], position)) is None:
            return None
        position = found + 1
    return first(hunk.old, max(position, len(lines) - len(hunk.old)) if hunk.at_end else position)


def _places(lines: list[str], wanted: list[str], start: int, form: Callable[[str], str]) -> Iterator[int]:
    text, sought = ("\0" + "\0".join(map(form, part)) + "\0" for part in (lines[start:], wanted))
    found = text.find(sought)
    for _ in range(2):  # nobody needs a third
        if found >= 0:
            yield start + text.count("\0", 0, found)
            found = text.find(sought, found + 1)


def _add(hunk: Hunk, line: str) -> bool:
    """False if it is not a line of a hunk. An empty one is context that has lost its space."""
    mark, text = (" ", line) if line == "\n" else (line[:1], line[1:])
    if mark in (" ", "-"):
        hunk.old.append(text)
    if mark in (" ", "+"):
        hunk.new.append(text)
    return mark in (" ", "-", "+")


def _diffs(patch: str, strip: int | None) -> Iterator[Edit]:
    def path(name: str) -> str:
        return re.sub(r"^[ab]/", "", name) if strip is None else name.split("/", strip)[-1]

    parts = _FILE_HEADS.split(patch)
    for old, new, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        hunks = hunks_in(body)
        if new == _NO_FILE:
            yield Delete(path(old))
        elif old == _NO_FILE and hunks:
            yield Write(path(new), "".join(hunks[0].new))
        else:
            yield Patch(path(new), hunks)


def _sections(patch: str) -> Iterator[Edit]:
    parts = _SECTION.split(patch.partition(f"\n{_END}")[0] + "\n")
    for verb, path, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        if verb == "Delete":
            yield Delete(path.strip())
        elif verb == "Add":
            yield Write(path.strip(), "".join(line[1:] for line in lines_of(body) if line.startswith("+")))
        else:
            yield _update(path.strip(), lines_of(body))


def _update(path: str, lines: list[str]) -> Edit:
    moved_to, hunks = None, [Hunk([], [])]
    for line in lines:
        last = hunks[-1]
        if line.startswith(_MOVE):
            moved_to = line.removeprefix(_MOVE).strip()
        elif line.startswith("@@"):
            anchors = (line[3:],) if line[2:].strip() else ()
            hunks.append(Hunk([], [], anchors=anchors if last.old or last.new else last.anchors + anchors))
        elif line.startswith(_END_OF_FILE):
            hunks[-1] = Hunk(last.old, last.new, anchors=last.anchors, at_end=True)
        elif not _add(last, line):
            return UnknownChange(path)
    return Patch(path, [hunk for hunk in hunks if hunk.old or hunk.new], moved_to)
