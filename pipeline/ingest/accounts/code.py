"""Rows for `kernels` and `problems`."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from pipeline.restore import Restoration, code_key
from schemas import Fidelity, Kernel, Problem, Solution, SourceFile, Spec
from schemas.ids import content_id, text_id

_FENCE = re.compile(r"^[ \t]*```", re.MULTILINE)
_TRITON = re.compile(r"@triton\.|\bimport triton|\bfrom triton")
_MARKS = {
    "cuda": ("__global__", "cuda_sources", "<<<"),
    "cpp": ("load_inline", "cpp_extension", "PYBIND11_MODULE"),
}
# These are kept apart because a pattern that starts with fixed text is found many times as fast.
_LAUNCHES = (
    re.compile(r">>>\s*\("),
    re.compile(r"cufftExec\w+\s*\("),
    re.compile(r"cublas\w*(?:[gG]em[mv]|Matmul)(?:Ex|Strided\w+|Batched\w*)?\s*\("),
)
_TRITON_LAUNCHES = (re.compile(r"\w\[(?:\w*grid\w*|\(.*\))\]\("),)


def kernel_from(solution: Solution) -> Kernel:
    others = [file for file in solution.files if file.path != solution.entry]
    return kernel_of(solution.source, files=others, spec=solution.spec)


def kernel_of(
    found: str,
    restoration: Restoration | None = None,
    files: Sequence[SourceFile] = (),
    spec: Spec | None = None,
) -> Kernel:
    """`found` is the entry file, and `files` are the solution's others."""
    columns = _columns(found, restoration)
    source = "\n".join([columns["source"], *(file.source for file in files)])
    kernel_id = Solution.of(found, files, spec).kernel_id
    if files:
        others = sorted((file.path, file.source) for file in files)
        columns |= {"files": list(files), "code_key": content_id(columns["code_key"], others)}
    if spec:
        columns |= {"spec": spec, "code_key": content_id(columns["code_key"], spec.model_dump())}
    backend = _backend(source)
    sites = sum(len(p.findall(source)) for p in (_TRITON_LAUNCHES if backend == "triton" else _LAUNCHES))
    fenced = "```" in source and _FENCE.search(source) is not None
    return Kernel(kernel_id=kernel_id, backend=backend, launch_sites=sites, has_fence=fenced, **columns)


def problem_of(
    found: str, restoration: Restoration | None = None, posed: Problem | None = None
) -> Problem | None:
    """None for a stub that holds only comments. `posed` gives its workloads, other files and rules."""
    if all(line.lstrip()[:1] in ("", "#") for line in found.split("\n")):
        return None
    columns, posed = _columns(found, restoration), posed or Problem(source="")
    is_plain = posed.id_with("") == text_id("")
    key = columns["code_key"] if is_plain else posed.id_with(columns["code_key"])
    return posed.model_copy(update=columns | {"reference_id": posed.id_with(found), "code_key": key})


@lru_cache(maxsize=32)
def squashed(text: str) -> str:
    """The text without whitespace, which every copy of it shares however it was scraped."""
    return "".join(text.split())


def _columns(found: str, restoration: Restoration | None) -> dict[str, Any]:
    code = restoration or Restoration(found, Fidelity.EXACT)
    as_found = None if code.source == found else found
    columns = code._asdict()
    key = code_key(code.source, columns.pop("depths"))
    return columns | {"source_as_found": as_found, "code_key": key}


def _backend(source: str) -> str:
    if "triton" in source and _TRITON.search(source):
        return "triton"
    return next((name for name, marks in _MARKS.items() if any(mark in source for mark in marks)), "torch")
