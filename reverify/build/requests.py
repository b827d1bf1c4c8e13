"""What a process that holds a kernel can ask to have built, as plain data, and what came of it."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import StringConstraints

from schemas import Reason
from schemas.ids import content_id
from schemas.record import Record

RelativePath = Annotated[str, StringConstraints(pattern=r"^(?:[\w+-][\w.+-]*/)*[\w+-][\w.+-]*$")]

ARTIFACT = "library.so"
"""The one file that a build leaves, whatever it holds."""

_NAMED_BY_HAND = re.compile(r"PYBIND11_MODULE\s*\(\s*(?!TORCH_EXTENSION_NAME\b)\w|PyInit_|TORCH_LIBRARY")


class Extension(Record):
    """One call of `load_inline` or `load`."""

    name: str
    files: dict[RelativePath, str]
    """The sources, and the headers beside them."""
    sources: list[RelativePath]
    cflags: list[str] = []
    cuda_cflags: list[str] = []
    ldflags: list[str] = []
    include_paths: list[str] = []
    with_cuda: bool = False
    arch_list: str | None = None
    """The solution's own TORCH_CUDA_ARCH_LIST."""

    def key(self, *context: object) -> str:
        """The build's key in the cache.

        The extension's name is part of it only where the build depends on that name.
        """
        return content_id(self.model_dump(exclude=None if self._needs_its_name else {"name"}), *context)

    def module_name(self, key: str) -> str:
        return self.name if self._needs_its_name else f"extension_{key}"

    @property
    def _needs_its_name(self) -> bool:
        return not self.name.isidentifier() or any(map(_NAMED_BY_HAND.search, self.files.values()))


class Compilation(Record):
    """One run of a compiler that a solution would have started itself."""

    program: str
    arguments: list[str]
    """They name the files below, and ARTIFACT as the output."""
    files: dict[RelativePath, str]
    environment: dict[str, str] = {}
    with_cuda: bool = False

    def key(self, *context: object) -> str:
        return content_id(self.model_dump(), *context)


BuildRequest = Extension | Compilation


class Built(Record):
    module_name: str = ""
    library: Path | None = None
    method: str | None = None
    why_stock: str | None = None
    """What kept it from the thin build."""
    cpu_s: float = 0.0
    failure: Reason | None = None
    missing: str | None = None
    """The language whose tools this machine lacks."""
    output: str = ""
    """What the compiler printed, or what kept it from running."""
