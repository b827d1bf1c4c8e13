"""Problems and solutions: what the warehouse stores of them, and what the verifier takes."""

import json
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from schemas.enums import Damage, Fidelity
from schemas.ids import content_id, text_id
from schemas.record import Int64, Record


class Code(Record):
    """The columns that kernels and references share."""

    source: str
    """The code, with its indentation rebuilt if that was lost."""
    source_as_found: str | None = None
    """The text as the trace had it; NULL if that is `source`."""
    fidelity: Fidelity = Fidelity.EXACT
    """`restored` had its whitespace rebuilt. `damaged` does not parse, or lacks text."""
    ambiguous: bool = False
    """Whether another block structure was also plausible."""
    damage: Damage | None = None
    """Why it is `damaged`: a `syntax` error that no indentation cures, no block `structure` that parses,
    `text_missing`, or later `edits_lost`."""
    code_key: str = ""
    """Equal for copies that differ only in blank lines and the width of spaces."""


class SourceFile(Record):
    """A file of a solution or a problem, by its path from the main file's folder."""

    path: str
    source: str


class Spec(Record):
    """How a solution of SOL-ExecBench or flashinfer-bench is built and called."""

    entry: str
    """The path of the file that holds the function."""
    function: str
    destination_passing: bool
    """Whether zeroed outputs follow the inputs as arguments, for the function to fill."""
    binding: str | None = None
    """For C++: `torch` or `tvm-ffi`. NULL for Python."""
    cflags: tuple[str, ...] = ()
    cuda_cflags: tuple[str, ...] = ()
    ldflags: tuple[str, ...] = ()


class Kernel(Code):
    """One row per distinct kernel source."""

    kernel_id: str
    """Hash of the text as found, so a better restoration keeps it."""
    backend: str
    """What the source is written in: `cuda`, `triton`, `cpp` or `torch`."""
    launch_sites: Int64
    """Places in the source that launch GPU work directly: `<<<`, Triton grids, cuBLAS and cuFFT calls."""
    has_fence: bool = False
    """Whether a line of it is a Markdown fence."""
    files: list[SourceFile] | None = None
    """The other files of the solution, of which `source` is the entry. The id and the key cover them too."""
    spec: Spec | None = None
    """Its entry point and its flags, where its benchmark has solutions state them. The id covers these too."""


class Solution(Record):
    """The files that answer a problem."""

    files: tuple[SourceFile, ...]
    entry: str
    """The path of the file that is run first."""
    language: str | None = None
    """What it is written in, such as `triton`. Any language that its text shows is taken too."""
    spec: Spec | None = None

    @classmethod
    def of(cls, source: str, others: Sequence[SourceFile] = (), spec: Spec | None = None) -> Self:
        """Makes a solution from its entry's text.

        Without a spec it is called `kernel.py`, unless another of the files is.
        """
        entry = spec.entry if spec else "kernel.py"
        while any(file.path == entry for file in others):
            entry = f"main_{entry}"
        return cls(files=(SourceFile(path=entry, source=source), *others), entry=entry, spec=spec)

    @property
    def source(self) -> str:
        """The entry's text."""
        return next(file.source for file in self.files if file.path == self.entry)

    @property
    def kernel_id(self) -> str:
        """Its id in the table `kernels`. The entry's name is no part of it, so one file has the id of its text."""
        others = sorted((file.path, file.source) for file in self.files if file.path != self.entry)
        if self.spec:
            return content_id(self.source, others, self.spec.model_dump(exclude_defaults=True))
        return content_id(self.source, others) if others else text_id(self.source)

    @model_validator(mode="after")
    def _has_its_entry(self) -> Self:
        if all(file.path != self.entry for file in self.files):
            raise ValueError(f"the entry {self.entry!r} is not one of the files")
        return self


class Tolerance(Record):
    """The arguments of `allclose` for outputs of one type, such as `bfloat16`."""

    dtype: str
    atol: Annotated[float, Field(ge=0)]
    rtol: Annotated[float, Field(ge=0)]


class Workload(Record):
    """One set of sizes at which a problem is posed."""

    workload_id: str
    axes: str = "{}"
    """A JSON object, such as `{"M": 32, "N": 4096}`."""
    tolerances: tuple[Tolerance, ...] = ()
    """Those that differ from the harness's own."""
    matched_ratio: Annotated[float, Field(ge=0, le=1)] = 1.0
    """The share of an output's elements that must be within the tolerance."""
    error_cap: Annotated[float, Field(ge=0)] | None = None
    """How far off the others may be."""
    allows_negative_inf: bool = False
    """For a harness that otherwise rejects every output that is not finite."""
    inputs: str | None = None
    """A JSON object that says where each input comes from, in the contract's own terms."""
    is_timed: bool = True
    """False for one that is only checked, as GPU MODE's tests are."""

    @classmethod
    def of(cls, workload_id: str, axes: Mapping[str, object], tolerances: Sequence[Tolerance] = ()) -> Self:
        return cls(workload_id=workload_id, axes=json.dumps(axes), tolerances=tuple(tolerances))

    @property
    def sizes(self) -> dict[str, Any]:
        """The axes by name."""
        return dict(json.loads(self.axes))


class Problem(Code):
    """One row per distinct reference, with the sizes at which it is posed."""

    reference_id: str = ""
    """Hash of the text as found, and of whichever of the next four columns are set."""
    contract: str | None = None
    """How the problem is posed. NULL is `kernelbench`, where `source` defines `Model` and `get_inputs`."""
    files: tuple[SourceFile, ...] | None = None
    """Other files that the reference or a solution may import."""
    workloads: tuple[Workload, ...] | None = None
    """NULL if the only sizes are those in `source`. That workload is called `default`."""
    forbidden: tuple[str, ...] | None = None
    """Texts that the harness rejects in a solution's entry file. They decide `harness_pass`, and never a verdict."""
    blob_folder: str | None = None
    """The folder in which the workloads' safetensors files were found."""

    @property
    def all_workloads(self) -> tuple[Workload, ...]:
        return self.workloads or (Workload(workload_id="default"),)

    def id_with(self, text: str) -> str:
        """The id of this problem with that text as its reference. With nothing else set, it is the id of the text."""
        rest = self.model_dump(include={"contract", "files", "workloads", "forbidden"}, exclude_defaults=True)
        return content_id(text, rest) if rest else text_id(text)
