"""The definitions and workload lines of SOL-ExecBench and flashinfer-bench, as typed records. It needs no torch.

The fields and their rules are those of NVIDIA/SOL-ExecBench at 8d2237d and flashinfer-ai/flashinfer-bench at 40e6ca7.
"""

import ast
import operator
from collections.abc import Callable, Mapping
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    TypeAdapter,
    field_validator,
    model_validator,
)

from schemas import Problem, Workload

DEFINITION = "definition.json"
"""The file of a problem that holds its signature."""

_MOST_EXPRESSION_CHARS, _MOST_SIZE = 500, 2**62
_OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    # A larger exponent gives no possible size, and could take for ever to compute.
    ast.Pow: lambda base, power: base ** min(power, 64),
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}
Dtype = Literal[
    "float64", "float32", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2", "float4_e2m1", "float4_e2m1fn_x2",
    "int64", "int32", "int16", "int8", "bool",
]  # fmt: skip


def _inside_its_folder(path: str) -> str:
    if not path or "\0" in path or path.startswith("/") or ".." in PurePosixPath(path).parts:
        raise ValueError(f"the path {path[:100]!r} leaves its folder")
    return str(PurePosixPath(path))


InnerPath = Annotated[str, AfterValidator(_inside_its_folder)]


class Foreign(BaseModel):
    """A record of another project's, which may have fields that are of no use here."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Constant(Foreign):
    type: Literal["const"]
    value: NonNegativeInt


class Variable(Foreign):
    type: Literal["var"]


class Derived(Foreign):
    type: Literal["expr"]
    expression: Annotated[str, Field(max_length=_MOST_EXPRESSION_CHARS)]

    @field_validator("expression")
    @classmethod
    def _is_arithmetic(cls, expression: str) -> str:
        allowed = (ast.Expression, ast.BinOp, ast.UnaryOp, ast.Name, ast.Load, *_OPERATORS)
        try:
            nodes = list(ast.walk(ast.parse(expression.strip(), mode="eval")))
        except (SyntaxError, RecursionError):
            raise ValueError(f"{expression!r} does not parse") from None
        if not all(isinstance(n, allowed) or type(getattr(n, "value", "")) in (int, float) for n in nodes):
            raise ValueError(f"{expression!r} is not plain arithmetic over axes")
        return expression.strip()


class Operand(Foreign):
    dtype: Dtype
    shape: list[str] | None
    """Axes or whole numbers. None is a Python scalar."""
    description: str | None = None

    def shape_at(self, axes: Mapping[str, int]) -> list[int]:
        return [int(name) if name.isdecimal() else axes[name] for name in self.shape or ()]


class Signature(Foreign):
    """A definition without its reference."""

    name: Annotated[str, Field(min_length=1)]
    op_type: str | None = None
    axes: dict[str, Annotated[Constant | Variable | Derived, Field(discriminator="type")]]
    inputs: dict[str, Operand]
    outputs: Annotated[dict[str, Operand], Field(min_length=1)]
    custom_inputs_entrypoint: str | None = None

    @classmethod
    def of(cls, problem: Problem) -> Self:
        return cls.model_validate_json(next(f.source for f in problem.files or () if f.path == DEFINITION))

    def axes_at(self, given: Mapping[str, int]) -> dict[str, int]:
        """The given axes, declared or not, and those that follow from them.

        Raises ValueError if one has no value that a size could have.
        """
        known = {name: axis.value for name, axis in self.axes.items() if isinstance(axis, Constant)}
        known |= given

        def value_of(name: str, within: frozenset[str] = frozenset()) -> int:
            if name not in known:
                if not isinstance(axis := self.axes.get(name), Derived) or name in within:
                    raise ValueError(f"the axis {name} has no value")
                try:
                    size = _evaluated(ast.parse(axis.expression, mode="eval").body, within | {name})
                except (ArithmeticError, RecursionError) as error:
                    raise ValueError(f"the expression of the axis {name} fails: {error}") from None
                if size != int(size) or size < 0:
                    raise ValueError(f"the axis {name} would be {size}")
                known[name] = int(size)
            return known[name]

        def _evaluated(node: ast.expr, within: frozenset[str]) -> float:
            match node:
                case ast.Name(name):
                    return value_of(name, within)
                case ast.UnaryOp(sign, operand):
                    return _OPERATORS[type(sign)](_evaluated(operand, within))
                case ast.BinOp(left, operation, right):
                    value = _OPERATORS[type(operation)](_evaluated(left, within), _evaluated(right, within))
                    if isinstance(value, complex) or not abs(value) < _MOST_SIZE:
                        raise OverflowError("it is past any size")
                    return value
            return ast.literal_eval(node)  # type: ignore[no-any-return]

        return {name: value_of(name) for name in (*self.axes, *given)}

    @model_validator(mode="after")
    def _shapes_name_axes(self) -> Self:
        for role, operands in (("inputs", self.inputs), ("outputs", self.outputs)):
            for name, operand in operands.items():
                if unknown := [a for a in operand.shape or () if not a.isdecimal() and a not in self.axes]:
                    raise ValueError(f"{role}.{name}.shape: there is no axis {unknown[0]!r}")
        return self


class Drawn(Foreign):
    type: Literal["random", "custom"]


class Scalar(Foreign):
    type: Literal["scalar"]
    value: bool | int | float


class Stored(Foreign):
    type: Literal["safetensors"]
    path: InnerPath
    tensor_key: str


Origins = dict[str, Annotated[Drawn | Scalar | Stored, Field(discriminator="type")]]
"""Where each input comes from, by its name."""


def origins_of(workload: Workload) -> dict[str, Any]:
    return _ORIGINS.validate_json(workload.inputs or "{}")


def blobs_of(workload: Workload) -> list[str]:
    """The paths of the files that it takes inputs from."""
    origins = origins_of(workload).values() if workload.inputs else ()
    return sorted({origin.path for origin in origins if isinstance(origin, Stored)})


_ORIGINS = TypeAdapter(Origins, config=ConfigDict(defer_build=True))
