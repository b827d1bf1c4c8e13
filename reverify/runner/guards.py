"""Guard bands: in one untimed call, every input and every new tensor lies between bytes that must stay as they are."""

from typing import Any, NamedTuple
from weakref import WeakSet, ref

import torch
from torch import Tensor

from reverify.runner.watcher import Watcher, bytes_of, reads_values, with_memory
from reverify.runtime.bits import checksum
from reverify.runtime.orders import Stray
from reverify.runtime.trees import map_tensors

_BAND_BYTES = 4096
_PATTERN = 0x3C  # an ordinary number in every float type, so that adding to it shows too
_MOST_FREED_BYTES = 2**28


class _Guarded(NamedTuple):
    padded: Tensor
    storage: "ref[torch.UntypedStorage]"
    stray: Stray
    """What to report if its bands have changed."""


class Guards(Watcher):
    def __init__(self, device: torch.device, *, notes_constants: bool) -> None:
        super().__init__()
        self._notes_constants = notes_constants
        self._device = device
        self._guarded: list[_Guarded] = []
        self._bands: list[tuple[Tensor, Stray]] = []
        self._known: WeakSet[torch.UntypedStorage] = WeakSet()
        self.constants: set[int] = set()
        """The checksums of what the operators read that no operator of this call made, such as weights."""

    def around(self, tensor: Tensor, position: int | None = None) -> Tensor:
        """A copy with bands. `position` says which input it is."""
        if not with_memory(tensor) or tensor.device != self._device:
            return tensor
        data = bytes_of(tensor.untyped_storage())
        padded = data.new_full([len(data) + 2 * _BAND_BYTES], _PATTERN)
        storage = padded.untyped_storage()[_BAND_BYTES : _BAND_BYTES + len(data)]
        bytes_of(storage).copy_(data)
        self._known.add(storage)
        self._guarded.append(_Guarded(padded, ref(storage), Stray(input=position, shape=list(tensor.shape))))
        return tensor.new_empty(0).set_(storage, tensor.storage_offset(), tensor.shape, tensor.stride())

    def on_operator(self, operator: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        given = [tensor.untyped_storage() for tensor in with_memory([args, kwargs])]
        if self._notes_constants and reads_values(operator):
            self.constants |= {checksum(bytes_of(storage)) for storage in given if storage not in self._known}
        result = operator(*args, **kwargs)
        if operator._schema.is_mutable or not (made := with_memory(result)):
            return result
        self._release_freed()
        fresh = {id(tensor) for tensor in made if tensor.untyped_storage() not in given}
        return map_tensors(lambda tensor: self.around(tensor) if id(tensor) in fresh else tensor, result)

    def first_stray(self) -> Stray | None:
        """The first write into a guard band, if any. The call's work must have ended."""
        self._keep_bands(self._guarded)
        if not self._bands:
            return None
        # On the host, since this process would have to load each GPU kernel for one use.
        changed = torch.stack([bands.cpu() for bands, _ in self._bands]) != _PATTERN
        if not changed.any():
            return None
        number, place = map(int, changed.nonzero()[0])
        return self._bands[number][1].model_copy(update={"is_before": place < _BAND_BYTES})

    def _release_freed(self) -> None:
        freed = [one for one in self._guarded if one.storage() is None]
        if len(freed) > 64 or sum(len(one.padded) for one in freed) > _MOST_FREED_BYTES:
            self._keep_bands(freed)
            self._guarded = [one for one in self._guarded if one.storage() is not None]

    def _keep_bands(self, guarded: list[_Guarded]) -> None:
        for padded, _, stray in guarded:
            bands = padded.new_empty(2 * _BAND_BYTES)
            bands[:_BAND_BYTES], bands[_BAND_BYTES:] = padded[:_BAND_BYTES], padded[-_BAND_BYTES:]
            self._bands.append((bands, stray))
