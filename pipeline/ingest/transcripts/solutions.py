"""Which of the agent's files are its kernel, and which others that kernel needs."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass

from pipeline.ingest.accounts.code import kernel_of
from pipeline.ingest.transcripts.fences import has_device_code, is_kernel
from pipeline.ingest.transcripts.paths import is_scratch, is_source, name_of
from pipeline.ingest.transcripts.workspace import File
from pipeline.restore import Restoration
from schemas import Damage, Fidelity, Kernel, SourceFile

_ENTRY_NAMES = ("submission.py", "solution.py", "model_new.py")
_NOT_A_SOLUTION = re.compile(r"test|bench|debug|dbg|check|prof|^reference\.py|^eval\.py", re.IGNORECASE)
_IMPORT = re.compile(r"^[ \t]*(?:from[ \t]+\.*([\w.]*)[ \t]+)?import[ \t]+([\w., ]+)", re.MULTILINE)


@dataclass(frozen=True)
class Version:
    """A solution at one moment. Whether it is exact is settled last, since the log may yet contradict it."""

    path: str
    entry: File
    others: tuple[tuple[str, File], ...] = ()
    """By their paths from the entry's folder."""

    @property
    def is_sure(self) -> bool:
        return self.entry.is_sure and all(file.is_sure for _, file in self.others)

    @property
    def texts(self) -> tuple[str, ...]:
        return self.entry.text, *(file.text for _, file in self.others)

    def kernel(self) -> Kernel:
        """The kernel. If edits were lost, it is not the same kernel as its last known text, and gets another id."""
        text, files = self.entry.text, [SourceFile(path=path, source=file.text) for path, file in self.others]
        if self.is_sure:
            return kernel_of(text, files=files)
        if not text:
            text = f"# The log does not show the text of {name_of(self.path)!a}.\n"
            return kernel_of(text, Restoration(text, Fidelity.DAMAGED, damage=Damage.TEXT_MISSING))
        damage = Restoration(text, Fidelity.DAMAGED, damage=Damage.EDITS_LOST)
        return kernel_of(text + "\n# Later edits are lost.\n", damage, files)


def is_entry(path: str, file: File) -> bool:
    """Whether the file is a solution's entry. If its text is unknown, its name alone decides."""
    if not file.text:
        return not file.is_sure and name_of(path) in _ENTRY_NAMES
    return path.endswith(".py") and is_kernel(file.text)


def names_other_sources(text: str) -> bool:
    return re.search(r"\.(?:cu|cpp)[\"']", text) is not None


def is_about_kernels(path: str, file: File) -> bool:
    return path.endswith((".cu", ".cuh")) or (is_source(path) and has_device_code(file.text))


def chosen_among(entries: list[str], files: Mapping[str, File], task: str) -> str | None:
    """The file that the task asks for, else the agent's last kernel. `entries` are in the order of their changes."""

    def is_asked(path: str) -> bool:
        return re.search(rf"(?<![\w.-]){re.escape(name_of(path))}", task) is not None

    def rank(path: str) -> tuple[bool, int, bool]:
        parts = path.split("/")
        named = sum("/".join(parts[-length:]) in task for length in range(1, len(parts) + 1))
        return is_asked(path), named, not is_scratch(path)

    changed = (path for path, file in files.items() if file.is_changed and path.endswith(".py") and file.text)
    asked = [path for path in entries if is_asked(path)] or [
        path for path in changed if is_asked(path) and not _NOT_A_SOLUTION.search(name_of(path))
    ]
    candidates = asked or [path for path in entries if not _NOT_A_SOLUTION.search(name_of(path))]
    return max(reversed(candidates), key=rank, default=None)


def version_of(path: str, files: Mapping[str, File]) -> Version:
    """The entry, with the agent's files that it imports, includes or names, directly or through others."""
    folder, found, waiting = posixpath.dirname(path), {path}, [path]
    sources = [
        other
        for other, file in files.items()
        if file.is_changed and is_source(other) and other.startswith("/") == path.startswith("/")
    ]
    while waiting and len(found) <= len(sources):
        user = waiting.pop()
        needed = [other for other in sources if other not in found and _needs(user, files[user].text, other)]
        found.update(needed)
        waiting += needed
    others = sorted((posixpath.relpath(f"/{other}", f"/{folder}"), other) for other in found - {path})
    return Version(path, files[path], tuple((name, files[other]) for name, other in others))


def _needs(user: str, text: str, other: str) -> bool:
    name, folder = name_of(other), posixpath.dirname(user)
    if name.removesuffix(".py") not in text:
        return False
    is_inside = other.startswith(f"{folder}/") or not folder
    if not other.endswith(".py"):
        return re.search(rf"[\"'/<]{re.escape(name)}[\"'>]", text) is not None and (
            is_inside or other in text
        )
    module = other.removeprefix(f"{folder}/").removesuffix(".py").replace("/", ".")
    return is_inside and any(
        module in (package, *(f"{package}.{word}".lstrip(".") for word in re.findall(r"[\w.]+", names)))
        for package, names in _IMPORT.findall(text)
    )
