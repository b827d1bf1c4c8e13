"""The whole numbers that a problem's file sets at its top level, such as its sizes. It is parsed, and not run."""

import ast
import operator
import warnings
from collections.abc import Callable, Iterator, Mapping

_OPERATORS: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Pow: lambda base, power: int(base ** max(min(power, 62), 0)),
    ast.LShift: lambda value, bits: value << max(min(bits, 62), 0),
}


def constants_of(source: str) -> dict[str, int]:
    """An element of a tuple is named as in `shape[0]`. A constant that is derived from another is left out."""
    return {name: value for name, value, _ in _constants(source)}


def with_constants(source: str, values: Mapping[str, int]) -> str:
    """The source with other values for these constants. Derived constants follow, and line numbers stay the same."""
    lines = [line.encode() for line in source.split("\n")]
    for name, _, node in reversed(list(_constants(source)) if values else []):
        if name in values:
            line = lines[node.lineno - 1]
            lines[node.lineno - 1] = (
                line[: node.col_offset] + b"%d" % values[name] + line[node.end_col_offset :]
            )
    return b"\n".join(lines).decode()


def _constants(source: str) -> Iterator[tuple[str, int, ast.expr]]:
    def bound(target: ast.expr, value: ast.expr) -> Iterator[tuple[str, ast.expr]]:
        match target, value:
            case ast.Name(name), ast.Tuple(parts) | ast.List(parts):
                yield from ((f"{name}[{number}]", part) for number, part in enumerate(parts))
            case ast.Name(name), _:
                yield name, value
            case ast.Tuple(names), ast.Tuple(parts):
                yield from (pair for both in zip(names, parts, strict=False) for pair in bound(*both))

    with warnings.catch_warnings(action="ignore"):
        statements = ast.parse(source).body
    for statement in statements:
        match statement:
            case ast.Assign([target, *_], value) | ast.AnnAssign(target, _, ast.expr() as value):
                for name, node in bound(target, value):
                    if (number := _folded(node)) and node.lineno == node.end_lineno:
                        yield name, number, node


def _folded(node: ast.expr) -> int | None:
    match node:
        case ast.Constant(value) if type(value) is int:
            return value
        case ast.BinOp(left, operation, right) if type(operation) in _OPERATORS:
            first, second = _folded(left), _folded(right)
            is_known = first is not None and second is not None and abs(first) < 2**62
            return _OPERATORS[type(operation)](first or 0, second or 0) if is_known else None
    return None
