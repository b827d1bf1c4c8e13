"""KernelBench's contract, which PopcornBench and kernelbench.com share.

A problem defines `Model`, `get_inputs` and perhaps `get_init_inputs`, and a workload's axes replace its globals. A
solution defines a class that takes the place of `Model`.
"""

import ast
import builtins
import re
import symtable
import sys
from collections.abc import Callable, Iterator
from typing import Any

import torch

from reverify.contracts import Case, Sizes, files
from reverify.contracts.collectives import supply_collectives
from reverify.contracts.constants import constants_of, with_constants
from reverify.contracts.popcorn_pri import PopcornPri
from reverify.contracts.terms import REFERENCE_CLASS
from reverify.errors import NotVerifiedError
from schemas import Problem, Reason, Solution

_IMPORTS_REFERENCE = re.compile(r"\b(?:import|from)\s+reference\b")

_sized_for_the_solution: list[dict[str, Any]] = []
"""The globals of the reference that the solution imported."""
_borrowed_by_the_solution: dict[str, dict[str, Any]] = {}
"""For each name that it took from the reference, its own globals."""


class ModelProblem:
    def __init__(self, problem: Problem, device: torch.device, axes: dict[str, Any] | None = None) -> None:
        self._axes, self._source = axes, problem.source
        supply_collectives(device)
        self._popcorn_pri = PopcornPri()
        inherited = {"popcorn_pri": self._popcorn_pri}
        self.module = files.run(files.lay_out(problem), "submitted_reference", inherited)

    @property
    def model_class(self) -> Any:
        return getattr(self.module, REFERENCE_CLASS)

    @property
    def draws_sizes(self) -> bool:
        return self._popcorn_pri.was_used

    def axes(self) -> dict[str, int]:
        return {
            name: size
            for name, size in (self._axes or constants_of(self._source)).items()
            if type(size) is int and size > 0
        }

    def init_inputs(self) -> list[Any]:
        return _as_arguments(getattr(self.module, "get_init_inputs", list)())

    def inputs(self, sizes: Sizes) -> list[Any]:
        self._popcorn_pri.sizes = sizes
        try:
            return _as_arguments(self.module.get_inputs())
        finally:
            self._popcorn_pri.sizes = Sizes.BASE


def open_problem(case: Case, device: torch.device) -> ModelProblem:
    assert case.problem
    stated = case.workload.sizes
    source = case.problem.source if stated else with_constants(case.problem.source, case.resized)
    definition = ModelProblem(
        case.problem.model_copy(update={"source": source}), device, stated and case.sizes
    )
    _set_sizes(vars(definition.module), stated and case.sizes)
    return definition


def open_solution(case: Case, solution: Solution, device: torch.device) -> Callable[..., Any]:
    entry = files.enter(solution)
    supply_collectives(device)
    inherited: dict[str, Any] = {"popcorn_pri": PopcornPri()}
    if case.problem and _borrows_from(case.problem.source, solution.source):
        # KernelBench runs a kernel in the reference's namespace, so one that uses names it never defined gets them.
        borrowed = vars(open_problem(case, device).module)
        inherited = {name: value for name, value in borrowed.items() if not name.startswith("__")}
    if case.problem and _may_import(case.problem, solution):
        _sized_for_the_solution.append(vars(imported := ModelProblem(case.problem, device).module))
        if not entry.with_name(files.REFERENCE).exists():
            sys.modules["reference"] = imported
    names = vars(files.run(entry, "submitted_kernel", inherited))
    if case.sizes:  # kernelbench.com sets them only once the solution is imported
        resize_solution(case)
    _borrowed_by_the_solution.update(
        {name: names for name, was in inherited.items() if names.get(name) is was}
    )
    for name in case.terms.entry_points:
        if callable(found := names.get(name)) and found is not inherited.get(name):
            return found  # type: ignore[no-any-return]
    wanted = " nor ".join(f"`{name}`" for name in case.terms.entry_points)
    raise NotVerifiedError(Reason.NO_MODEL_CLASS, f"It defines neither {wanted}.")


def resize_solution(case: Case) -> None:
    sizes = case.sizes
    if case.problem and not case.workload.sizes and (_sized_for_the_solution or _borrowed_by_the_solution):
        constants = constants_of(case.problem.source) | case.resized
        sizes = {name: value for name, value in constants.items() if name.isidentifier()}
    for names in _sized_for_the_solution:
        _set_sizes(names, sizes)
    for axis, value in sizes.items():
        for name in _borrowed_by_the_solution.keys() & {axis, axis.upper()}:
            _borrowed_by_the_solution[name][name] = value


def _set_sizes(names: dict[str, Any], sizes: dict[str, Any]) -> None:
    """An axis such as `seq_len` sets the global of that name, or else `SEQ_LEN`."""
    for axis, value in sizes.items():
        name = axis if axis in names else axis.upper()
        if name not in names:
            raise NotVerifiedError(
                Reason.UNSUPPORTED_PROBLEM,
                f"The reference has no global for the axis `{axis}`, so its sizes cannot be set. "
                "Its harness must call it in a way of its own.",
            )
        names[name] = value


def _may_import(problem: Problem, solution: Solution) -> bool:
    return bool(problem.files) or any(_IMPORTS_REFERENCE.search(file.source) for file in solution.files)


def _as_arguments(made: Any) -> list[Any]:
    return [made] if isinstance(made, torch.Tensor) else list(made)


def _borrows_from(reference: str, kernel: str) -> bool:
    def scopes(table: symtable.SymbolTable) -> Iterator[symtable.SymbolTable]:
        yield table
        for child in table.get_children():
            yield from scopes(child)

    def defined(table: symtable.SymbolTable) -> set[str]:
        return {s.get_name() for s in table.get_symbols() if s.is_assigned() or s.is_imported()}

    top = symtable.symtable(kernel, "kernel.py", "exec")
    used = {s.get_name() for scope in scopes(top) for s in scope.get_symbols() if s.is_global()}
    classes = (node for node in ast.parse(kernel).body if isinstance(node, ast.ClassDef))
    extends_itself = any(ast.unparse(base) == node.name for node in classes for base in node.bases)
    free = used - defined(top) - set(vars(builtins))
    return extends_itself or not free.isdisjoint(
        defined(symtable.symtable(reference, "reference.py", "exec"))
    )
