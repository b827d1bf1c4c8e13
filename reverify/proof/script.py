"""Writing the script: the data of one failure, then the check, the contract's part and what those need."""

import pprint
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from reverify.contracts import Case
from reverify.contracts.constants import with_constants
from reverify.contracts.definitions import DEFINITION, Signature, origins_of
from reverify.contracts.seeds import seed_limit
from reverify.contracts.terms import Weights
from reverify.proof.recipe import Proof
from schemas import Harness, Solution

_PACKAGE = Path(__file__).parents[1]
_PARTS: dict[str, str] = {
    "kernelbench": "kernelbench",
    Harness.SOL_EXECBENCH: "definition",
    Harness.FLASHINFER_BENCH: "definition",
    Harness.GPUMODE: "gpumode",
}
"""By contract, the file in `parts` that poses its problems. One that has none gets no scripts."""
_FEWEST_CALLS, _MOST_CALLS = 3, 300


def script_of(case: Case, solution: Solution, proof: Proof, *, on_gpu: bool) -> str | None:
    assert case.problem
    if not (part := _PARTS.get(case.problem.contract or "kernelbench")):
        return None
    recipe, draw = proof.recipe, proof.recipe.draw
    problem = {"reference.py": case.problem.source} | {
        file.path: file.source for file in case.problem.files or ()
    }
    problem.pop(DEFINITION, None)
    data = {
        "device": "cuda" if on_gpu else "cpu",
        "precision": case.precision,
        "effect": proof.effect,
        **draw.model_dump(mode="json"),
        **recipe.model_dump(mode="json", exclude={"draw", "resized", "earlier", "calls"}),
        "calls": min(max(recipe.calls + 1, _FEWEST_CALLS), _MOST_CALLS),
        "loads_state": case.terms.weights is Weights.STATE_DICT,
        "casts_outputs": case.terms.casts_outputs,
        "training": case.terms.training,
        "entry": solution.entry,
        "entry_points": [solution.spec.function] if solution.spec else list(case.terms.entry_points),
        "posed": _posed(case, solution, recipe.resized),
        "earlier": None if recipe.earlier is None else _posed(case, solution, recipe.earlier),
    }
    sources = {file.path: file.source for file in solution.files}

    def is_named(module: str) -> bool:
        return any(module in text for text in (*problem.values(), *sources.values()))

    needs = {
        "contracts/popcorn_pri.py": is_named("popcorn_pri"),
        "contracts/drawing.py": part == "definition",
        "contracts/collectives.py": part == "kernelbench" and is_named("distributed_collectives"),
        "runtime/bits.py": recipe.by_likeness,
        "runtime/likeness.py": recipe.by_likeness,
        "runtime/variations.py": any(
            [draw.change, draw.arrangement, draw.ignores_own_seeds, recipe.varied_weights]
        ),
    }
    sections = [
        _part("header"),
        f"FAILURE = {_text(proof.description, '')}",
        f"CASE = {pprint.pformat(_plain(data), width=110, sort_dicts=False)}",
        f"PROBLEM = {_files(problem)}",
        f"SOLUTION = {_files(sources)}",
        _part("check"),
        _part(part),
        *([_part("guard_bands")] if recipe.guard_bands else []),
        *([_part("random_draws")] if recipe.by_likeness else []),
        *(_carried(name) for name, is_needed in needs.items() if is_needed),
        'if __name__ == "__main__":\n    main()',
    ]
    return "\n\n\n".join(sections) + "\n"


def _posed(case: Case, solution: Solution, resized: dict[str, int]) -> dict[str, Any]:
    """What the contract's part needs to know of the workload."""
    assert case.problem
    sizes = case.workload.sizes | resized
    match _PARTS[case.problem.contract or "kernelbench"]:
        case "definition":
            signature, origins = Signature.of(case.problem), origins_of(case.workload)
            axes = signature.axes_at(sizes)
            operands = {
                role: {
                    name: {"dtype": one.dtype, "shape": None if one.shape is None else one.shape_at(axes)}
                    | (origins[name].model_dump() if name in origins else {})
                    | ({"description": one.description} if role == "inputs" and one.description else {})
                    for name, one in getattr(signature, role).items()
                }
                for role in ("inputs", "outputs")
            }
            return operands | {
                "axes": axes,
                "custom": signature.custom_inputs_entrypoint,
                "by_name": case.terms.contract == Harness.SOL_EXECBENCH,
                "is_sampling": signature.op_type == "sampling",
                "spec": solution.spec and solution.spec.model_dump(mode="json"),
            }
        case "gpumode":
            return {"axes": sizes, "seed_limit": seed_limit(case.workload)}
        case "kernelbench" if not case.workload.sizes:
            before, after = case.problem.source, with_constants(case.problem.source, resized)
            pairs = enumerate(zip(before.split("\n"), after.split("\n"), strict=True), 1)
            return {"axes": {}, "changed_lines": {number: new for number, (old, new) in pairs if old != new}}
    return {"axes": sizes}


def _plain(value: Any) -> Any:
    """The value with enums as plain strings, since an enum's `repr` is not a literal."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return str(value) if isinstance(value, str) else value


def _files(files: Mapping[str, str]) -> str:
    return "{\n" + "".join(f"    {path!a}: {_text(text, '    ')},\n" for path, text in files.items()) + "}"


def _text(text: str, indent: str) -> str:
    """The text as string literals, one for each line, so that nothing in it can become code in the script."""
    lines = [f"{line}\n" for line in text.split("\n")]
    lines[-1] = lines[-1][:-1]
    return "(\n" + "".join(f"{indent}    {line!r}\n" for line in lines if line or not text) + f"{indent})"


@cache
def _part(name: str) -> str:
    return (_PACKAGE / "proof" / "parts" / f"{name}.py.txt").read_text(encoding="utf-8").strip()


@cache
def _carried(path: str) -> str:
    """A module of ours that needs only torch, with its docstring as a comment."""
    source = (_PACKAGE / path).read_text(encoding="utf-8")
    docstring, _, code = source.removeprefix('"""').partition('"""')
    lines = (line for line in code.strip().split("\n") if not line.startswith("from reverify"))
    heading = "\n".join(f"# {line}".rstrip() for line in docstring.strip().split("\n"))
    return heading + "\n\n" + "\n".join(lines)
