"""What the name and the folder of a problem's file say of it."""

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from pipeline.errors import UsageError
from schemas.ids import content_id

_LEVEL = re.compile(r"(?:level|lvl|l)[ _-]?(\d{1,9})")
_NAME = re.compile(
    r"(?:(?:level|lvl|l)[_-]?(?P<level>\d{1,9})[_-]?)?(?:(?:problem|prob|p)[_-]?)?(?P<number>\d{1,9})"
    r"(?:[_-](?:ref|reference)|[_-](?P<title>.*))?"
)


class ProblemName(NamedTuple):
    level: int | None = None
    number: int | None = None
    is_titled: bool = True
    """False for a name such as `l1_p1.py`, which has only numbers."""


class ProblemFile(NamedTuple):
    file: Path
    name: ProblemName

    @property
    def key(self) -> str:
        """A name such as `p1.py` repeats in every level."""
        return problem_key(self.file.name) if self.name.is_titled else content_id(None, *self.name[:2])


def problem_stem(name: str) -> str:
    return name.casefold().removesuffix(".py")


def problem_key(name: str) -> str:
    return content_id(problem_stem(name))


@lru_cache(maxsize=4096)
def parse_name(name: str) -> ProblemName:
    """Parses names such as `7_Matmul.py`, `l1_p7.py` and `level_1_problem_7.py`."""
    if not (match := _NAME.fullmatch(problem_stem(name))):
        return ProblemName()
    return ProblemName(
        int(match["level"]) if match["level"] else None, int(match["number"]), bool(match["title"])
    )


def titles_agree(stated_name: str, file_name: str) -> bool:
    """Whether a run's title agrees with that of the file with its number.

    Two different titles under one number are two problems.
    """
    stem = problem_stem(stated_name)
    both_titled = stem and parse_name(stated_name).is_titled and parse_name(file_name).is_titled
    return not both_titled or problem_stem(file_name).partition("_")[2] == stem


def level_of(folder_name: str) -> int | None:
    return int(match[1]) if (match := _LEVEL.fullmatch(folder_name.lower())) else None


def problem_files(folder: Path) -> list[ProblemFile]:
    """The Python files under a folder that define a problem's inputs."""
    if not folder.is_dir():
        raise UsageError(f"No such folder of problems: {folder}")
    found = []
    for file in sorted((folder := folder.resolve()).rglob("*.[pP][yY]")):
        folders = (folder.parent.name, folder.name, *file.relative_to(folder).parts[:-1])
        hidden = any(part.startswith(".") for part in folders[2:])
        if not hidden and file.is_file() and b"def get_inputs" in file.read_bytes().replace(b"\0", b""):
            name = parse_name(file.name)
            levels = (name.level, *map(level_of, reversed(folders)))
            found.append(
                ProblemFile(file, name._replace(level=next((n for n in levels if n is not None), None)))
            )
    return found
