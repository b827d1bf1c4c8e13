"""kernelbench.com's problem folders and solution files.

The layout and its rules are those of Infatoshi/kernelbench.com at commit c7d9221.
"""

import ast
import re
from collections.abc import Callable

from pipeline.ingest.accounts.account import UnreadableError
from pipeline.ingest.accounts.values import as_dict, as_float
from pipeline.ingest.benchmarks.records import yaml_in
from pipeline.syntax import parsed
from schemas import Problem, SourceFile, Tolerance, Workload

REFERENCE, SHAPES, SETTINGS = "reference.py", "shapes.py", "problem.yaml"
_SIDECAR = re.compile(r"\n*^# =+\n# =+ sidecar: (.+?) \(.*\) =+\n# =+\n\n?", re.MULTILINE)
_MOST_WORKLOADS = 1000


def problem_in(read: Callable[[str], str | None]) -> Problem | None:
    """`read` gives the text of a file of the folder. None if it is not such a folder."""
    reference, shapes = read(REFERENCE), read(SHAPES)
    if reference is None or shapes is None:
        return None
    settings = yaml_in(read(SETTINGS) or "", f"its problem's {SETTINGS}")
    tolerances = [_tolerance(dtype, value) for dtype, value in as_dict(settings.get("tolerance")).items()]
    forbidden = settings.get("forbidden")
    return Problem(
        source=reference,
        files=(SourceFile(path=SHAPES, source=shapes),),
        workloads=tuple(
            Workload.of(str(index), axes, tolerances) for index, axes in enumerate(_shapes(shapes))
        ),
        forbidden=tuple(map(str, forbidden)) if isinstance(forbidden, list) and forbidden else None,
    )


def files_of(text: str) -> tuple[str, list[SourceFile]]:
    """A published solution's entry, and the sidecar files that are appended to it."""
    entry, *rest = _SIDECAR.split(text)
    sidecars = [
        SourceFile(path=path, source=source) for path, source in zip(rest[::2], rest[1::2], strict=True)
    ]
    return entry + "\n" * bool(sidecars), sidecars


def _tolerance(dtype: str, value: object) -> Tolerance:
    """A stated tolerance. One number is both `atol` and `rtol`. If they are given by name, a missing one is 0."""
    atol, rtol = (
        as_float(value.get(name, 0) if isinstance(value, dict) else value) for name in ("atol", "rtol")
    )
    if atol is None or rtol is None or min(atol, rtol) < 0:
        raise UnreadableError(f"its problem's {SETTINGS} gives {dtype} the tolerance {value!r:.60}")
    return Tolerance(dtype=dtype.removeprefix("torch."), atol=atol, rtol=rtol)


def _shapes(source: str) -> list[dict[str, object]]:
    """`SHAPES` is a list of dicts of plain values, which may name constants that stand above it."""
    constants: dict[str, ast.expr] = {}
    tree = parsed(source)
    for statement in tree.body if tree else ():
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                constants[name] = value

    def plain(node: ast.expr | None) -> object:
        return ast.literal_eval(constants.get(node.id, node) if isinstance(node, ast.Name) else node or "")

    try:
        listed = constants["SHAPES"].elts  # type: ignore[attr-defined]
        shapes = [{str(plain(k)): plain(v) for k, v in zip(d.keys, d.values, strict=True)} for d in listed]
    except (KeyError, AttributeError, ValueError, SyntaxError, TypeError):
        shapes = []
    is_plain = all(isinstance(value, int | float | str) for shape in shapes for value in shape.values())
    if not (is_plain and 0 < len(shapes) <= _MOST_WORKLOADS):
        raise UnreadableError(
            f"its problem's {SHAPES} does not set SHAPES to a list of 1 to {_MOST_WORKLOADS} dicts of plain values"
        )
    return shapes
