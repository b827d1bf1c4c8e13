"""Memory that the judge owns and the runner maps. Tensors cross in it as raw bytes."""

import ctypes
import fcntl
import mmap
import os
from collections.abc import Callable, Sequence
from typing import Any, Self

import torch
from torch import Tensor

from reverify.runtime import driver
from reverify.runtime.layout import ArenaName, Layout, Slot, decode, dtype_named, encode, slot_for, slots
from reverify.runtime.trees import tensors
from schemas.record import Record

_LEAST_ALIGNMENT = 512  # as torch's allocator aligns
MOST_ALIGNMENT = 2**25
"""A large tensor starts where an allocation of its own would. Elsewhere, work on it takes up to 20% longer."""
CPU = torch.device("cpu")
_CLOSE_ON_EXEC, _ALLOW_SEALING = 1, 2  # of memfd_create
_ADD_SEALS, _NO_MORE_SEALS, _NO_SHRINKING = 1033, 1, 2  # of fcntl


class Ticket(Record):
    """What another process needs to attach to an arena. One in host memory comes with a descriptor."""

    name: ArenaName
    size: int
    handle: str | None = None
    """For CUDA IPC."""


class Arena:
    """On the GPU where CUDA IPC works, else in host memory."""

    def __init__(
        self,
        ticket: Ticket,
        address: int,
        device: torch.device,
        release: Callable[[], None],
        descriptors: Sequence[int] = (),
    ) -> None:
        self.ticket = ticket
        self.address = address
        self.size = ticket.size
        self.device = device
        self.release = release
        self.descriptors = descriptors

    @classmethod
    def create(cls, name: ArenaName, size: int, device: torch.device) -> Self:
        if device.type == "cuda":
            address = driver.allocate(size)
            if handle := driver.export(address):
                return cls(
                    Ticket(name=name, size=size, handle=handle), address, device, lambda: driver.free(address)
                )
            driver.free(address)
        return cls.attach(Ticket(name=name, size=size), [_sealed_memory(size)], CPU)

    @classmethod
    def attach(cls, ticket: Ticket, descriptors: Sequence[int], device: torch.device) -> Self:
        if ticket.handle:
            address = driver.open_exported(ticket.handle)
            return cls(ticket, address, device, lambda: driver.close_exported(address))
        memory = mmap.mmap(descriptors[0], ticket.size)

        def release() -> None:
            memory.close()
            os.close(descriptors[0])

        return cls(ticket, ctypes.addressof(ctypes.c_char.from_buffer(memory)), CPU, release, descriptors)

    def plan(self, tree: Any, start: int = 0) -> Layout:
        """Where each tensor would lie. Nothing is written."""
        position = start

        def place(tensor: Tensor) -> Slot:
            nonlocal position
            offset = position + -position % _alignment(tensor)
            position = offset + _size(tensor) + 1
            packed = tensor if tensor.is_contiguous() else torch.empty_like(tensor, device="meta")
            return slot_for(tensor, self.ticket.name, offset, packed.stride())

        return encode(tree, place)

    def fill(self, layout: Layout, tree: Any) -> None:
        """Copy the tensors to their planned places. Those that do not fit are left out."""
        for slot, tensor in zip(slots(layout), tensors(tree), strict=True):
            if slot.offset + _size(tensor) >= self.size:
                continue
            if tensor.is_cuda and self.device.type == "cuda" and is_bytewise(tensor, slot):
                driver.copy(self.address + slot.offset, tensor.data_ptr(), tensor.nbytes)
            else:
                self._view(slot).copy_(tensor)

    def write(self, tree: Any, start: int = 0) -> Layout:
        self.fill(layout := self.plan(tree, start), tree)
        return layout

    def read(self, layout: Layout, device: torch.device, *, copy: bool = False) -> Any:
        """The tree again. Raises ValueError on a layout that `plan` cannot have made."""
        return decode(layout, lambda slot: self._view(slot).to(device, copy=copy))

    def _view(self, slot: Slot) -> Tensor:
        size = slot.span_bytes
        if (
            slot.memory != self.ticket.name
            or slot.offset % _LEAST_ALIGNMENT
            or slot.offset + size > self.size
        ):
            raise ValueError("outside the arena")
        storage = torch._C._construct_storage_from_data_pointer(self.address + slot.offset, self.device, size)
        empty = torch.empty(0, dtype=dtype_named(slot.dtype), device=self.device)
        return empty.set_(storage, 0, slot.shape, slot.strides)


def is_bytewise(tensor: Tensor, slot: Slot) -> bool:
    """Whether a plain copy of its bytes puts the tensor's values in the slot."""
    return list(tensor.stride()) == slot.strides and not (tensor.is_conj() or tensor.is_neg())


def bytes_needed(tree: Any) -> int:
    return sum(_size(tensor) + _alignment(tensor) for tensor in tensors(tree))


def _sealed_memory(size: int) -> int:
    """A descriptor of host memory that nobody can shrink."""
    libc = ctypes.CDLL(None, use_errno=True)  # conda's Python has no `os.memfd_create`
    descriptor: int = libc.memfd_create(b"arena", _CLOSE_ON_EXEC | _ALLOW_SEALING)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    os.ftruncate(descriptor, size)
    fcntl.fcntl(descriptor, _ADD_SEALS, _NO_MORE_SEALS | _NO_SHRINKING)
    return descriptor


def _size(tensor: Tensor) -> int:
    return tensor.numel() * tensor.element_size()


def _alignment(tensor: Tensor) -> int:
    return min(max(1 << _size(tensor).bit_length(), _LEAST_ALIGNMENT), MOST_ALIGNMENT)
