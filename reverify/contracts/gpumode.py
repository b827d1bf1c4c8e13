"""GPU MODE's contract.

A task's reference defines `generate_input`, `ref_kernel` and `check_implementation`, and a workload's axes are the
first one's arguments. A solution defines `custom_kernel`, which takes what that returns as its one argument.
"""

import random
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from reverify.contracts import Case, Sizes, files
from reverify.contracts.seeds import seed_limit
from reverify.errors import NotVerifiedError
from schemas import Reason, Solution

_NEEDED = ("generate_input", "ref_kernel", "check_implementation")


class Calling(torch.nn.Module):
    def __init__(self, function: Callable[[Any], Any]) -> None:
        super().__init__()
        self._function = function

    def forward(self, data: Any) -> Any:
        return self._function(data)


class Task:
    draws_sizes = False

    def __init__(self, case: Case, device: torch.device) -> None:
        assert case.problem
        self._arguments, self._seed_limit = case.sizes, seed_limit(case.workload)
        if "world_size" in self._arguments:
            raise NotVerifiedError(Reason.NEEDS_SEVERAL_GPUS, "The task is posed for several GPUs.")
        self._module = files.run(files.lay_out(case.problem), "reference", {})
        if lacking := [name for name in _NEEDED if not hasattr(self._module, name)]:
            detail = f"The task's reference has no `{lacking[0]}`, so its harness must call it in a way of its own."
            raise NotVerifiedError(Reason.UNSUPPORTED_PROBLEM, detail)
        self.model_class = partial(Calling, self._module.ref_kernel)

    def axes(self) -> dict[str, int]:
        return {name: size for name, size in self._arguments.items() if type(size) is int and name != "seed"}

    def init_inputs(self) -> list[Any]:
        return []

    def inputs(self, sizes: Sizes) -> list[Any]:
        fresh = {"seed": random.randrange(self._seed_limit)} if "seed" in self._arguments else {}
        return [self._module.generate_input(**self._arguments | fresh)]

    def objection(self, inputs: list[Any], outputs: Any) -> str | None:
        """Asks the task's own check.

        Older tasks answer with only a message, which is empty if the outputs are right.
        """
        answer = self._module.check_implementation(*inputs, outputs)
        passed, message = answer if isinstance(answer, tuple) else (not answer, answer)
        return None if passed else str(message) or "it gives no reason"


open_problem = Task


def open_solution(case: Case, solution: Solution, device: torch.device) -> Callable[..., Any]:
    if case.problem:
        files.lay_out(case.problem)
    module = files.run(files.enter(solution), "submission", {})
    return partial(Calling, files.entry_point(module, case.terms.entry_points[0]))


def resize_solution(case: Case) -> None:
    """Does nothing, since a solution learns its sizes from its argument."""
