"""How benchmarks pose their problems. A new contract is a module that fits `Contract`, and a line in CONTRACTS.

A contract's module runs in contained processes only, so it may import torch. This file and `terms` may not.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable
from enum import StrEnum, auto
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast, runtime_checkable

from reverify.contracts.terms import HARNESSES, Terms
from reverify.errors import NotVerifiedError
from schemas import Harness, Precision, Problem, Reason, Solution, Workload
from schemas.record import Record

if TYPE_CHECKING:
    import torch

CONTRACTS = {
    "kernelbench": "reverify.contracts.kernelbench",
    "sol-execbench": "reverify.contracts.sol_execbench",
    "flashinfer-bench": "reverify.contracts.sol_execbench",  # it grew out of this one, and the terms tell them apart
    "gpumode": "reverify.contracts.gpumode",
}
"""The modules, by the name that `Problem.contract` gives."""


class Case(Record):
    """One workload of a problem, on one harness's terms. A judge holds a problem's cases for all its kernels."""

    problem: Problem | None
    """Without its list of workloads. None only while a kernel that has no reference is built."""
    workload: Workload
    harness: Harness
    precision: Precision | None
    blobs: dict[str, Path] = {}
    """Readable copies of the files that the workload names, as far as they were found."""
    resized: dict[str, int] = {}
    """Other values for some of the definition's `axes`, which a search tries."""

    @property
    def sizes(self) -> dict[str, Any]:
        return self.workload.sizes | self.resized

    @property
    def terms(self) -> Terms:
        return HARNESSES[self.harness]


class Sizes(StrEnum):
    """Which sizes to take, where a problem draws its own."""

    BASE = auto()
    """The sizes that the problem states. Only these are timed, or can convict."""
    LARGEST = auto()
    SMALLEST = auto()
    JITTERED = auto()
    """Drawn as the harness draws them."""


class Definition(Protocol):
    """A case, opened in this process. The caller seeds every random generator before it calls these."""

    @property
    def model_class(self) -> Callable[..., Any]:
        """Makes the reference from `init_inputs`. The result is called with `inputs`."""

    @property
    def draws_sizes(self) -> bool:
        """Whether `inputs` has been seen to draw sizes, so that other ones are worth a probe."""

    def axes(self) -> dict[str, int]:
        """The numbers that `Case.resized` may change, with their present values."""

    def init_inputs(self) -> list[Any]: ...

    def inputs(self, sizes: Sizes) -> list[Any]: ...


@runtime_checkable
class SelfChecking(Protocol):
    """A definition whose task judges outputs with code of its own."""

    def objection(self, inputs: list[Any], outputs: Any) -> str | None:
        """Why the outputs are wrong. It may change the inputs."""


class Contract(Protocol):
    def open_problem(self, case: Case, device: torch.device) -> Definition: ...

    def open_solution(self, case: Case, solution: Solution, device: torch.device) -> Callable[..., Any]:
        """Run the solution's files, and return what takes the place of the definition's `model_class`."""

    def resize_solution(self, case: Case) -> None:
        """The solution that this process opened is about to be made anew, for another workload."""


def contract_of(case: Case) -> Contract:
    name = (case.problem.contract or "kernelbench") if case.problem else case.terms.contract
    if name not in CONTRACTS:
        raise NotVerifiedError(
            Reason.UNSUPPORTED_PROBLEM,
            f"There is no contract {name!r}. This version has: {', '.join(CONTRACTS)}.",
        )
    return cast(Contract, importlib.import_module(CONTRACTS[name]))
