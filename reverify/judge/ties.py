"""Where values are tied, top-k, sort and argmax have several right answers.

If the kernel's outputs show which elements it chose, the choice is checked, and the reference is run again with that
choice in place of its own. If they do not, it is run again with the first of equals preferred, and then the last.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from reverify.errors import NotVerifiedError
from reverify.judge.distance import Tolerance, typical_size
from reverify.judge.envelope import Envelope
from reverify.judge.reference import Reference, Trial, shapes_of
from reverify.runtime.bits import sample
from reverify.runtime.models import is_index
from reverify.runtime.trees import tensors
from schemas import Reason

_ATEN = torch.ops.aten
_SORTS = (_ATEN.topk.default, _ATEN.sort.default, _ATEN.sort.stable)
_PICKS = (
    _ATEN.argmax.default,
    _ATEN.argmin.default,
    _ATEN.max.dim,
    _ATEN.min.dim,
    _ATEN.kthvalue.default,
    _ATEN.median.dim,
)
_SAMPLE = 2**14


class _Selection(NamedTuple):
    """One call of such an operator."""

    operator: Any
    options: dict[str, Any]
    dim: int
    indices: Tensor
    """With as many dimensions as the source."""

    @property
    def is_ordered(self) -> bool:
        return bool(self.options.get("sorted", True))


_Choose = Callable[[int, _Selection, Tensor], Tensor]
"""A function from a selection's number, the selection and its source, to the indices that it should give."""


class _Steering(TorchDispatchMode):
    def __init__(self, choose: _Choose) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._choose = choose
        self._count = 0

    def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = operator(*args, **(kwargs or {}))
        if operator not in (*_SORTS, *_PICKS) or args[0].numel() < 2:
            return result
        parameters = operator._schema.arguments[1:]
        options = {parameter.name: parameter.default_value for parameter in parameters}
        options |= dict(zip(options, args[1:], strict=False)) | (kwargs or {})
        source = args[0].reshape(-1) if options["dim"] is None else args[0]
        dim, own = (options["dim"] or 0) % source.dim(), tensors(result)[-1]
        shape = [*source.shape[:dim], -1, *source.shape[dim + 1 :]]
        chosen = self._choose(self._count, _Selection(operator, options, dim, own.reshape(shape)), source)
        self._count += 1
        indices = chosen.reshape(own.shape).clone()
        if isinstance(result, Tensor):
            return indices
        return source.gather(dim, chosen).reshape(own.shape), indices


def other_answers(
    reference: Reference, trial: Trial, outputs: list[Tensor], tolerance: Tolerance
) -> Iterator[Trial]:
    """Yields the trial with other answers that are just as right. Raises if the kernel's choice is not a valid one."""
    seen: list[tuple[_Selection, Tensor]] = []

    def record(_: int, selection: _Selection, source: Tensor) -> Tensor:
        seen.append((selection, source.gather(selection.dim, selection.indices)))
        return selection.indices

    wanted = tensors(reference.replayed(trial, partial(_Steering, record)).expected)
    if not seen or shapes_of(wanted) != shapes_of(outputs):
        return
    shown = {number: _shown_choice(*one, wanted, outputs) for number, one in enumerate(seen)}
    if choices := {number: choice for number, choice in shown.items() if choice is not None}:
        following = _Following(choices, by_value=reference.case.terms.indices_by_value)
        again = reference.replayed(trial, partial(_Steering, following))
        following.check(lambda: reference.exact(again), tolerance)
        yield again
    else:
        for last in (False, True):
            yield reference.replayed(trial, partial(_Steering, partial(_in_order, last=last)))


def _shown_choice(
    selection: _Selection, values: Tensor, wanted: list[Tensor], outputs: list[Tensor]
) -> Tensor | None:
    """The kernel's indices, from the output in which the reference shows its own, or the first of them."""
    dim, own = selection.dim, selection.indices
    for want, got in zip(wanted, outputs, strict=True):
        count, rest = divmod(want.numel() * own.shape[dim], own.numel() or 1)
        if is_index(want) and not rest and 0 < count <= own.shape[dim]:
            head = own.narrow(dim, 0, count)
            if torch.equal(head, want.reshape(head.shape).to(head)):
                return got.reshape(head.shape).to(head)
    for want, got in zip(wanted, outputs, strict=True):
        if not selection.is_ordered and want.numel() == own.numel() and not want.is_complex():
            rising = values.argsort(dim)
            if (want.reshape(own.shape).double().gather(dim, rising).diff(dim=dim) >= 0).all():
                ranks = got.reshape(own.shape).double().argsort(dim).argsort(dim)
                return own.gather(dim, rising).gather(dim, ranks)
    return None


