"""What the verifier asks of a language."""

from __future__ import annotations

import importlib.util
import re
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from reverify.build.client import BuildClient
    from reverify.errors import NotVerifiedError
    from reverify.toolchain import Toolchain
    from schemas.verification import MachineCode


class Language:
    """A language that is only a Python package needs no more than the five attributes."""

    name: str
    """As in `Solution.language`, and in `verifications.missing`."""
    title: str
    """As `pipeline doctor` lists it."""
    marks = ""
    """A pattern that its sources show. The empty one matches any source."""
    module: str | None = None
    """The Python module that it needs."""
    advice = ""
    """How to get it."""
    headers: str | None = None
    """A pattern for the paths by which its C++ headers are included."""
    needs_gpu = False
    compiles_ahead = False
    """Whether `prepare_ahead` does anything."""

    def detect(self, source: str) -> bool:
        return re.search(self.marks, source) is not None

    def missing(self, toolchain: Toolchain) -> str | None:
        """What this machine lacks for it, and how to get that."""
        return None if self.module is None or is_installed(self.module) else self.advice

    def include_paths(self) -> list[Path]:
        """Folders that every compiler should search, and that contained processes may read."""
        return []

    def environment(self) -> dict[str, str]:
        """Variables that contained processes get."""
        return {}

    def has_header(self, header: str) -> bool:
        return self.headers is not None and re.fullmatch(self.headers, header) is not None

    # The rest runs in the process that holds the solution.

    def install(self, builds: BuildClient) -> None:
        """Before the solution is loaded: route its builds through `builds`, which makes each of them once."""

    def prepare_ahead(self, call: Callable[[], object], folder: Path) -> None:
        """Compile without a GPU, into the folder. `call` runs the model on tensors that have shapes but no data."""

    def adopt(self, folder: Path) -> None:
        """In a runner: take over what `prepare_ahead` left."""

    def noting_launches(self, launched: list[MachineCode]) -> AbstractContextManager[object]:
        """Meanwhile, add what each launch is made of. Code that went through the builder is read there instead."""
        return nullcontext()

    def diagnose(self, error: BaseException) -> NotVerifiedError | None:
        """The verdict, if the error is this language's way of saying that a build failed."""
        return None


def is_installed(module: str) -> bool:
    try:
        return importlib.util.find_spec(module) is not None
    except ImportError:
        return False  # its parent package is absent
    except ValueError:
        return True  # imported already, though not from a file
