"""From a tool call to its actions. Agents name their tools freely, so this goes mostly by the arguments."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

from pipeline.ingest.accounts.values import as_bool, as_dicts, as_int
from pipeline.ingest.transcripts import actions as do
from pipeline.ingest.transcripts.conversation import ToolUse
from pipeline.ingest.transcripts.fences import is_kernel, kernel_in
from pipeline.ingest.transcripts.patches import edits_in, hunks_in
from pipeline.ingest.transcripts.paths import is_source

# Keys are compared in lower case and without underscores, so that `filePath` is `file_path`.
_PATHS = ("path", "filepath", "filename", "file", "targetfile", "absolutepath", "notebookpath")
_CONTENTS = ("content", "contents", "filetext", "text", "code")
_COMMANDS = ("keystrokes", "command", "commands", "cmd", "script")
_FOLDERS = ("workdir", "cwd", "directory", "dirpath", "workingdirectory")
_RANGES = ("offset", "limit", "viewrange", "startline", "endline")
_POLLS = ("wait", "writestdin", "bashoutput", "taskoutput")
_SHOWS = re.compile("read|view|cat|open")
_RUNS = re.compile("run|exec|test|compile|check|eval|submit|profile|bench")
_CHANGES = re.compile("edit|write|replace|modify|update|create|save|insert|append|move|copy|format")
_SEARCHES = re.compile("list|grep|search|glob|find|^ls$")
_NUMBERED = re.compile(r"^ *(\d{1,9})(?:\t|→|\| ?|: ?|$)(.*)$", re.MULTILINE)
_SURELY_WHOLE_CHARS, _SURELY_WHOLE_LINES = 40_000, 2000  # tools cut longer files, not always saying so

Arguments = dict[str, Any]


def actions_of(call: ToolUse) -> list[do.Action]:
    tool, named = _plain(call.tool), _by_plain_key(call.arguments)
    texts = {key: value for key, value in named.items() if isinstance(value, str)}
    path, command = _first(texts, _PATHS), _first(named, _COMMANDS)
    actions: list[do.Action] = []
    if tool in _POLLS:
        actions = [do.Poll(), do.Shell(texts.get("chars", ""), is_certain=False)]
    elif path:
        actions = list(_on_file(call, texts.get("command", tool).lower(), path, named))
    elif "patch" in tool or texts.get("input", "").startswith("*** Begin Patch"):
        actions = list(edits_in("\n".join(texts.values()) or _script_of(command)))
    elif command is not None:
        folder = _first(texts, _FOLDERS)
        actions = [
            do.Shell(_script_of(command), folder, keeps_folder="keystrokes" in named or call.tool == "Bash")
        ]
    elif code := texts.get("kernelcode"):
        actions = [do.Offer(code)]
    elif "python" in tool and not any(map(kernel_in, texts.values())) and ".write" in "".join(texts.values()):
        actions = [do.Python("\n".join(texts.values()))]
    elif code := next((text for key, text in texts.items() if key != "prompt" and is_kernel(text)), None):
        actions = [do.Offer(kernel_in(code) or code)]
    elif "python" in tool:
        actions = [do.Python("\n".join(texts.values()))]
    elif _CHANGES.search(tool):  # a tool that we do not know
        actions = [do.UnknownChange(text) for text in texts.values() if "\n" not in text and is_source(text)]
    return [*actions, do.Submit()] if "submit" in tool else actions


def shown_in(path: str, result: str, *, is_ranged: bool) -> do.Read:
    """The lines that a tool for reading gave, with numbers or without."""
    numbered = _NUMBERED.findall(result)
    is_short = len(result) < _SURELY_WHOLE_CHARS and result.count("\n") < _SURELY_WHOLE_LINES - 10
    is_whole = is_short and not is_ranged and not re.search(r"(?i)truncated|more lines|clipped", result)
    first = int(numbered[0][0]) if numbered else 1
    in_order = [int(number) for number, _ in numbered] == list(range(first, first + len(numbered)))
    has_numbers = numbered and in_order and 2 * len(numbered) > result.count("\n") - 6
    lines = [line for _, line in numbered] if has_numbers else result.split("\n")
    if not has_numbers and not is_whole:
        return do.Read(path)
    if is_whole and lines[-1]:
        lines.append("")
    start = first if has_numbers else 1
    return do.Read(
        path, lines, start, len(lines) if is_whole and start == 1 else None, may_be_wrapped=not has_numbers
    )


def _on_file(call: ToolUse, verb: str, path: str, named: Arguments) -> Iterator[do.Action]:
    edits = [_by_plain_key(edit) for edit in as_dicts(named.get("edits"))] or [named]
    replacements = [_replacement(path, edit, call.tool) for edit in edits]
    content, line = _first(named, _CONTENTS), as_int(named.get("insertline"))
    inserted = _first(named, ("inserttext", "newstr"))
    if all(replacements):
        yield from filter(None, replacements)
    elif line is not None and isinstance(inserted, str):
        yield do.Insert(path, line, inserted)
    elif isinstance(diff := _first(named, ("diff", "patch")), str):
        yield from _diff_of_one_file(path, diff, str(named.get("type")))
    elif isinstance(content, str) and not re.search("insert|edit|patch|replace", verb):
        yield do.Write(path, content, append="append" in verb or named.get("mode") in ("a", "append"))
    elif _SHOWS.search(verb):
        is_ranged = any(named.get(key) for key in _RANGES)
        yield shown_in(path, call.result, is_ranged=is_ranged) if call.result else do.Read(path)
    elif _RUNS.search(verb):
        yield do.Offer(path=path)
    elif re.search("delete|remove", verb + str(named.get("type"))):
        yield do.Delete(path)
    elif not _SEARCHES.search(verb):
        yield do.UnknownChange(path)


def _replacement(path: str, edit: Arguments, tool: str) -> do.Replace | do.Write | None:
    for suffix in ("str", "string", "text", ""):
        old, new = edit.get(f"old{suffix}"), edit.get(f"new{suffix}") or ""
        if isinstance(old, str) and isinstance(new, str):
            count = as_int(edit.get("expectedreplacements")) or 1
            everywhere = bool(as_bool(_first(edit, ("replaceall", "allowmultiple")))) or count > 1
            is_claudes = tool in ("Edit", "MultiEdit")
            return (
                do.Replace(path, old, new, everywhere, takes_line_end=is_claudes)
                if old
                else do.Write(path, new)
            )
    return None


def _diff_of_one_file(path: str, diff: str, operation: str) -> list[do.Edit]:
    if hunks := hunks_in(diff):
        return [do.Patch(path, hunks)]
    return edits_in(
        f"*** {'Add' if operation == 'create_file' else 'Update'} File: {path}\n{diff.rstrip(chr(10))}"
    )


def _script_of(command: object) -> str:
    if not isinstance(command, list):
        return str(command)
    words = list(map(str, command))
    if len(words) == 3 and words[1] in ("-c", "-lc"):
        return words[2]
    return "\n".join(words) if words and " " in words[0] else shlex.join(words)


def _plain(name: str) -> str:
    return name.lower().replace("_", "")


def _by_plain_key(arguments: object) -> Arguments:
    named = arguments if isinstance(arguments, dict) else {"input": arguments}
    return {_plain(key): value for key, value in named.items()}


def _first(named: Arguments, keys: tuple[str, ...]) -> Any:
    return next((named[key] for key in keys if named.get(key) is not None), None)
