"""Finding the problem file of a run."""

from collections.abc import Iterator
from pathlib import Path

from pipeline.ingest.accounts.account import Account
from pipeline.ingest.accounts.code import problem_of
from pipeline.ingest.benchmarks import gpumode
from pipeline.ingest.reading.document import Document
from pipeline.problem_files import level_of, parse_name, problem_stem, titles_agree
from schemas import Fidelity, Harness, Problem, Run

_TREES = ((), ("KernelBench",), ("KernelBench", "KernelBench"), ("problems",))
_LEVEL_FOLDERS = ("level{}", "level_{}", "l{}")
_ORACLES = ("hardware_translation", "oracle")  # where level 5 keeps the references that its stubs stand for


class References:
    """Finds problem files in the folder that the user gave, or else in a problem tree beside or above the document."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._levels: dict[int, Path | None] = {}
        self._by_number: dict[tuple[Path, int], dict[int, Path]] = {}
        self._problems: dict[Path, Problem | None] = {}

    def supply(self, account: Account) -> Account:
        """Gives the account a reference, if the run's own files hold none."""
        if account.problem and account.problem.fidelity is not Fidelity.DAMAGED:
            return account
        if answered := self._with_gpumode_task(account):
            return answered
        if not (found := self.find(account.run)):
            return account
        name, problem = found
        names = {"reference_id": problem.reference_id, "problem_name": account.run.problem_name or name}
        return account.model_copy(update={"problem": problem, "run": account.run.model_copy(update=names)})

    def find(self, run: Run) -> tuple[str | None, Problem] | None:
        """The problem, with its file's name unless that is only a number, which other levels would share."""
        for file in self._candidates(run):
            if file not in self._problems:
                content = self._document.beside(file.parent, file.name)
                self._problems[file] = problem_of(content.text) if content else None
            if problem := self._problems[file]:
                name = parse_name(file.name)
                return file.name if name.is_titled or name.level is not None else None, problem
        return None

    def of_level(self, level: int) -> dict[int, Path]:
        """The numbered files of a level, by number."""
        folder = self._level(level)
        return (self._numbered(folder, level) or self._numbered(folder / "original", level)) if folder else {}

    def _with_gpumode_task(self, account: Account) -> Account | None:
        """Gives an agent's log its task, if its kernels are submissions to GPU MODE."""
        sources = [kernel.source for kernel in account.kernels if "custom_kernel" in kernel.source]
        if not (sources and self._document.options.problems) or account.run.harness:
            return None
        names = (gpumode.header_of(source).get("leaderboard") for source in sources)
        if not (
            task := gpumode.task_for(self._document, next(filter(None, names), account.run.problem_name))
        ):
            return None
        columns = {
            "reference_id": task.problem.reference_id,
            "problem_name": task.name,
            "harness": Harness.GPUMODE,
        }
        return account.model_copy(
            update={"problem": task.problem, "run": account.run.model_copy(update=columns)}
        )

    def _candidates(self, run: Run) -> Iterator[Path]:
        given, stated = self._document.options.problems, parse_name(run.problem_name or "")
        number = run.level if run.level is not None else stated.level
        if number is not None and (level := self._level(number)):
            listing = self._document.listing(level)
            if run.variant and run.variant.lower() in listing:
                folders = [listing[run.variant.lower()]]
            else:  # ids repeat across variants, so without a name only the default one will do
                variants = sorted(path for name, path in listing.items() if "." not in name)
                folders = [
                    level,
                    *(variants if run.problem_name and stated.is_titled else [level / "original"]),
                ]
            for folder in (*folders, level.joinpath(*_ORACLES)):
                yield from self._named_in(folder, run, number)
        elif given and run.problem_name:
            yield from self._by_name_alone(Path(given), run)

    def _named_in(self, folder: Path, run: Run, level: int | None) -> Iterator[Path]:
        """The files of this folder that could be the run's problem, by name and then by number."""
        name = run.problem_name or ""
        if file := self._document.listing(folder).get(f"{problem_stem(name)}.py"):
            yield file
        number = run.problem_id if run.problem_id is not None else parse_name(name).number
        file = None if level is None or number is None else self._numbered(folder, level).get(number)
        if file and titles_agree(name, file.name):
            yield file

    def _numbered(self, folder: Path, level: int) -> dict[int, Path]:
        if (folder, level) not in self._by_number:
            listing = self._document.listing(folder)
            files = [(parse_name(name), file) for name, file in listing.items() if name.endswith(".py")]
            self._by_number[folder, level] = {
                name.number: file
                for name, file in reversed(files)
                if name.number is not None and name.level in (None, level)
            }
        return self._by_number[folder, level]

    def _by_name_alone(self, root: Path, run: Run) -> Iterator[Path]:
        """A flat folder of problem files, Harbor's task folders, or the one level that has this name."""
        yield from self._named_in(root, run, None)
        listing = self._document.listing(root)
        tasks = [path for name, path in listing.items() if name.startswith((run.problem_name or "").lower())]
        if len(tasks) == 1:  # Harbor cuts names to 32 characters
            yield tasks[0] / "environment" / "reference.py"
        levels = [
            self._candidates(run.model_copy(update={"level": n})) for n in range(1, 10) if self._level(n)
        ]
        if len(found := {file for level in levels if (file := next(level, None))}) == 1:
            yield from found

    def _level(self, number: int) -> Path | None:
        if number not in self._levels:
            given = Path(problems) if (problems := self._document.options.problems) else None
            trees = (
                self._document.look_for(root, *tree, name.format(number))
                for root in ([given] if given else self._document.folders_above()[1:])
                for tree in _TREES
                for name in _LEVEL_FOLDERS[: None if given else 1]  # unasked, `level_1` may well hold kernels
            )
            flat = given if given and level_of(given.name) in (None, number) else None
            self._levels[number] = next(
                (folder for folder in (*trees, flat) if folder and self._holds_problems(folder, number)), None
            )
        return self._levels[number]

    def _holds_problems(self, folder: Path, level: int) -> bool:
        variants = self._document.listing(folder).keys() & {"original", "popcorn", _ORACLES[0]}
        return bool(variants or self._numbered(folder, level))
