"""Splitting a shell script into simple commands, by the rules of POSIX sh and bash."""

import re
from dataclasses import dataclass, field

UNKNOWN = "\0\1"
"""Stands in a word for text that only running the script would tell."""
VARIABLE = re.compile("\0(\\w*)\1")
"""Stands in a word for a variable."""
WILDCARD = "\2"

_MOST_NESTING = 30
_SPACE = re.compile(r"(?:[ \t\r]|\\\n)+|#[^\n]*")
_OPERATOR = re.compile(r"&&|\|\||\|&|;;|[;&|()\n]")
_REDIRECT = re.compile(r"\d?(?:<<<|<<-?|>>|>\||[<>]&|[<>](?!\())|&>>?")
_PLAIN = re.compile(r"[^\s;&|()<>'\"\\$`*?]+")
_QUOTED = re.compile(r'[^"\\$`]+')
_NAME = re.compile(r"\$(?:(\w+)|\{(\w+)\})")
_OTHER_EXPANSION = re.compile(r"\$\{[^}]*\}?|\$[?!#@*$-]|`[^`]*`?|\$\(\((?:[^()]|\([^()]*\))*\)\)")
_C_STRING = re.compile(r"\$'(?:[^'\\]|\\.)*'?", re.DOTALL)
_EXPANDS = re.compile(r"\\.|(`|\$[\w({])", re.DOTALL)


@dataclass
class Command:
    """A parenthesis is a command by itself, with no words."""

    after: str = ";"
    """The operator before it."""
    words: list[str] = field(default_factory=list)
    redirects: list[tuple[str, str]] = field(default_factory=list)
    """Each operator with its word."""
    document: str | None = None
    """The text of its here-document."""
    document_is_sure: bool = True
    """False if that was never closed, or the shell expanded something in it."""
    bracket: str | None = None
    inner: list["Command"] = field(default_factory=list)
    """The commands inside its command substitutions."""


def commands_in(script: str) -> list[Command] | None:
    """None if it is nested too deeply to follow."""
    try:
        return _Parser(re.sub("[\0-\2]", "\ufffd", script)).commands(0)
    except RecursionError:
        return None


class _Parser:
    def __init__(self, script: str) -> None:
        self._script = script
        self._at = 0

    def commands(self, depth: int) -> list[Command]:
        """Up to the end, or to the parenthesis that closes a substitution."""
        if depth > _MOST_NESTING:
            raise RecursionError
        commands, open_brackets = [Command()], 0
        awaited: list[tuple[Command, str, bool, bool]] = []
        while self._at < len(self._script):
            command = commands[-1]
            if self._take(_SPACE):
                continue
            if redirect := self._take(_REDIRECT):
                self._take(_SPACE)
                start, word = self._at, self._word(command, depth)
                if (operator := redirect[0]).lstrip("0123456789") in ("<<", "<<-"):
                    is_quoted = word != self._script[start : self._at]
                    awaited.append((command, word, is_quoted, operator.endswith("-")))
                else:
                    command.redirects.append((operator, word))
            elif not (match := self._take(_OPERATOR)):
                command.words.append(self._word(command, depth))
            elif match[0] == ")" and depth and not open_brackets:
                break
            elif match[0] in "()":
                open_brackets += 1 if match[0] == "(" else -1
                commands += [Command(command.after, bracket=match[0]), Command(command.after)]
            else:
                while match[0] == "\n" and awaited:
                    self._here_document(*awaited.pop(0))
                if match[0] != "\n" or command.words or command.redirects or commands[-2:][0].bracket == ")":
                    commands.append(Command(";" if match[0] in ("\n", ";;") else match[0].replace("|&", "|")))
        for command, *_ in awaited:
            command.document, command.document_is_sure = "", False
        return [command for command in commands if command.words or command.redirects or command.bracket]

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._script, self._at):
            self._at = match.end()
        return match

    def _word(self, command: Command, depth: int) -> str:
        parts, start, is_quoted = [], self._at, False
        while character := self._script[self._at : self._at + 1]:
            if text := self._take(_QUOTED if is_quoted else _PLAIN):
                parts.append(text[0])
            elif character == '"':
                is_quoted = not is_quoted
                self._at += 1
            elif character == "\\":
                escaped = self._script[self._at + 1 : self._at + 2]
                parts.append("\\" * (is_quoted and escaped not in '"\\$`\n') + escaped.replace("\n", ""))
                self._at += 2
            elif character in "$`" or self._script.startswith(("<(", ">("), self._at):
                parts.append(self._expansion(command, depth, is_quoted=is_quoted))
            elif character == "'":
                end = self._script.find("'", self._at + 1)
                parts.append(self._script[self._at + 1 : end] if end >= 0 else UNKNOWN)
                self._at = end + 1 if end >= 0 else len(self._script)
            elif character in "*?":
                parts.append(WILDCARD)
                self._at += 1
            else:
                self._at += self._at == start and character not in ";&|()\n"  # a space of another kind
                break
        return "".join(parts) + UNKNOWN * is_quoted

    def _expansion(self, command: Command, depth: int, *, is_quoted: bool) -> str:
        if name := self._take(_NAME):
            return f"\0{name[1] or name[2]}\1"
        if self._take(_OTHER_EXPANSION) or (not is_quoted and self._take(_C_STRING)):
            return UNKNOWN
        if self._script[self._at + 1 : self._at + 2] != "(":
            self._at += 1
            return "$"
        self._at += 2
        command.inner += (inner := self.commands(depth + 1))
        program = inner[0].words[:1] if len(inner) == 1 else []
        return (
            "\0PWD\1" if program == ["pwd"] else f"/tmp/tmp.{UNKNOWN}" if program == ["mktemp"] else UNKNOWN
        )

    def _here_document(self, command: Command, end: str, is_quoted: bool, loses_tabs: bool) -> None:
        tabs = "\t*" if loses_tabs else ""
        closing = re.compile(f"^{tabs}{re.escape(end)}$\n?", re.MULTILINE).search(self._script, self._at)
        text = self._script[self._at : closing.start() if closing else None]
        self._at = closing.end() if closing else len(self._script)
        text = re.sub(r"(?m)^\t+", "", text) if loses_tabs else text
        command.document_is_sure = bool(closing) and (is_quoted or not any(_EXPANDS.findall(text)))
        command.document = (
            text if is_quoted else re.sub(r"\\([\\$`])|\\\n", lambda match: match[1] or "", text)
        )
