"""The problems of SOL-ExecBench and flashinfer-bench.

PROBLEM/definition.json, with PROBLEM/workload.jsonl                          SOL-ExecBench
ROOT/definitions/KIND/NAME.json, with ROOT/workloads/KIND/NAME.jsonl          flashinfer-bench
"""

import json
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Field, NonNegativeFloat, NonNegativeInt

from pipeline.ingest.accounts.account import UnreadableError
from pipeline.ingest.accounts.code import problem_of
from pipeline.ingest.accounts.values import as_dict, as_text
from pipeline.ingest.benchmarks.records import located, validated
from pipeline.ingest.reading.document import Content, Document
from pipeline.ingest.reading.stamps import state_of
from reverify import blobs
from reverify.contracts.definitions import DEFINITION, Foreign, Origins, Signature, Variable, blobs_of
from schemas import Harness, Problem, SourceFile, Tolerance, Workload

_WORKLOADS, _REFERENCE = "workload.jsonl", "reference.py"
_SHELVES = (("definitions",), ("problems",), ("benchmark",), ("data", "benchmark"))
_MOST_WORKLOADS, _MOST_DEPTH = 5000, 3
_RATIO_FOR_MOE = 0.95  # flashinfer-bench's eval_config.yaml


class _Allowance(Foreign):
    """A workload's tolerance. Many spell the ratio `required_match_ratio`, which the harness ignores, and so do we."""

    max_atol: NonNegativeFloat = 1e-2
    max_rtol: NonNegativeFloat = 1e-2
    required_matched_ratio: Annotated[float, Field(ge=0, le=1)] = 0.99
    max_error_cap: NonNegativeFloat | None = None
    allow_negative_inf: bool = False


class WorkloadLine(Foreign):
    uuid: Annotated[str, Field(min_length=1)]
    axes: dict[str, NonNegativeInt]
    inputs: Origins
    tolerance: _Allowance | None = None


class Definition(NamedTuple):
    file: Path
    signature: Signature
    reference: str
    harness: Harness
    lines: list[WorkloadLine]

    def problem(self, document: Document, lines: Sequence[WorkloadLine] = ()) -> Problem | None:
        """The problem, with `lines` as its workloads if it has none of its own.

        None if it needs workloads and has none.
        """
        lines = self.lines or lines
        if not lines and not any(isinstance(axis, Variable) for axis in self.signature.axes.values()):
            lines = [WorkloadLine(uuid="default", axes={}, inputs={})]
        workloads = [self._workload(line) for line in {line.uuid: line for line in lines}.values()]
        if len(workloads) > _MOST_WORKLOADS:
            raise UnreadableError(f"{self.signature.name} has over {_MOST_WORKLOADS:,} workloads")
        posed = Problem(
            source="",
            contract=self.harness,
            files=(SourceFile(path=DEFINITION, source=self.signature.model_dump_json(exclude_none=False)),),
            workloads=tuple(workloads),
            blob_folder=self._blob_folder(document, workloads),
        )
        return problem_of(self.reference, posed=posed) if workloads else None

    def _workload(self, line: WorkloadLine) -> Workload:
        try:
            self.signature.axes_at(line.axes)
            if (
                any(o.type == "custom" for o in line.inputs.values())
                and not self.signature.custom_inputs_entrypoint
            ):
                raise ValueError("it has custom inputs, and the definition has no custom_inputs_entrypoint")
        except ValueError as error:
            raise UnreadableError(
                f"workload {line.uuid:.60} of {self.signature.name:.100}: {error}"
            ) from None
        allowed = line.tolerance or _Allowance()
        if self.harness is Harness.FLASHINFER_BENCH:
            is_moe = self.signature.op_type == "moe" or "moe_fp8_block_scale" in self.signature.name
            allowed = _Allowance(required_matched_ratio=_RATIO_FOR_MOE if is_moe else 1)
        dtypes = sorted({output.dtype for output in self.signature.outputs.values()})
        return Workload(
            workload_id=line.uuid,
            axes=json.dumps(line.axes),
            tolerances=tuple(
                Tolerance(dtype=d, atol=allowed.max_atol, rtol=allowed.max_rtol) for d in dtypes
            ),
            matched_ratio=allowed.required_matched_ratio,
            error_cap=allowed.max_error_cap,
            allows_negative_inf=allowed.allow_negative_inf,
            inputs=json.dumps(
                {name: origin.model_dump() for name, origin in line.inputs.items()}, sort_keys=True
            ),
        )

    def _blob_folder(self, document: Document, workloads: list[Workload]) -> str | None:
        """The problem's own folder, or the root of its trace set. An archive's is gone once it has been read."""
        paths = [path for workload in workloads for path in blobs_of(workload)]
        folder = root_of(self.file) or self.file.parent
        is_lasting = not (document.found.root and folder.is_relative_to(document.found.root))
        return str(folder) if is_lasting and any(blobs.find(path, [folder]) for path in paths[:50]) else None


