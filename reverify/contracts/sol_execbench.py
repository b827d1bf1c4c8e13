"""The contract of SOL-ExecBench and flashinfer-bench.

A definition names its axes, inputs and outputs, and its reference defines `run`. A workload gives the variable axes,
and says where each input comes from. A solution is one function, in Python or C++, which returns the outputs or fills
them in.
"""

import importlib
import inspect
import sys
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from reverify.contracts import Case, Sizes, drawing, files
from reverify.contracts.definitions import Drawn, Scalar, Signature, Stored, origins_of
from reverify.dependencies import OTHER_ARCHITECTURE
from reverify.errors import NotVerifiedError
from reverify.runtime.blame import describe
from reverify.runtime.models import PreparedAhead
from schemas import Harness, Reason, Solution, Spec

Outputs = dict[str, tuple[list[int], torch.dtype]]
"""The shape and the type of each, by its name."""

_COMPILED = (".cu", ".cpp", ".cc", ".cxx", ".c")
_FP4 = "float4"
_FIRST_WITH_FP4 = (10, 0)


class Returning(torch.nn.Module):
    """It gives a function's outputs as a dict, in whichever form the function returns them."""

    def __init__(self, function: Callable[..., Any], outputs: Outputs) -> None:
        super().__init__()
        self._function, self._outputs = function, outputs

    def forward(self, *inputs: Any) -> Any:
        result = self._function(*inputs)
        if not isinstance(result, dict):
            values = result if isinstance(result, list | tuple) else [result]
            if len(values) != len(self._outputs):
                detail = f"It returns {len(values)} outputs, not {len(self._outputs)}."
                raise NotVerifiedError(Reason.WRONG_SHAPE, detail)
            result = dict(zip(self._outputs, values, strict=True))
        return {
            name: torch.tensor(result[name], dtype=dtype) if _is_number(result[name]) else result[name]
            for name, (_, dtype) in self._outputs.items()
            if name in result
        }


class Filling(PreparedAhead):
    """It passes zeroed outputs after the inputs. Zeroing them is no part of a timed call, as in the harness."""

    def __init__(self, function: Callable[..., Any], device: torch.device, outputs: Outputs) -> None:
        super().__init__()
        self._function, self._device, self._outputs = function, device, outputs
        self._zeroed: list[dict[str, Tensor]] = []

    def prepare_call(self) -> None:
        self._zeroed = [self._zeros()]

    def forward(self, *inputs: Any) -> Any:
        outputs = self._zeroed.pop() if self._zeroed else self._zeros()
        self._function(*inputs, *outputs.values())
        return outputs

    def _zeros(self) -> dict[str, Tensor]:
        return {
            name: torch.zeros(shape, dtype=dtype, device=self._device)
            for name, (shape, dtype) in self._outputs.items()
        }


class Defined:
    draws_sizes = False

    def __init__(self, case: Case, device: torch.device) -> None:
        assert case.problem
        self._case, self._device = case, device
        self._signature = Signature.of(case.problem)
        self._axes = self._signature.axes_at(case.sizes)
        self._origins = origins_of(case.workload)
        lacks_fp4 = device.type != "cuda" or torch.cuda.get_device_capability() < _FIRST_WITH_FP4
        if lacks_fp4 and any(operand.dtype.startswith(_FP4) for operand in self._signature.inputs.values()):
            raise _needs_fp4("Its inputs are in FP4, which needs a Blackwell GPU.")
        self._module = files.run(files.lay_out(case.problem), "submitted_reference", {})
        run = self._module.run
        if lacks_fp4 and _FP4 in case.problem.source:
            run = partial(_blaming_fp4, run)
        self.model_class = partial(Returning, run)

    def axes(self) -> dict[str, int]:
        """The axes that a search may change. There are none if an input is stored, since it has only one shape."""
        is_fixed = any(isinstance(origin, Stored) for origin in self._origins.values())
        return {} if is_fixed else {name: size for name, size in self._case.sizes.items() if size}

    def init_inputs(self) -> list[Any]:
        operands = self._signature.outputs.items()
        return [{name: (one.shape_at(self._axes), drawing.dtype_of(one.dtype)) for name, one in operands}]

    def inputs(self, sizes: Sizes) -> list[Any]:
        origins = {name: self._origins.get(name, Drawn(type="random")) for name in self._signature.inputs}
        given: dict[str, Any] = {name: one.value for name, one in origins.items() if isinstance(one, Scalar)}
        if custom := [name for name, origin in origins.items() if origin.type == "custom"]:
            make = getattr(self._module, self._signature.custom_inputs_entrypoint or "")
            with torch.device("cpu"):  # its harness leaves the default device as it is
                made = make(self._axes | given, self._device)
            given |= {name: made[name] for name in custom}
        given |= {name: tensor.clone() for name, tensor in self._stored.items()}
        return [given[name] if name in given else self._draw(name) for name in origins]

    def _draw(self, name: str) -> Any:
        operand = self._signature.inputs[name]
        shape, dtype = operand.shape_at(self._axes), drawing.dtype_of(operand.dtype)
        if operand.shape is None:
            return drawing.plainly([], dtype).item()
        has_rules = self._case.terms.contract == Harness.SOL_EXECBENCH
        values = (drawing.by_name(name, operand.description, shape, dtype) if has_rules else drawing.plainly)(
            shape, dtype
        )
        return values.softmax(-1) if (self._signature.op_type, name) == ("sampling", "probs") else values

    @cached_property
    def _stored(self) -> dict[str, Tensor]:
        stored = {name: origin for name, origin in self._origins.items() if isinstance(origin, Stored)}
        return {name: self._load(name, stored[name]) for name in stored.keys() & self._signature.inputs}

    def _load(self, name: str, origin: Stored) -> Tensor:
        if origin.path not in self._case.blobs:
            detail = f"The file {origin.path} was not found. Name the folder that it lies under with --blobs."
            raise NotVerifiedError(Reason.MISSING_BLOB, detail, missing=origin.path)
        from safetensors import safe_open

        with safe_open(self._case.blobs[origin.path], "pt") as file:
            tensor: Tensor = file.get_tensor(origin.tensor_key)
        operand = self._signature.inputs[name]
        found, due = (
            (list(tensor.shape), tensor.dtype),
            (operand.shape_at(self._axes), drawing.dtype_of(operand.dtype)),
        )
        if found != due:
            detail = f"{origin.path} holds {found} for `{name}`, and the definition has {due}."
            raise NotVerifiedError(Reason.BROKEN_REFERENCE, detail)
        return tensor.to(self._device)