class _Values(NamedTuple):
    """The values that a selection chooses among."""

    chosen: Tensor
    own: Tensor
    others: Tensor


class _Following:
    """Steers the reference to the kernel's choices, and keeps what it takes to check them."""

    def __init__(self, choices: dict[int, Tensor], *, by_value: bool) -> None:
        """`by_value` takes values within the task's tolerance for equal."""
        self._choices = choices
        self._by_value = by_value
        self._places: dict[int, tuple[Tensor, Tensor, _Selection]] = {}
        self._values: defaultdict[int, list[_Values]] = defaultdict(list)
        """In the reference's precision, and then in the oracle's."""

    def __call__(self, number: int, selection: _Selection, source: Tensor) -> Tensor:
        if number not in self._choices:
            return selection.indices
        dim = selection.dim
        if number not in self._places:
            self._choices[number] = chosen = _completed(self._choices[number], selection, source.shape[dim])
            own = selection.indices
            if not selection.is_ordered:
                chosen, own = (one.gather(dim, source.gather(dim, one).argsort(dim)) for one in (chosen, own))
            self._places[number] = chosen, own, selection
        chosen, own, _ = self._places[number]
        others = sample(source, size=_SAMPLE).flatten().clone()
        self._values[number].append(_Values(source.gather(dim, chosen), source.gather(dim, own), others))
        return self._choices[number]

    def check(self, consult_oracle: Callable[[], object], tolerance: Tolerance) -> None:
        """Each chosen value must equal the reference's, or differ by what the reference's own rounding explains."""
        for number, (chosen, own, selection) in self._places.items():
            values = self._values[number][0]
            tied = (values.chosen == values.own) | (values.chosen.isnan() & values.own.isnan())
            if selection.options.get("stable") and (tied.all(selection.dim, True) & (chosen != own)).any():
                raise _refusal("are not those of a stable sort")
            if self._by_value and values.own.is_floating_point():
                tied |= (values.chosen - values.own).abs() <= tolerance.at(values.own.abs().nan_to_num(0, 0))
            if not tied.all():
                consult_oracle()
                for exact in self._values[number][1:]:
                    tied |= _within_rounding(values, exact, tolerance)
            if not tied.all():
                first = tuple((~tied).nonzero()[0].tolist())
                raise _refusal(
                    f"pick other values than the reference's in {int((~tied).sum()):,} of {tied.numel():,} places, "
                    f"such as {values.chosen[first].item():.7g} for {values.own[first].item():.7g}"
                )


def _completed(head: Tensor, selection: _Selection, length: int) -> Tensor:
    """The kernel's indices, followed by as many of the reference's as no output shows."""
    dim, own = selection.dim, selection.indices
    if ((head < 0) | (head >= length)).any():
        raise _refusal(f"do not all lie between 0 and {length - 1}")
    if (head.sort(dim).values.diff(dim=dim) == 0).any():
        raise _refusal("name an element twice")
    if head.shape == own.shape:
        return head
    shape = [*own.shape[:dim], length, *own.shape[dim + 1 :]]
    taken = own.new_zeros(shape, dtype=torch.uint8).scatter_(dim, head, 1).gather(dim, own)
    rest = own.gather(dim, taken.argsort(dim=dim, stable=True))
    return torch.cat([head, rest], dim).narrow(dim, 0, own.shape[dim])


def _within_rounding(values: _Values, exact: _Values, tolerance: Tolerance) -> Tensor:
    rounded, true = (torch.cat([one.others, one.own.flatten()]) for one in (values, exact))
    atol = min(tolerance.atol, tolerance.rtol * typical_size(true))
    envelope = Envelope(rounded, true, Tolerance(atol, tolerance.rtol))
    return (exact.chosen - exact.own).abs() <= envelope.at(exact.own.double().abs().contiguous())


def _in_order(_: int, selection: _Selection, source: Tensor, *, last: bool) -> Tensor:
    operator, options, dim, own = selection
    if options.get("stable"):
        return own
    source = source.flip(dim) if last else source
    if operator in _SORTS:
        descending = bool(options.get("largest", options.get("descending")))
        chosen = source.argsort(dim=dim, descending=descending, stable=True).narrow(dim, 0, own.shape[dim])
    else:
        chosen = tensors(operator(source, **options))[-1].reshape(own.shape)
    return source.shape[dim] - 1 - chosen if last else chosen


def _refusal(fault: str) -> NotVerifiedError:
    return NotVerifiedError(Reason.WRONG_VALUES, f"Its indices {fault}.")
