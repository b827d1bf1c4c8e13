"""A KernelBench run folder: its kernels, settings and prompts."""

import re
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from pipeline.ingest.accounts.account import Account, Exactness
from pipeline.ingest.accounts.code import kernel_of, problem_of
from pipeline.ingest.accounts.references import References
from pipeline.ingest.accounts.values import as_dict, as_int, as_text
from pipeline.ingest.benchmarks.problem_versions import Versions, version_warning
from pipeline.ingest.reading.document import Content, Document
from pipeline.ingest.transcripts.fences import reference_in
from pipeline.problem_files import ProblemFile, parse_name
from schemas import Harness, ProblemSet, Run
from schemas.ids import content_id

KERNEL_FILE = re.compile(r"level_(\d{1,9})_problem_(\d{1,9})_sample_(\d{1,9})_kernel\.py", re.IGNORECASE)
RESULTS_FILE = "eval_results.json"


class RunFolder:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._folder = document.file.parent
        self._config_file = document.beside(self._folder, "generation_config.yaml")
        self._config = _settings(self._config_file.text) if self._config_file else {}
        self._references = References(document)

    @cached_property
    def kernels(self) -> list[tuple[int, int, int]]:
        """The level, problem and sample of each kernel in the folder."""
        matches = filter(None, map(KERNEL_FILE.fullmatch, self._document.listing(self._folder)))
        return [(int(match[1]), int(match[2]), int(match[3])) for match in matches]

    @property
    def first_kernel(self) -> str | None:
        """The first kernel's name, in lower case.

        Asking does not make the document depend on the folder's other files.
        """
        return next(filter(KERNEL_FILE.fullmatch, self._document.glance(self._folder)), None)

    @cached_property
    def level(self) -> int | None:
        """The level that the results are of, which they do not state."""
        levels = {level for level, _, _ in self.kernels}
        if len(levels) == 1:
            return levels.pop()
        named = re.search(r"(?:level|(?<![a-z])l)_?(\d)(?!\d)", self._folder.name.lower())
        return as_int(self._config.get("level")) or (int(named[1]) if named and not levels else None)

    def kernel_file(self, level: int | None, problem_id: int, sample_id: int) -> Content | None:
        return self._document.beside(self._folder, f"{_stem(level, problem_id, sample_id)}_kernel.py")

    def problem_name(self, level: int | None, problem_id: int) -> str | None:
        found = self._references.find(Run(level=level, problem_id=problem_id))
        return found[0] if found else None

    def account(
        self, level: int | None, problem_id: int, sample_id: int, code: str | None, **columns: Any
    ) -> Account:
        """The account of one sample.

        Its kernel's file and the results name the run alike, so that their accounts merge.
        """
        reference = self._prompts_reference(level, problem_id, sample_id)
        problem, kernel = problem_of(reference) if reference else None, kernel_of(code) if code else None
        problem_set = self._problem_set if level == as_int(self._config.get("level")) else None
        run = Run(
            sweep=self._folder.name,
            model=as_text(self._config.get("model_name")),
            level=level,
            problem_id=problem_id,
            problem_name=self.problem_name(level, problem_id),
            sample_id=sample_id,
            backend=as_text(self._config.get("backend")),
            precision=as_text(self._config.get("precision")),
            harness=self._harness,
            final_kernel_id=kernel and kernel.kernel_id,
            reference_id=problem and problem.reference_id,
            problem_set_id=problem_set and problem_set.problem_set_id,
            **columns,
        )
        return Account(
            exactness=Exactness.NATIVE,
            run=run,
            kernels=[kernel] if kernel else [],
            problem=problem,
            problem_set=problem_set,
            source_ids=[self._document.cite(self._config_file)] if self._config_file else [],
        )

    def version_warning(self) -> str | None:
        """A warning if the kernels were written for other versions of the problems, going by one sample of each."""
        versions = []
        for (level, problem_id), sample_id in {kernel[:2]: kernel[2] for kernel in self.kernels}.items():
            if found := self._references.find(Run(level=level, problem_id=problem_id)):
                kernel = self.kernel_file(level, problem_id, sample_id)
                prompted = self._prompts_reference(level, problem_id, sample_id)
                name = found[0] or f"problem {problem_id}"
                versions.append(Versions(name, found[1].source, prompted, kernel.text if kernel else None))
        return version_warning(versions)

    def _prompts_reference(self, level: int | None, problem_id: int, sample_id: int) -> str | None:
        prompt = self._document.beside(self._folder, f"{_stem(level, problem_id, sample_id)}_prompt.txt")
        return reference_in(prompt.text) if prompt else None

    @cached_property
    def _harness(self) -> Harness | None:
        """The version of KernelBench that made the folder.

        It tightened its tolerance when it gained the setting `precision`. Results with a single record for
        each problem, in place of a list, are older still.
        """
        if self._config:
            return Harness.KERNELBENCH if "precision" in self._config else Harness.KERNELBENCH_V0
        results = self._document.beside(self._folder, RESULTS_FILE)
        first = next(iter(results.root.values()), None) if results else None
        return Harness.KERNELBENCH_V0 if isinstance(first, dict) else None

    @cached_property
    def _problem_set(self) -> ProblemSet | None:
        """The problems that the folder's settings asked for. Without them, a folder may be any part of a level."""
        if (level := as_int(self._config.get("level"))) is None:
            return None
        files = self._references.of_level(level)
        asked = tuple((number, files[number]) for number in self._asked_for(sorted(files)))
        return _set_of(level, asked) if asked else None

    def _asked_for(self, problem_ids: list[int]) -> list[int]:
        """`problem_ids` lists problems, and `subset` gives the first and the last."""
        if listed := re.findall(r"\d+", str(self._config.get("problem_ids", ""))):
            return [number for number in problem_ids if str(number) in listed]
        ends = [as_int(end) for end in re.findall(r"\w+", str(self._config.get("subset", "")))]
        first, last = ends if len(ends) == 2 else (None, None)
        return [
            number for number in problem_ids if (first or 0) <= number and (last is None or number <= last)
        ]


@lru_cache(maxsize=8)  # every kernel of a folder has the same one
def _set_of(level: int, numbered: tuple[tuple[int, Path], ...]) -> ProblemSet:
    problems = [ProblemFile(file, parse_name(file.name)._replace(level=level)) for _, file in numbered]
    names = [problem.file.name for problem in problems]
    return ProblemSet(
        problem_set_id=content_id(level, names),
        level=level,
        problem_ids=[number for number, _ in numbered],
        problem_names=names,
        problem_keys=[problem.key for problem in problems],
    )


def _stem(level: int | None, problem_id: int, sample_id: int) -> str:
    return f"level_{level}_problem_{problem_id}_sample_{sample_id}"


@lru_cache(maxsize=8)
def _settings(text: str) -> dict[str, Any]:
    import yaml

    try:
        # The base loader builds only strings and containers, and passes over Python tags.
        return {
            key: value
            for key, value in as_dict(yaml.load(text, yaml.BaseLoader)).items()
            if value not in ("None", "null")
        }
    except (yaml.YAMLError, RecursionError):
        return {}