open_problem = Defined


def open_solution(case: Case, solution: Solution, device: torch.device) -> Callable[..., Any]:
    """Opens the solution's function.

    A solution with no spec must define `run`. That is given its outputs as arguments if it has a parameter for each.
    """
    entry, spec = files.enter(solution), solution.spec
    root = entry.parents[len(Path(solution.entry).parts) - 1]
    module = _built(case, solution, spec, root) if spec and spec.binding else _imported(entry, root)
    function = files.entry_point(module, spec.function if spec else case.terms.entry_points[0])
    fills = spec.destination_passing if spec else _has_parameters_for_outputs(function, case)
    return partial(Filling, function, device) if fills else partial(Returning, function)


def resize_solution(case: Case) -> None:
    """Does nothing, since a solution learns its sizes from its arguments."""


def _is_number(value: object) -> bool:
    return isinstance(value, int | float)


def _imported(entry: Path, root: Path) -> ModuleType:
    """Its files may import each other by their names, or relatively."""
    package = sys.modules["submitted"] = ModuleType("submitted")
    package.__path__ = [str(root)]
    sys.path.insert(0, str(root))
    return importlib.import_module(".".join(["submitted", *entry.relative_to(root).with_suffix("").parts]))


def _built(case: Case, solution: Solution, spec: Spec, root: Path) -> object:
    takes_nested = case.terms.contract == Harness.FLASHINFER_BENCH
    paths = (file.path for file in solution.files if takes_nested or "/" not in file.path)
    sources = [str(root / path) for path in paths if path.endswith(_COMPILED)]
    flags: dict[str, Any] = {
        "extra_cflags": list(spec.cflags),
        "extra_cuda_cflags": list(spec.cuda_cflags),
        "extra_ldflags": list(spec.ldflags),
        "extra_include_paths": [str(root)],
    }
    if spec.binding == "tvm-ffi":
        cuda = [source for source in sources if source.endswith(".cu")]
        cpp = [source for source in sources if source not in cuda]
        return importlib.import_module("tvm_ffi.cpp").load(
            "submitted", cpp_files=cpp, cuda_files=cuda, **flags
        )
    from torch.utils import cpp_extension

    return cpp_extension.load(
        "benchmark_kernel", sources, **flags
    )  # SOL-ExecBench's solutions may rely on the name


def _has_parameters_for_outputs(function: Callable[..., Any], case: Case) -> bool:
    if not case.problem:
        return False
    signature, parameters = Signature.of(case.problem), inspect.signature(function).parameters.values()
    required = sum(parameter.default is parameter.empty for parameter in parameters)
    return required == len(signature.inputs) + len(signature.outputs)


def _blaming_fp4(reference: Callable[..., Any], *inputs: Any) -> Any:
    """Any device can pack values into FP4, so a reference that names the type is tried before it is refused."""
    try:
        return reference(*inputs)
    except torch.OutOfMemoryError:
        raise
    except (RuntimeError, ValueError) as error:  # torch refuses with either
        detail = f"The reference computes in FP4, which needs a Blackwell GPU. {describe(error)}"
        raise _needs_fp4(detail) from None


def _needs_fp4(detail: str) -> NotVerifiedError:
    return NotVerifiedError(Reason.NEEDS_OTHER_ARCHITECTURE, detail, missing=OTHER_ARCHITECTURE)
