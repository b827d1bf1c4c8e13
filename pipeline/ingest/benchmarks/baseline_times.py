"""Finding the reference's time for a KernelBench result, among the baseline files that were ingested."""

from collections.abc import Iterator
from os.path import commonpath
from typing import NamedTuple

from pipeline.ingest.accounts.values import as_dict
from pipeline.ingest.reading.document import Content, Document
from pipeline.problem_files import parse_name, problem_stem


class BaselineTime(NamedTuple):
    file: Content
    problem_name: str
    mean_ms: object


class BaselineTimes:
    """Looks up a reference's time by the run's GPU and the problem's name.

    Numbers differ between versions, so are not used.
    """

    def __init__(self, document: Document) -> None:
        self._document = document
        nearest_first = sorted(
            document.baselines, key=lambda file: (-len(commonpath([file, document.file])), file)
        )
        self._files = list(filter(None, (document.beside(file.parent, file.name) for file in nearest_first)))
        self._rivals: list[tuple[BaselineTime, BaselineTime]] = []
        self._misnamed: list[tuple[str, BaselineTime]] = []
        self._unnamed = 0

    def find(
        self, level: int | None, problem_id: int, name: str | None, hardware: str | None
    ) -> BaselineTime | None:
        fitting = numbered = list(self._numbered(level, problem_id, hardware))
        if name and parse_name(name).is_titled:
            fitting = [time for time in numbered if problem_stem(time.problem_name) == problem_stem(name)]
            self._misnamed += [(name, time) for time in numbered[:1] if not fitting]
        elif len({problem_stem(time.problem_name) for time in numbered}) > 1:
            self._unnamed += 1
            return None
        self._rivals += [(fitting[0], time) for time in fitting if time.mean_ms != fitting[0].mean_ms][:1]
        return fitting[0] if fitting else None

    def notes(self) -> Iterator[str]:
        if self._rivals:
            used, other = (self._document.found.path_of(time.file.file) for time in self._rivals[0])
            yield (
                f"two baseline files fit {len(self._rivals)} of its results, with different times; {used} is used, "
                f"and to use {other}, take the first out with `pipeline remove --source`"
            )
        if self._misnamed:
            name, time = self._misnamed[0]
            yield (
                f"{len(self._misnamed)} of its results have no baseline, since the baselines are of another version "
                f"of the problems: they have {time.problem_name} for {name}"
            )
        if self._unnamed:
            yield (
                f"{self._unnamed} of its results have no baseline, since two baseline files give their numbers to "
                "different problems; name the problems with --problems"
            )

    def _numbered(self, level: int | None, problem_id: int, hardware: str | None) -> Iterator[BaselineTime]:
        wanted = (hardware or self._document.options.defaults.get("hardware") or "").casefold()
        for file in self._files:
            for name, stats in as_dict(file.root.get(f"level{level}")).items():
                if (
                    parse_name(name).number == problem_id
                    and str(as_dict(stats).get("hardware")).casefold() == wanted
                ):
                    yield BaselineTime(file, name, stats.get("mean"))
