"""Replaying what a shell script does to files: here-documents, copies, patches and simple edits."""

import re
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

from pipeline.ingest.transcripts import git, programs
from pipeline.ingest.transcripts.actions import Read, Shell, UnknownChange, Write
from pipeline.ingest.transcripts.patches import edits_in
from pipeline.ingest.transcripts.paths import ANY, name_of, resolved
from pipeline.ingest.transcripts.python_edits import line_raised_in, replay_python
from pipeline.ingest.transcripts.sed import edits_in_place, replay_sed
from pipeline.ingest.transcripts.shell_syntax import VARIABLE, WILDCARD, Command, commands_in
from pipeline.ingest.transcripts.workspace import MOST_FILE_CHARS, File, Lineage, Workspace

_OPENING, _CLOSING = ("if", "for", "while", "until", "case"), ("fi", "done", "esac")
_KEYWORDS = ("if", "while", "until", "then", "else", "elif", "do", "!", "{", "}", *_CLOSING)
_WENT_WRONG = re.compile(
    r"^(?:\S*sh: )?(?:\S+ )?(?:line \d+: )?(?:(?:cd|cp|mv|cat|tee|sed|mkdir): |syntax error|\S+: Permission denied"
    r"|\S+: No such file|\S+: Read-only)|patch does not apply|hunks? FAILED|corrupt patch|verification failed",
    re.MULTILINE,
)
_LINE_RANGE = re.compile(r"(\d{1,9}),(\d{1,9})p")
_MOST_SCRIPTS = 20


class Text(NamedTuple):
    """What flows through a pipe."""

    text: str
    is_sure: bool


@dataclass
class Runs:
    """The commands of a script that could run a kernel."""

    words: list[str] = field(default_factory=list)
    files: dict[str, File] | None = None
    """As they were at the last of those commands. None if there was none."""


def replay_shell(shell: Shell, workspace: Workspace, *, succeeded: bool, result: str) -> Runs:
    """`succeeded` says whether the script is known to have ended with the status 0."""
    start = workspace.folder
    workspace.folder = resolved(shell.folder, start) if shell.folder else start
    sure = shell.is_certain and not _WENT_WRONG.search(result)
    script = _Script(workspace, shell.output if sure else None, result)
    script.run(shell.script, sure=sure, succeeded=succeeded)
    if not shell.keeps_folder:
        workspace.folder = start
    return script.runs


