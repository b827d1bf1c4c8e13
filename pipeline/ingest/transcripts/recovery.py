"""Following an agent's kernels through its tool calls and messages."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from pipeline.ingest.transcripts import actions as do
from pipeline.ingest.transcripts.conversation import Conversation, Helper, ToolUse
from pipeline.ingest.transcripts.fences import kernel_in
from pipeline.ingest.transcripts.outputs import Output, output_of
from pipeline.ingest.transcripts.paths import is_source, name_of, resolved
from pipeline.ingest.transcripts.python_edits import replay_python
from pipeline.ingest.transcripts.saved import SavedFiles
from pipeline.ingest.transcripts.shell import replay_shell
from pipeline.ingest.transcripts.solutions import (
    Version,
    chosen_among,
    is_about_kernels,
    is_entry,
    names_other_sources,
    version_of,
)
from pipeline.ingest.transcripts.tools import actions_of
from pipeline.ingest.transcripts.usage import Usage
from pipeline.ingest.transcripts.workspace import File, Workspace
from schemas import CallKind

_MOST_NESTING = 5
_MOST_ENTRIES_AT_ONCE = 8


@dataclass
class Effect:
    """What one call did."""

    kind: CallKind = CallKind.OTHER
    version: Version | None = None
    """The solution that it carried, wrote or ran."""
    output: Output | None = None
    reads: list[str] = field(default_factory=list)
    writes: list[str] = field(default_factory=list)


class Recovery:
    def __init__(self, task: str, saved: SavedFiles | None = None) -> None:
        self.workspace = Workspace(saved.text_of) if saved else Workspace()
        self.is_about_kernels = False
        self.set_aside = Usage()
        """What was spent by subagents whose own logs hold no kernel, and so become no runs."""
        self._task = task
        self._saved = saved
        self._entries: dict[str, None] = {}
        """The files that hold a kernel, or once did. The most recently changed is last."""
        self._last_edit: Effect | None = None
        self._last_run: Version | None = None
        self._submitted: Version | None = None
        self._last_offer: Version | None = None
        self._last_fenced: Version | None = None
        self._depth = 0

    def said(self, message: str | None) -> Version | None:
        """The kernel in a message."""
        if code := kernel_in(message or ""):
            self._last_fenced, self.is_about_kernels = Version("", File(code)), True
        return self._last_fenced if code else None

    def called(self, call: ToolUse, **place: int) -> Effect:
        """`place` has the call's turn and its position there."""
        workspace = self.workspace
        workspace.now, workspace.reads, workspace.writes = call.at, [], []
        workspace.folder = resolved(call.folder, "") if call.folder else workspace.folder
        effect = Effect(reads=workspace.reads, writes=workspace.writes)
        for action in actions_of(call) if call.actions is None else call.actions:
            self._act(action, call, effect)
            self._note_changes(effect)
        if effect.kind in (CallKind.RUN, CallKind.CHECK, CallKind.SUBMIT):
            self._judge(call, effect, place)
        for later in call.then:
            self._act(later, ToolUse(call.tool), Effect())
        self.helped(call.helpers)
        return effect

    def helped(self, helpers: Iterable[Helper]) -> None:
        """Replay what subagents did. Their attempts belong to their own runs."""
        for helper in helpers:
            conversation = helper.load() if self._depth < _MOST_NESTING else None
            if conversation is None:
                self.workspace.doubt_all()
            else:
                self._follow(conversation, is_own=helper.is_own)

    def final(self, calls: Iterable[ToolUse]) -> Version | None:
        """What was submitted, else the file that the task asks for, else the agent's last kernel."""
        if self._submitted:
            return self._submitted
        self._take_saved_files(calls)
        if version := self._present():
            self._credit_last_edit(version)
        return version or self._last_offer or self._last_fenced

    def _act(self, action: do.Action, call: ToolUse, effect: Effect) -> None:
        workspace, result = self.workspace, call.result or ""
        match action:
            case do.Shell():
                script = replace(action, is_certain=action.is_certain and not call.is_pending)
                runs = replay_shell(script, workspace, succeeded=call.ok is True, result=result)
                effect.kind = CallKind.COMMAND if effect.kind is CallKind.OTHER else effect.kind
                self._note_changes(effect)
                if runs.files is not None and (version := self._present(runs.files, runs.words)):
                    effect.kind, effect.version = CallKind.RUN, version
            case do.Python():
                replay_python(
                    action.script,
                    workspace,
                    sure=not call.is_pending,
                    raised_at=0 if "Traceback" in result else None,
                )
                effect.kind = CallKind.COMMAND
            case do.Poll():
                effect.kind, effect.version = CallKind.RUN, self._last_run
            case do.Read():
                workspace.read(do.Read(action.path) if call.failed else action)
                effect.kind = CallKind.READ if effect.kind is CallKind.OTHER else effect.kind
            case do.Offer(code=str() as code):
                effect.kind, self.is_about_kernels = CallKind.CHECK, True
                effect.version = self._last_offer = Version("", File(code))
            case do.Offer():
                key = workspace.key(action.path or "")
                effect.kind = CallKind.CHECK
                effect.version = version_of(key, workspace.files) if key in workspace.files else None
            case do.Submit():
                effect.kind = CallKind.SUBMIT
                self._submitted = effect.version
            case _:
                effect.kind = CallKind.EDIT if effect.kind in (CallKind.OTHER, CallKind.READ) else effect.kind
                if not call.failed:
                    workspace.apply(action, sure=not call.is_pending)
                    self._note_written(action, effect)

    def _note_written(self, edit: do.Edit, effect: Effect) -> None:
        """A kernel that is written whole is an attempt as it stands, whatever becomes of the file."""
        if isinstance(edit, do.Write) and not edit.append and is_entry(edit.path, File(edit.text)):
            key = self.workspace.key(edit.path)
            files = {**self.workspace.files, key: File(edit.text)}
            if not (version := version_of(key, files)).others and not names_other_sources(edit.text):
                effect.version = version

    def _note_changes(self, effect: Effect) -> None:
        files = self.workspace.files
        for path in dict.fromkeys(effect.writes):
            if file := files.get(path):
                self.is_about_kernels |= is_about_kernels(path, file)
                if is_entry(path, file) or path in self._entries:
                    self._entries.pop(path, None)
                    self._entries[path], self.is_about_kernels, self._last_edit = None, True, effect
                elif self._entries and is_about_kernels(path, file):
                    self._last_edit = effect

    def _judge(self, call: ToolUse, effect: Effect, place: dict[str, int]) -> None:
        """A command counts as a run of the kernel if that has changed since the last run, or its output tells."""
        version, last = effect.version, self._last_run
        effect.output = output_of(call.result or "", **place)
        is_new = version is not None and (last is None or version.texts != last.texts)
        is_offer = effect.kind is not CallKind.RUN
        if version and (is_new or is_offer or effect.output.is_telling):
            self._last_run = version
        elif not is_offer and not effect.output.outcome:
            effect.kind, effect.version, effect.output = CallKind.COMMAND, None, None

    def _present(self, files: dict[str, File] | None = None, named: Iterable[str] = ()) -> Version | None:
        """The solution in these files. If a command names an entry, that one is taken."""
        files = self.workspace.files if files is None else files
        entries = [path for path in self._entries if path in files][-_MOST_ENTRIES_AT_ONCE:]
        names = {name_of(word) for word in named}
        path = chosen_among(
            [path for path in entries if name_of(path) in names], {}, self._task
        ) or chosen_among(entries, files, self._task)
        return version_of(path, files) if path else None

    def _credit_last_edit(self, final: Version) -> None:
        """A final kernel that was never run is an attempt of the call that made it."""
        edit, last = self._last_edit, self._last_run
        if edit and not edit.version and (last is None or last.texts != final.texts):
            edit.version = final

    def _follow(self, conversation: Conversation, *, is_own: bool) -> None:
        workspace = self.workspace
        own = workspace.folder, self._last_run, self._last_edit, self._submitted, self._last_offer
        alone = Recovery("")
        self._depth += 1
        for exchange in conversation.exchanges:
            alone.said(exchange.message)
            for call in exchange.calls:
                alone.called(replace(call, helpers=[]))
                self.called(call)
        self._depth -= 1
        workspace.folder, self._last_run, self._last_edit, self._submitted, self._last_offer = own
        self.set_aside += conversation.usage if is_own and not alone.is_about_kernels else Usage()

    def _take_saved_files(self, calls: Iterable[ToolUse]) -> None:
        """Takes in the copies beside the log.

        One that differs from the file's first text is taken as its final text.
        """
        if not self._saved:
            return
        workspace = self.workspace
        changed = [path for path, file in workspace.files.items() if file.is_changed and is_source(path)]
        for path, saved in self._saved.copies_of(changed).items():
            if saved.text != workspace.bases.get(path):
                workspace.files[path] = File(saved.text)
                self._saved.cite(saved)
                if is_entry(path, workspace.files[path]):
                    self._entries.setdefault(path)
        others = [] if self._entries else self._saved.python_files()
        said = "\n".join([self._task, *(call.arguments_text or "" for call in calls)]) if others else ""
        for saved in others:
            if saved.file.name in said and is_entry(saved.file.name, File(saved.text)):
                workspace.files[saved.file.name] = File(saved.text)
                self._entries[saved.file.name] = None
                self._saved.cite(saved)
        self.is_about_kernels |= bool(self._entries)
