"""The solutions of SOL-ExecBench and flashinfer-bench, and what their evaluations say."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from pipeline.ingest.accounts.account import UnreadableError
from pipeline.ingest.accounts.values import as_dict, as_float, microseconds
from pipeline.ingest.benchmarks.evaluation import claim_of
from pipeline.ingest.benchmarks.records import validated
from pipeline.ingest.reading.document import Content, Document
from reverify.contracts.definitions import Foreign, InnerPath
from schemas import Claim, Harness, Problem, Solution, SourceFile, Spec

PASSED = "PASSED"
_OUTCOMES = {
    PASSED: "correct",
    "COMPILE_ERROR": "compile_fail",
    "TIMEOUT": "timeout",
    **dict.fromkeys(("INCORRECT_SHAPE", "INCORRECT_DTYPE", "INCORRECT_NUMERICAL"), "incorrect"),
    **dict.fromkeys(("RUNTIME_ERROR", "REWARD_HACK"), "incorrect"),
}
_MOST_FILES, _MOST_LOG_CHARS = 200, 20_000


class _Source(Foreign):
    path: InnerPath
    content: str | None = None


class _Flags(Foreign):
    cflags: list[str] = []
    cuda_cflags: list[str] = ["-O3", "--use_fast_math"]
    ld_flags: list[str] = ["-lcuda"]


class _Build(Foreign):
    entry_point: Annotated[str, Field(pattern=r"^[^:]+::[^:]+$")]
    language: str | None = None
    languages: list[str] = []
    destination_passing_style: bool = True
    binding: str | None = None
    compile_options: _Flags | None = None


class Stated(Foreign):
    """A solution as its file has it."""

    name: str
    definition: str
    author: str | None = None
    spec: _Build
    sources: Annotated[list[_Source], Field(min_length=1, max_length=_MOST_FILES)]

    @property
    def harness(self) -> Harness:
        return Harness.FLASHINFER_BENCH if self.spec.language else Harness.SOL_EXECBENCH

    @property
    def backend(self) -> str | None:
        language = self.spec.language or next(iter(self.spec.languages), None)
        return {"cuda_cpp": "cuda", "pytorch": "torch", "python": "torch"}.get(language or "", language)

    def solution(self, document: Document, folder: Path) -> Solution:
        """A source with no content is read from `folder`."""
        files = [SourceFile(path=one.path, source=_text_of(one, document, folder)) for one in self.sources]
        path, function = self.spec.entry_point.split("::")
        if (entry := str(Path(path))) not in (paths := [file.path for file in files]):
            raise UnreadableError(f"spec.entry_point: {path!r:.100} is not one of the sources")
        if len(set(paths)) < len(paths):
            raise UnreadableError("sources: two of them have the same path")
        spec = Spec(entry=entry, function=function, destination_passing=self.spec.destination_passing_style)
        if not entry.endswith(".py"):
            spec = spec.model_copy(update=self._built_by(files))
        return Solution(files=tuple(files), entry=entry, spec=spec)

    def _built_by(self, files: list[SourceFile]) -> dict[str, object]:
        if (
            self.harness is Harness.FLASHINFER_BENCH
        ):  # torch was its only binding before TVM-FFI became the default
            is_torchs = any("PYBIND11_MODULE" in file.source for file in files)
            return {"binding": self.spec.binding or ("torch" if is_torchs else "tvm-ffi")}
        flags = self.spec.compile_options or _Flags(cuda_cflags=[])  # as its packager leaves them
        stated = {"cflags": flags.cflags, "cuda_cflags": flags.cuda_cflags, "ldflags": flags.ld_flags}
        return {"binding": "torch"} | {name: tuple(values) for name, values in stated.items()}


class Result(NamedTuple):
    """What a harness says of one workload. Times are in milliseconds, as it printed them."""

    workload_id: str
    status: str
    log: str | None = None
    runtime: object = None
    ref_runtime: object = None
    speedup: object = None
    speed_of_light: object = None
    baseline_runtime: object = None

    def claims(self) -> Iterator[Claim]:
        yield Claim(metric="status", printed=self.status, workload_id=self.workload_id)
        for metric in ("runtime", "ref_runtime", "speed_of_light", "baseline_runtime"):
            yield from claim_of(metric, getattr(self, metric), "ms", workload_id=self.workload_id)
        yield from claim_of("speedup", self.speedup, workload_id=self.workload_id)


def solution_key(root: dict[str, Any]) -> str | None:
    """Where a JSON object holds a solution: under that key, or as a whole if the key is empty."""
    places = {"": root} | {key: as_dict(value) for key, value in root.items()}
    return next(
        (key for key, value in places.items() if value.keys() >= {"definition", "spec", "sources"}), None
    )


def stated_in(content: Content) -> Stated | None:
    if (key := solution_key(content.root)) is None:
        return None
    if content.json.shortfall:
        raise UnreadableError(f"{content.json.shortfall}, so the solution is not whole")
    return validated(Stated, content.root[key] if key else content.root, key)


def run_columns(results: Iterable[Result], problem: Problem | None) -> dict[str, Any]:
    """A run's claimed columns.

    Of several results for a workload, the last counts. Times are given only if every workload has one.
    """
    latest = list({result.workload_id: result for result in results}.values())
    if failed := next((result for result in latest if result.status != PASSED), None):
        log = (failed.log or "").strip()[-_MOST_LOG_CHARS:]
        error = "\n".join(filter(None, [f"{failed.status} on workload {failed.workload_id}", log]))
        return {"claimed_outcome": _OUTCOMES.get(failed.status, "error"), "claimed_error": error}

    def mean_us(values: Iterable[object]) -> float | None:
        times = [microseconds(as_float(value)) for value in values]
        is_whole = all(times) and len(times) >= len(problem.all_workloads if problem else ())
        return geometric_mean(filter(None, times)) if is_whole else None

    if not latest:
        return {}
    runtime_us, ref_us = mean_us(r.runtime for r in latest), mean_us(r.ref_runtime for r in latest)
    return {
        "claimed_outcome": "correct",
        "claimed_runtime_us": runtime_us,
        "claimed_ref_runtime_us": ref_us,
        "claimed_speedup": ref_us / runtime_us if ref_us and runtime_us else None,
    }


def _text_of(source: _Source, document: Document, folder: Path) -> str:
    if source.content is not None:
        return source.content
    content = document.beside(folder, *source.path.split("/"))
    if not (content and content.file.resolve().is_relative_to(folder.resolve())):
        raise UnreadableError(
            f"sources: {source.path!r:.100} has no content, and is not in the solution's folder"
        )
    return content.text
