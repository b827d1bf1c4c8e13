"""A tree of tensors and plain values as it crosses between processes: where each tensor lies, but not its bytes."""

from collections.abc import Callable, Iterator
from enum import StrEnum, auto
from typing import Annotated, Any, get_args

import numpy as np
import torch
from pydantic import Field, NonNegativeInt
from torch import Tensor

from reverify.runtime.trees import is_dense, leaves
from schemas.record import Record

_Scalar = bool | int | Annotated[float, Field(allow_inf_nan=True)] | str | None
_PythonScalar = bool | int | float | str | None
_NumpyScalar = np.bool | np.integer | np.floating


class ArenaName(StrEnum):
    INPUTS = auto()
    OUTPUTS = auto()
    GATE = auto()


class Segment(Record):
    """An allocation of a runner's own on the GPU."""

    handle: Annotated[str, Field(pattern=r"^[0-9a-f]{128}$")]
    """For CUDA IPC."""
    buffer_id: int
    """Unlike an address, it is never used twice."""


class Slot(Record):
    """One tensor."""

    memory: ArenaName | Segment
    offset: NonNegativeInt
    shape: list[NonNegativeInt]
    strides: list[NonNegativeInt]
    dtype: str

    @property
    def span_bytes(self) -> int:
        """The bytes from its first element to its last."""
        last = sum((length - 1) * stride for length, stride in zip(self.shape, self.strides, strict=True))
        return (last + 1) * dtype_named(self.dtype).itemsize if all(self.shape) else 0


class Value(Record):
    value: _Scalar


class Dtype(Record):
    name: str


class Items(Record):
    items: list["Layout"]
    is_tuple: bool


class Entries(Record):
    keys: list[_Scalar]
    items: list["Layout"]


Layout = Slot | Value | Dtype | Items | Entries


def slot_for(tensor: Tensor, memory: ArenaName | Segment, offset: int, strides: tuple[int, ...]) -> Slot:
    return Slot(
        memory=memory,
        offset=offset,
        shape=list(tensor.shape),
        strides=list(strides),
        dtype=_name(tensor.dtype),
    )


def encode(tree: Any, place: Callable[[Tensor], Slot]) -> Layout:
    if isinstance(tree, Tensor):
        return place(tree)
    if isinstance(tree, dict):
        return Entries(keys=list(map(as_key, tree)), items=[encode(child, place) for child in tree.values()])
    if isinstance(tree, list | tuple):
        return Items(items=[encode(child, place) for child in tree], is_tuple=isinstance(tree, tuple))
    if isinstance(tree, torch.dtype):
        return Dtype(name=_name(tree))
    if isinstance(tree, _NumpyScalar):
        return Value(value=tree.item())
    return Value(value=tree if isinstance(tree, _PythonScalar) else f"<{type(tree).__name__}>")


def as_key(key: object) -> _PythonScalar:
    """A dict's key as it arrives."""
    return key if isinstance(key, _PythonScalar) else str(key)


def decode(layout: Layout, fetch: Callable[[Slot], Tensor]) -> Any:
    """Raises ValueError on a type that torch does not have."""
    match layout:
        case Slot():
            return fetch(layout)
        case Entries():
            return {key: decode(child, fetch) for key, child in zip(layout.keys, layout.items, strict=True)}
        case Items():
            children = [decode(child, fetch) for child in layout.items]
            return tuple(children) if layout.is_tuple else children
        case Dtype():
            return dtype_named(layout.name)
        case Value():
            return layout.value


def slots(layout: Layout) -> Iterator[Slot]:
    """The layout's slots, in the order in which `decode` fetches them."""
    if isinstance(layout, Slot):
        yield layout
    elif isinstance(layout, Items | Entries):
        for child in layout.items:
            yield from slots(child)


def outline(layout: Layout) -> Any:
    """The tree with empty tensors of the right shapes and types."""
    return decode(layout, lambda slot: torch.empty(slot.shape, dtype=dtype_named(slot.dtype), device="meta"))


def first_stranger(tree: Any) -> str | None:
    """The type of the first leaf that cannot be sent in a layout."""
    for leaf in leaves(tree):
        if isinstance(leaf, Tensor) and not is_dense(leaf):
            return "sparse, nested or quantised tensor"
        if not isinstance(leaf, Tensor | torch.dtype | _PythonScalar | _NumpyScalar):
            return f"`{type(leaf).__name__}`"
    return None


def arrives_unchanged(tree: Any) -> bool:
    """Whether the tree can be sent without change.

    Subclasses of containers and NumPy's scalars would arrive as plain ones.
    """
    if type(tree) is dict:
        return all(type(key) in get_args(_PythonScalar) for key in tree) and arrives_unchanged(
            [*tree.values()]
        )
    if type(tree) in (list, tuple):
        return all(map(arrives_unchanged, tree))
    return (
        is_dense(tree) if isinstance(tree, Tensor) else type(tree) in (torch.dtype, *get_args(_PythonScalar))
    )


def dtype_named(name: str) -> torch.dtype:
    if not isinstance(dtype := vars(torch).get(name), torch.dtype):
        raise ValueError(f"no such type: {name}")
    return dtype


def _name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")