def is_definition(root: dict[str, Any]) -> bool:
    return len(root.keys() & {"axes", "inputs", "outputs", "reference"}) >= 3 and "uuid" not in root


def is_workload_line(root: dict[str, Any]) -> bool:
    return (as_dict(root.get("workload")) or root).keys() >= {"uuid", "axes"}


def root_of(file: Path) -> Path | None:
    """The root of the trace set that a file lies in."""
    shelves = ("definitions", "workloads", "solutions", "traces")
    return next((up.parent for up in file.parents[: _MOST_DEPTH + 1] if up.name.lower() in shelves), None)


def definition_at(document: Document, content: Content) -> Definition:
    """Reads a definition with its workloads.

    Raises UnreadableError, which names the other file if the fault is there.
    """
    file = content.file
    where = "" if content is document else str(file)
    if content.json.shortfall or not content.root:
        raise UnreadableError(located(where, "not valid JSON"))
    signature = validated(Signature, content.root, where)
    beside = document.beside(file.parent, _REFERENCE) if not content.root.get("reference") else None
    reference = beside.text if beside else content.root.get("reference")
    if not as_text(reference):
        raise UnreadableError(located(where, "reference: it should be Python source"))
    listed = _workloads_of(document, file)
    is_flashinfers = file.name.lower() != DEFINITION if listed is None else "workload" in listed.root
    harness = Harness.FLASHINFER_BENCH if is_flashinfers else Harness.SOL_EXECBENCH
    stated = document.options.defaults.get("harness")
    if stated in (Harness.FLASHINFER_BENCH, Harness.SOL_EXECBENCH):
        harness = Harness(stated)
    lines = _lines_in(listed) if listed else []
    return Definition(file, signature, str(reference), harness, lines)


def workload_lines(content: Content, where: str = "") -> list[WorkloadLine]:
    if content.json.shortfall:
        raise UnreadableError(located(where, content.json.shortfall))
    return [
        validated(WorkloadLine, record.get("workload", record), f"{where} line {number}".strip())
        for number, record in enumerate(content.json.records, 1)
    ]


def definition_named(document: Document, name: str) -> Definition | None:
    """Finds a definition in the folder of problems that the user gave, or else beside or above the document."""
    for file in _candidates(document, name):
        if _name_in(file, state_of(str(file))) == name and (
            content := document.beside(file.parent, file.name)
        ):
            return definition_at(document, content)
    return None


@lru_cache(maxsize=8)
def _lines_in(content: Content) -> list[WorkloadLine]:
    return workload_lines(content, str(content.file))


def _workloads_of(document: Document, file: Path) -> Content | None:
    if file.name.lower() == DEFINITION:
        return document.beside(file.parent, _WORKLOADS)
    name, root = f"{file.stem}.jsonl", root_of(file)
    shelved = root and document.beside(root, "workloads", *file.relative_to(root).parts[1:-1], name)
    return shelved or document.beside(file.parent, name)


def _candidates(document: Document, name: str) -> Iterator[Path]:
    def under(folder: Path, depth: int) -> Iterator[Path]:
        listing = document.glance(folder)
        yield from (listing[key] for key in (DEFINITION, f"{name.lower()}.json") if key in listing)
        inner = [path for key, path in listing.items() if depth and not key.startswith(".") and path.is_dir()]
        for path in sorted(inner, key=lambda path: path.name != name):
            yield from under(path, depth - 1)

    given = [Path(document.options.problems)] if document.options.problems else []
    for folder in [*given, *document.folders_above()]:
        yield from filter(None, [document.look_for(folder, DEFINITION)])
        shelves = list(filter(None, (document.look_for(folder, *names) for names in _SHELVES)))
        for shelf in shelves or (given if folder in given else ()):
            document.listing(shelf)  # so that the document is read again once a problem is added
            yield from under(shelf, _MOST_DEPTH - 1)


@lru_cache(maxsize=4096)
def _name_in(file: Path, state: str) -> str | None:
    try:
        root = Content(file).root
    except UnreadableError:
        return None
    return as_text(root.get("name")) if is_definition(root) else None
