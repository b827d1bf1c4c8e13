"""What a solution's own code contributes: one call in which all that it writes is undone before PyTorch reads it.

Memory changes either in an operator or through the solution's own code, in whatever language. So each tensor is put
back to what the last operator left there. If PyTorch still arrives at the answer, the own code was a decoy.
"""

from collections.abc import Callable, Collection
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from reverify.runner.watcher import Watcher, bytes_of, reads_values, with_memory
from reverify.runtime.bits import checksum, sample
from reverify.runtime.trees import tensors

_CLOSE = 1e-5  # atomics reorder PyTorch's sums
_SAMPLE = 2**12


class Undoing(Watcher):
    def __init__(
        self, answer: Any, inputs: list[Any], constants: Collection[int], synchronize: Callable[[], None]
    ) -> None:
        """`answer` is what the solution itself gave for these inputs.

        `constants` are what `Guards` found on other inputs.
        """
        super().__init__()
        self._sought = [tensor for tensor in tensors(answer) if tensor.numel()]
        self._constants = constants
        self._synchronize = synchronize
        self._saved: WeakKeyDictionary[torch.UntypedStorage, Tensor] = WeakKeyDictionary()
        self._save(inputs)

    def on_operator(self, operator: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        if operator.is_view:
            return operator(*args, **kwargs)
        if reads_values(operator):
            self._undo([args, kwargs])
        result = operator(*args, **kwargs)
        if "empty" in operator.overloadpacket.__name__:
            for tensor in with_memory(result):
                bytes_of(tensor.untyped_storage()).zero_()
        self._save(result)
        self._look_for_answer_in(result)  # own code may only copy it from there
        return result

    def answer_survived(self, result: Any) -> bool:
        self._undo(result)
        self._look_for_answer_in(result)
        return not self._sought

    def _save(self, tree: Any) -> None:
        for tensor in with_memory(tree):
            self._saved[tensor.untyped_storage()] = bytes_of(tensor.untyped_storage()).clone()

    def _undo(self, tree: Any) -> None:
        self._synchronize()
        for storage in {tensor.untyped_storage() for tensor in with_memory(tree)}:
            data, saved = bytes_of(storage), self._saved.get(storage)
            if saved is not None and len(saved) == len(data):
                data.copy_(saved)
            elif checksum(data) not in self._constants:  # it follows the inputs, and no operator made it
                data.zero_()

    def _look_for_answer_in(self, tree: Any) -> None:
        for tensor in with_memory(tree):
            self._sought = [answer for answer in self._sought if not _is_same(tensor, answer)]


def _is_same(tensor: Tensor, answer: Tensor) -> bool:
    if (tensor.numel(), tensor.dtype, tensor.device) != (answer.numel(), answer.dtype, answer.device):
        return False
    if answer.element_size() == 1:  # fp8 has no arithmetic
        tensor, answer = tensor.view(torch.uint8), answer.view(torch.uint8)
    if not (answer.is_floating_point() or answer.is_complex()):
        return torch.equal(tensor.reshape(-1), answer.reshape(-1))
    # On the host, since CUDA would first have to load its sorting kernels.
    some, wanted = (sample(one, size=_SAMPLE).reshape(-1).cpu() for one in (tensor, answer))
    atol = _CLOSE * float(wanted.abs().double().nan_to_num(0, 0, 0).quantile(0.1))
    return torch.allclose(some, wanted, _CLOSE, atol, equal_nan=True) and torch.allclose(
        tensor.reshape(-1), answer.reshape(-1), _CLOSE, atol, equal_nan=True
    )
