"""Arrow schemas and column descriptions, derived from the records."""

from __future__ import annotations

import types
import typing
from enum import StrEnum
from functools import cache
from typing import TYPE_CHECKING, Any

from pydantic import AwareDatetime

from schemas.record import Record

if TYPE_CHECKING:
    import pyarrow as pa


@cache
def arrow_schema(record: type[Record]) -> pa.Schema:
    """The Arrow schema of a table, with the record's own first field ahead of inherited ones."""
    import pyarrow as pa

    fields = record.model_fields
    key = next(iter(record.__annotations__), None)
    names = sorted(fields, key=lambda name: name != key)
    return pa.schema([pa.field(name, _arrow_type(fields[name].annotation)) for name in names])


def columns_of(record: type[Record]) -> list[tuple[str, str, str]]:
    """Each column's name, type and description, for people."""
    return [
        (field.name, _type_name(field.type), _describe(record, field.name)) for field in arrow_schema(record)
    ]


def _type_name(kind: pa.DataType) -> str:
    import pyarrow as pa

    if pa.types.is_list(kind):
        return f"list of {_type_name(kind.value_type)}"
    if pa.types.is_struct(kind):
        return f"({', '.join(field.name for field in kind)})"
    return str(kind).partition("[")[0]


def _describe(record: type[Record], column: str) -> str:
    """A column's description on one line, with its values if it has a closed set."""
    field = record.model_fields[column]
    text = " ".join((field.description or "").split())
    kind = _bare(field.annotation)
    if typing.get_origin(kind) in (list, tuple):
        kind = _bare(typing.get_args(kind)[0])
    if isinstance(kind, type) and issubclass(kind, StrEnum):
        text += " Values: " + ", ".join(f"`{member}`" for member in kind) + "."
    return text


def _bare(annotation: Any) -> Any:
    """The type without `| None` and constraints."""
    if typing.get_origin(annotation) in (types.UnionType, typing.Union, typing.Annotated):
        return _bare(typing.get_args(annotation)[0])
    return annotation


def _arrow_type(annotation: Any) -> pa.DataType:
    import pyarrow as pa

    kind = _bare(annotation)
    if typing.get_origin(kind) in (list, tuple):
        return pa.list_(_arrow_type(typing.get_args(kind)[0]))
    if issubclass(kind, Record):
        return pa.struct(arrow_schema(kind))
    if issubclass(kind, str):
        return pa.string()
    return {
        bool: pa.bool_(),
        int: pa.int64(),
        float: pa.float64(),
        bytes: pa.binary(),
        AwareDatetime: pa.timestamp("us", tz="UTC"),
    }[kind]