class _Script:
    def __init__(self, workspace: Workspace, output: str | None, result: str) -> None:
        self.runs = Runs()
        self._workspace = workspace
        self._output = output
        self._result = result
        self._variables: dict[str, str] = {}
        self._scripts = 0

    def run(self, script: str, *, sure: bool, succeeded: bool = False) -> None:
        self._scripts += 1
        if self._scripts > _MOST_SCRIPTS or (commands := commands_in(script)) is None:
            self._workspace.doubt_all()
            return
        if sum(command.words[:1] != ["cd"] for command in commands) > 1:
            self._output = None
        self._run_all(commands, sure=sure, succeeded=succeeded)

    def _run_all(self, commands: list[Command], *, sure: bool, succeeded: bool) -> None:
        workspace, folders = self._workspace, []
        blocks, reached, piped = 0, True, None
        last_list = max(
            (n for n, command in enumerate(commands) if command.after not in ("&&", "|")), default=0
        )
        for number, command in enumerate(commands):
            if command.bracket == "(":
                folders.append(workspace.folder)
                sure &= not any(
                    later.bracket == ")" for later in commands[number + 1 : number + 2]
                )  # a function
            elif command.bracket and folders:
                workspace.folder = folders.pop()
            self._run_all(command.inner, sure=False, succeeded=False)
            keywords = list(takewhile(_KEYWORDS.__contains__, command.words))
            blocks += sum((w in _OPENING) - (w in _CLOSING) for w in command.words[: len(keywords) + 1])
            reached = reached if command.after in ("&&", "|") else command.after != "||"
            ended_well = succeeded and number >= last_list and commands[last_list].after != "||"
            has_run = sure and blocks <= 0 and (reached or ended_well)
            words = command.words[len(keywords) :]
            piped = self._command(command, words, piped if command.after == "|" else None, sure=has_run)
            reached &= not words or words[0] in programs.INFALLIBLE or bool(re.match(r"\w+=", words[-1]))

    def _command(
        self, command: Command, written: list[str], given: Text | None, *, sure: bool
    ) -> Text | None:
        """Returns its output, where that is known."""
        words = list(map(self._expanded, written))
        for word in words if words[:1] == ["export"] or not programs.unwrapped(words) else ():
            if assignment := re.fullmatch(r"(\w+)=(.*)", word, re.DOTALL):
                self._variables[assignment[1]] = assignment[2] if sure else WILDCARD
        if words[:1] == ["for"] and words[1:]:
            self._variables.pop(words[1], None)
        is_literal = not any(WILDCARD in word for word in words)
        redirects = [(kind, self._expanded(word).replace(WILDCARD, ANY)) for kind, word in command.redirects]
        if command.document is not None:
            given = Text(command.document, command.document_is_sure)
        for kind, word in redirects:
            given = self._text_of(word) if kind == "<" else given
        program, *arguments = [word.replace(WILDCARD, ANY) for word in programs.unwrapped(words)] or [""]
        output = self._program(name_of(program), arguments, given, sure=sure, is_literal=is_literal)
        if "/" in program and program.endswith(".sh"):
            self._saved_script(program, sure=sure)
        for kind, word in redirects:
            if ">" in kind and not kind.endswith("&") and not word.startswith("/dev/"):
                is_output = kind.lstrip("1") in (">", ">>", ">|")
                self._write(word, output if is_output else None, append=kind.endswith(">>"), sure=sure)
        if program and name_of(program) not in programs.INERT:
            self.runs = Runs([*self.runs.words, *arguments], dict(self._workspace.files))
        return output

    def _program(
        self, program: str, arguments: list[str], given: Text | None, *, sure: bool, is_literal: bool
    ) -> Text | None:
        workspace, operands = self._workspace, programs.operands_of(arguments)
        subcommand = git.subcommand_in(arguments) if program == "git" else []
        if program in programs.READERS and not (program == "sed" and edits_in_place(arguments)):
            self._look(program, arguments)
        if program in ("cd", "pushd", "popd"):
            folder = operands[0] if operands and sure else ANY
            workspace.folder = resolved(folder, workspace.folder)
        elif program == "cat" and arguments == operands:
            parts = list(map(self._text_of, operands)) or [given]
            known = [part for part in parts if part]
            fits = len(known) == len(parts) and sum(len(part.text) for part in known) <= MOST_FILE_CHARS
            return Text("".join(p.text for p in known), all(p.is_sure for p in known)) if fits else None
        elif program == "echo" and arguments[:1] == operands[:1] and "\\" not in "".join(arguments):
            return Text(" ".join(arguments) + "\n", is_literal)
        elif program == "tee":
            for path in operands:
                self._write(path, given, append="-a" in arguments, sure=sure)
            return given
        elif program in ("cp", "mv") and len(operands) > 1:
            self._copy(
                operands[:-1], operands[-1], moves=program == "mv", sure=sure and "-n" not in arguments
            )
        elif program == "rm":
            for path in operands if sure else ():
                workspace.delete(path)
        elif program == "sed" and edits_in_place(arguments):
            replay_sed(arguments, workspace, sure=sure and is_literal)
        elif program in ("patch", "apply_patch"):
            self._patch(program, arguments, given, sure=sure)
        elif subcommand[:1] == ["apply"]:
            self._patch(program, subcommand[1:], given, sure=sure and subcommand == arguments)
        elif program == "git":
            git.replay_git(arguments, workspace, sure=sure and not git.WENT_WRONG.search(self._result))
        elif programs.PYTHON.fullmatch(program):
            self._python(arguments, given, sure=sure and is_literal)
        elif program in programs.SHELLS:
            self._shell(arguments, given, sure=sure and is_literal)
        else:
            for change in programs.unknown_changes(program, arguments):
                workspace.apply(change)
        return None

    def _look(self, program: str, arguments: list[str]) -> None:
        paths = [word for word in programs.operands_of(arguments) if re.fullmatch(r"[\w./*~-]+\.\w+", word)]
        lines = self._output.removesuffix("\n").split("\n") if self._output and len(paths) == 1 else []
        span = _LINE_RANGE.fullmatch(arguments[1]) if program == "sed" and arguments[:-2] == ["-n"] else None
        if lines and program == "cat" and arguments == paths:
            self._workspace.read(Read(paths[0], [*lines, ""], total=len(lines) + 1))
        elif lines and span and int(span[1]) + len(lines) <= int(span[2]):  # the file ended first
            self._workspace.read(Read(paths[0], [*lines, ""], int(span[1]), int(span[1]) + len(lines)))
        elif lines and span:
            self._workspace.read(Read(paths[0], lines, int(span[1])))
        else:
            self._workspace.reads += map(self._workspace.key, paths)

    def _write(self, path: str, output: Text | None, *, append: bool, sure: bool) -> None:
        if output is None or (not (sure and output.is_sure) and append):
            self._workspace.lose(path)
        elif append:
            self._workspace.apply(Write(path, output.text, append=True))
        else:
            self._workspace.put(path, File(output.text, Lineage(in_doubt=not (sure and output.is_sure))))

    def _copy(self, sources: list[str], target: str, *, moves: bool, sure: bool) -> None:
        workspace = self._workspace
        for source in sources:
            into_folder = target.endswith("/") or "." not in name_of(target).strip(".") or len(sources) > 1
            path = f"{target}/{name_of(source)}" if into_folder and name_of(target) != ANY else target
            if "." not in name_of(source).strip("."):  # a folder, or whatever a variable names
                workspace.doubt_all(under=target)
            if sure and ANY not in name_of(source):
                workspace.copy(source, path)
            else:
                workspace.lose(path)
            if moves and sure:
                workspace.delete(source)

    def _patch(self, program: str, arguments: list[str], given: Text | None, *, sure: bool) -> None:
        if {"--check", "--dry-run", "--stat"} & set(arguments):
            return
        operands = programs.operands_of(arguments)
        if given is None and operands:
            patch = operands.pop()
            given = Text(patch, True) if program == "apply_patch" else self._text_of(patch)
        strip = next((int(word[2:]) for word in arguments if re.fullmatch(r"-p\d", word)), None)
        is_plain = not operands and all(
            re.fullmatch(r"-p\d|-[is]|[^-].*", word, re.DOTALL) for word in arguments
        )
        for edit in [*edits_in(given.text if given else "", strip), *map(UnknownChange, operands)]:
            self._workspace.apply(edit, sure=sure and is_plain and bool(given and given.is_sure))

    def _python(self, arguments: list[str], given: Text | None, *, sure: bool) -> None:
        operands = programs.operands_of(arguments)
        if "-m" in arguments and operands:
            self._program(
                operands[0], arguments[arguments.index("-m") + 2 :], None, sure=False, is_literal=False
            )
        elif "-c" in arguments and operands:
            line = line_raised_in("<string>", self._result)
            replay_python(operands[0], self._workspace, operands[1:], sure=sure, raised_at=line)
        elif script := self._text_of(operands[0]) if operands and "-" not in arguments else given:
            name = name_of(operands[0]) if operands and "-" not in arguments else "<stdin>"
            line = line_raised_in(name, self._result)
            replay_python(
                script.text, self._workspace, operands, sure=sure and script.is_sure, raised_at=line
            )

    def _shell(self, arguments: list[str], given: Text | None, *, sure: bool) -> None:
        folder, operands = self._workspace.folder, programs.operands_of(arguments)
        if operands and any(re.fullmatch(r"-\w*c", word) for word in arguments):
            self.run(operands[0], sure=sure)
        elif operands:
            self._saved_script(operands[0], sure=sure)
        elif given:
            self.run(given.text, sure=sure and given.is_sure)
        self._workspace.folder = folder

    def _saved_script(self, path: str, *, sure: bool) -> None:
        """Replays a script that the agent wrote. Any other is taken to be the harness's, and to edit nothing."""
        folder = self._workspace.folder
        if (file := self._workspace.get(path)) and file.is_changed:
            self.run(file.text, sure=sure and file.is_sure)
        self._workspace.folder = folder

    def _text_of(self, path: str) -> Text | None:
        return Text(file.text, file.is_sure) if (file := self._workspace.get(path)) else None

    def _expanded(self, word: str) -> str:
        """Expands a shell word, with `WILDCARD` for whatever is unknown."""
        known = self._variables | {"PWD": self._workspace.folder or "."} if "\0" in word else {}
        return VARIABLE.sub(lambda name: known.get(name[1], WILDCARD)[:4096], word) if known else word
