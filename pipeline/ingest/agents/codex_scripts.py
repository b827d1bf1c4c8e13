"""Codex's `exec` tool takes JavaScript, which calls its other tools. The commands are read from its string literals."""

import re

from pipeline.ingest.reading.json_content import parse_json
from pipeline.ingest.transcripts import actions as do
from pipeline.ingest.transcripts.patches import edits_in

_STRING = r'"(?:[^"\\\n]|\\.)*+"|\'(?:[^\'\\\n]|\\.)*+\'|`(?:[^`\\]|\\[\s\S])*+`'
_LITERAL = re.compile(_STRING)
_COMMAND, _FOLDER = (re.compile(rf'\b{key}"?\s*:\s*({_STRING})\s*[,}}]') for key in ("cmd", "workdir"))
_BRANCHES = re.compile(r"\b(?:if|for|while|map|forEach)\b")
_PRINTS_OUTPUT = re.compile(r"\btext\(\w+\.output\)")
_UNKNOWN_FOLDER = "*"


def actions_in(script: str, output: str | None) -> list[do.Action]:
    """`output` is all that the script printed, if that is known."""
    code = _LITERAL.sub('""', script)
    actions: list[do.Action] = [do.Poll()] if "tools.write_stdin" in code else []
    if "tools.apply_patch" in code and output is None:  # one that was applied is reported by an event
        patches = [text for text in map(_value, _LITERAL.findall(script)) if "*** Begin Patch" in text]
        actions += [do.UnknownChange(edit.path) for patch in patches for edit in edits_in(patch)]
    if not (calls := code.count("tools.exec_command")):
        return actions
    commands, folders = _COMMAND.findall(script), set(_FOLDER.findall(script))
    folder = _value(*folders) if len(folders) == 1 else _UNKNOWN_FOLDER if "workdir" in script else None
    folder = folder and re.sub(r"\$\{[^}]*\}", _UNKNOWN_FOLDER, folder)
    until_last_call = code[: code.rindex("tools.exec_command")]
    if len(commands) != calls or _BRANCHES.search(until_last_call):
        texts = (text for text in map(_value, _LITERAL.findall(script)) if " " in text)
        return [
            *actions,
            *(do.Shell(text, folder, is_certain=False) for text in texts if "*** Begin Patch" not in text),
        ]
    is_plain = calls == code.count("text(") == 1 and _PRINTS_OUTPUT.search(code)
    return [
        *actions,
        *(
            do.Shell(
                _value(command),
                folder,
                is_certain=not _has_gaps(command),
                output=output if is_plain else None,
            )
            for command in commands
        ),
    ]


def _has_gaps(literal: str) -> bool:
    return literal.startswith("`") and "${" in literal


def _value(literal: str) -> str:
    """The value of a JavaScript string literal. An escape that JSON lacks stands for its own character."""
    inner = re.sub(r'\\([^\\"/bfnrtu])|(\\.)|"', lambda match: match[1] or match[2] or '\\"', literal[1:-1])
    try:
        return str(parse_json(f'"{inner}"'))
    except ValueError:
        return literal[1:-1]
