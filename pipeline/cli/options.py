"""The options that several commands share."""

from collections.abc import Sequence
from enum import StrEnum, auto
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pipeline.errors import UsageError

if TYPE_CHECKING:
    from pipeline.api import Warehouse


class Format(StrEnum):
    TABLE = auto()
    CSV = auto()
    JSON = auto()
    MARKDOWN = auto()
    LATEX = auto()


Paths = Annotated[list[Path], Argument(metavar="PATH...", help="Files, folders and archives.")]
WarehouseDir = Annotated[
    Path | None,
    Option("--warehouse", metavar="DIR", help="The warehouse; else PIPELINE_WAREHOUSE, else ./warehouse."),
]
RowFormat = Annotated[Format, Option("--format", case_sensitive=False, help="How to print the rows.")]
Problems = Annotated[
    Path | None, Option(metavar="DIR", help="A folder of problem files, to supply references.")
]
ProblemSet = Annotated[
    Path | None,
    Option(metavar="DIR", help="Score on the problem files in this folder. One with no run is a failure."),
]
Runs = Annotated[
    list[str] | None, Option("--run", metavar="ID", help="Only this run, by the start of its id. Repeats.")
]
Models = Annotated[list[str] | None, Option("--model", metavar="NAME", help="Only this model. Repeats.")]
Levels = Annotated[list[int] | None, Option("--level", metavar="N", help="Only this level. Repeats.")]
Sweeps = Annotated[list[str] | None, Option("--sweep", metavar="NAME", help="Only this sweep. Repeats.")]
Where = Annotated[
    list[str] | None,
    Option(metavar="COLUMN=VALUE", help="Only runs with this value in a column of `runs`. Repeats."),
]


def open_warehouse(path: Path | None) -> "Warehouse":
    from pipeline.api import Warehouse

    return Warehouse(path)


def existing_warehouse(path: Path | None) -> "Warehouse":
    """Opens the warehouse, and says so if the folder holds none.

    A mistyped path would otherwise read as an empty one.
    """
    from pipeline.cli.messages import say
    from pipeline.store.layout import MANIFEST

    warehouse = open_warehouse(path)
    if not (warehouse.path / MANIFEST).exists() and not warehouse.path.is_file():
        say(f"Nothing has been ingested into {warehouse.path} yet. Start with `pipeline ingest PATH`.")
    return warehouse


def pairs(option: str, given: Sequence[str] | None) -> list[tuple[str, str]]:
    if malformed := [text for text in given or () if "=" not in text]:
        raise UsageError(f"{option} takes NAME=VALUE, not {malformed[0]!r}.")
    return [(name.strip(), value) for name, _, value in (text.partition("=") for text in given or ())]


def filters(
    runs: Runs, models: Models, levels: Levels, sweeps: Sweeps, where: Where
) -> dict[str, list[object]]:
    named = {"run_id": runs, "model": models, "level": levels, "sweep": sweeps}
    chosen: dict[str, list[object]] = {column: list(values) for column, values in named.items() if values}
    for column, value in pairs("--where", where):
        chosen.setdefault(column, []).append(value)
    return chosen
