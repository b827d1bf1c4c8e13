"""Loading a solution into this process, through its languages and its problem's contract."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from reverify import languages
from reverify.build.client import BuildClient
from reverify.contracts import Case, contract_of
from schemas import Solution


def load(
    case: Case,
    solution: Solution | None,
    builds: BuildClient,
    device: torch.device,
    prepared: Path | None = None,
) -> Callable[..., Any]:
    """The class of its model. With no solution, that of the reference."""
    reference = Solution.of(case.problem.source, case.problem.files or ()) if case.problem else None
    languages.install(builds, filter(None, [solution, reference]))
    if prepared:
        shutil.unpack_archive(prepared, folder := Path.home() / ".prepared", "zip")
        for own in folder.glob("*"):
            languages.LANGUAGES[own.name].adopt(own)
    contract = contract_of(case)
    if solution is None:
        return contract.open_problem(case, device).model_class
    return contract.open_solution(case, solution, device)
