"""A problem's reference: its inputs, its answers, and the same answers in fp64."""

import copy
import gc
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import torch
from torch import Tensor

from reverify.contracts import Case, SelfChecking, Sizes, contract_of
from reverify.errors import NotVerifiedError
from reverify.judge.oracle import in_fp64
from reverify.proof.recipe import Change, Draw
from reverify.runtime.blame import DEVICE_FAULT, blame, describe
from reverify.runtime.device import OpenDevice, flushes_before
from reverify.runtime.effects import answer_of, changed_inputs, with_effects
from reverify.runtime.layout import first_stranger
from reverify.runtime.memory import MemoryGauge
from reverify.runtime.models import build_model, init_arguments, placed, seed_all, weights_of
from reverify.runtime.trace import Trace, detach_profiler, traced
from reverify.runtime.trees import map_tensors, tensors
from reverify.runtime.variations import arranged, change_values, own_seeds_ignored
from schemas import Harness, Reason, Verdict
from schemas.ids import content_id


class DeviceLostError(Exception):
    """The reference faulted on the device, and this process cannot use it again."""


@dataclass
class Trial:
    inputs: list[Any]
    draw: Draw
    model: Any
    """The reference as it was before this call."""
    expected: Any = None
    ref_us: float = 0.0
    exact: Any = None
    """The answer in fp64, once it has been asked for."""
    why_not_exact: str | None = None
    steering: Callable[[], AbstractContextManager[object]] = nullcontext
    """What the oracle runs under, if the answer was made under it."""

    @property
    def call_seed(self) -> int:
        return self.draw.call_seed

    def reseeded(self, call_seed: int) -> "Trial":
        """The same inputs, for other random numbers inside `forward`."""
        return replace(self, draw=self.draw.model_copy(update={"call_seed": call_seed}))


class Reference:
    def __init__(self, case: Case, device: OpenDevice, beat: Callable[[], None]) -> None:
        self.case = case
        self.precision = case.precision
        self.device = device
        self._beat = beat
        self.draws_on_device = device.torch.type == "cuda"
        """Whether inputs are drawn there. Once that has failed they are drawn on the host, which is far slower."""
        self._seed = self._draws = 0
        # Until `qualify` has found out, assume the worst.
        self.stateful = self.mutates_inputs = True
        self.effects: list[int] = []
        """The positions of the inputs whose values after a call are part of the answer."""
        self.changes: list[int] = []
        """The positions of all those that a call gives other values."""
        self.random = False
        self.seeds_itself = case.terms.is_given_a_seed
        """Whether its inputs follow from seeds that a kernel could know, so that it could remember the answers."""
        self.tf32 = False
        """Whether matrix products may use TF32. Convolutions may anyway, by PyTorch's default."""
        self.peak_memory_bytes: int | None = None
        self.usual_us = 0.0
        self.longest_call_s = 0.0
        self.compiled: Any = None
        with self._blamed():
            self.definition = contract_of(case).open_problem(case, device.torch)
            self.model = self.build()

    @property
    def repeatable(self) -> bool:
        """Whether a call leaves the model and the inputs as they were."""
        return not (self.stateful or self.mutates_inputs)

    @property
    def checks_itself(self) -> bool:
        return isinstance(self.definition, SelfChecking)

    def objection(self, trial: Trial, outputs: Any) -> str | None:
        """What the task's own check has against these outputs. If they make it raise, that is an objection too."""
        assert isinstance(self.definition, SelfChecking)
        self._beat()
        try:
            return self.definition.objection(map_tensors(Tensor.clone, trial.inputs), outputs)
        except torch.OutOfMemoryError:
            raise
        except Exception as error:
            if DEVICE_FAULT.search(str(error)):
                raise DeviceLostError(str(error)) from error
            return describe(error)

    def build(self, *, varied: bool = False) -> Any:
        with self._blamed(), self._clocked():
            model_class = self.definition.model_class
            return build_model(model_class, self.init_inputs(), self.device.torch, self.case, varied=varied)

    def on_terms_of(self, harness: Harness, model: Any = None) -> "Reference":
        """The same problem on another harness's terms, with that model or a new one. It has not been qualified."""
        other = copy.copy(self)
        other.case = self.case.model_copy(update={"harness": harness})
        other.stateful = other.mutates_inputs = True
        other.model = other.build() if model is None else model
        return other

    def resized(self, sizes: dict[str, int]) -> "Reference":
        """The same problem at other sizes. It has no model yet."""
        other = copy.copy(self)
        other.case, other.model = self.case.model_copy(update={"resized": sizes}), None
        other._seed, other._draws = int(content_id(self._seed, self._draws, sizes), 16), 0
        self._draws += 1
        with self._blamed():
            other.definition = contract_of(other.case).open_problem(other.case, self.device.torch)
        return other

    def init_inputs(self) -> list[Any]:
        return init_arguments(self.definition, self.device.torch, self.precision)

    def reseed(self, seed: int) -> None:
        self._seed, self._draws = seed, 0

    def draw(self, sizes: Sizes = Sizes.BASE, change: Change | None = None) -> Trial:
        return self.redraw(self.next_draw(sizes, change))

    def next_draw(self, sizes: Sizes = Sizes.BASE, change: Change | None = None) -> Draw:
        """New values, from a seed that only this process knows."""
        self._draws += 1
        input_seed, call_seed = (
            int(content_id(self._seed, self._draws, use), 16) >> 1 for use in ("in", "call")
        )
        return Draw(
            input_seed=input_seed,
            call_seed=call_seed,
            sizes=sizes,
            ignores_own_seeds=self.seeds_itself,
            change=change,
        )

    def redraw(self, draw: Draw) -> Trial:
        # A failure that was caught can hold its trial in a cycle. Collecting only the young objects is cheap.
        gc.collect(1)
        with self._blamed():
            inputs = self._get_inputs(draw)
            _check_carried(inputs, "inputs")
            inputs = placed(inputs, self.device.torch, self.precision)
        for tensor in tensors(inputs) if draw.change else ():
            change_values(tensor, draw.change or "")
        return Trial(inputs, draw.model_copy(update={"on_device": self.draws_on_device}), self.model)

    def answer(self, trial: Trial, *, from_idle: bool = False, is_first: bool = False) -> None:
        """Runs the reference on the trial, and stores its answer and time there.

        With `is_first`, it also notes which inputs the reference changes.
        """
        with self._blamed(), self._clocked():
            inputs = self._ready(trial)
            gauge = MemoryGauge(self.device.torch)
            gauge.reset()
            result, trial.ref_us = self.device.timed(
                lambda: self.model(*inputs), flushes=flushes_before(self.usual_us), from_idle=from_idle
            )
            if (peak := gauge.peak_bytes()) is not None:
                self.peak_memory_bytes = peak + sum(weight.nbytes for weight in self.weights().values())
            if is_first:
                self.changes = changed_inputs(trial.inputs, inputs)
                self.effects = self.changes if self.case.terms.inputs_are_answers else []
                self.mutates_inputs = bool(self.changes) or any(map(_was_written, tensors(inputs)))
            _check_carried(result := with_effects(result, inputs, self.effects), "outputs")
            trial.expected = map_tensors(Tensor.clone if self.stateful else Tensor.detach, result)

    def replayed(
        self, trial: Trial, steering: Callable[[], AbstractContextManager[object]] = nullcontext
    ) -> Trial:
        """An answered trial, answered again by the model as it was then. The present model is left alone."""
        with self._blamed():
            model = copy.deepcopy(trial.model) if self.stateful else trial.model
            inputs = map_tensors(Tensor.clone, trial.inputs) if self.mutates_inputs else trial.inputs
            seed_all(trial.call_seed)
            with steering():
                expected = answer_of(model, inputs, self.effects)
        return Trial(trial.inputs, trial.draw, trial.model, expected, steering=steering)

    def compile(self) -> str | None:
        """Make `compiled`, a copy under `torch.compile`, or say why that fails."""
        if self.compiled is None:
            self.compiled = torch.compile(copy.deepcopy(self.model))
        try:
            self.time_compiled(self.draw())
        except NotVerifiedError as failure:
            self.compiled = None
            return failure.detail
        return None

    def time_compiled(self, trial: Trial) -> float:
        with self._blamed():
            inputs = self._ready(replace(trial))
            return self.device.timed(lambda: self.compiled(*inputs), flushes=flushes_before(self.usual_us))[1]

    def trace(self, trial: Trial) -> Trace:
        """Answers the trial too. It can be called only once."""
        with self._blamed(), self._clocked():
            inputs = self._ready(trial)
            trial.expected, seen = traced(
                lambda: answer_of(self.model, inputs, self.effects), self.device.torch
            )
            if self.device.torch.type == "cuda":
                detach_profiler()
            return seen

    def exact(self, trial: Trial) -> Any:
        """The trial's answer in fp64; None where that cannot be had, and then the trial says why."""
        if trial.exact is None and trial.why_not_exact is None:
            trial.exact = self.nudged(trial, lambda tensor: tensor)
            if trial.exact is not None and shapes_of(trial.exact) != shapes_of(trial.expected):
                trial.exact, trial.why_not_exact = None, "fp64 gives other shapes"
        return trial.exact

    def nudged(self, trial: Trial, nudge: Callable[[Tensor], Tensor]) -> Any:
        """The fp64 answer after `nudge` has changed each float input."""
        self._beat()
        if self.random:
            trial.why_not_exact = "it draws random numbers"
            return None
        try:
            seed_all(trial.call_seed)
            with trial.steering():
                result = in_fp64(trial.model, trial.inputs, self.effects, nudge)
            self.device.synchronize()
        except Exception as error:
            if DEVICE_FAULT.search(str(error)):
                raise DeviceLostError(str(error)) from error
            result = None
            too_large = isinstance(error, torch.OutOfMemoryError)
            trial.why_not_exact = "fp64 did not fit" if too_large else "it does not run in fp64"
        release_memory()
        return result

    def weights(self) -> dict[str, Tensor]:
        return weights_of(self.model)

    def _ready(self, trial: Trial) -> list[Any]:
        if self.stateful:
            trial.model = copy.deepcopy(self.model)
        inputs: list[Any] = map_tensors(Tensor.clone, trial.inputs) if self.mutates_inputs else trial.inputs
        if arrangement := trial.draw.arrangement:
            inputs = map_tensors(lambda tensor: arranged(tensor, arrangement), inputs)
        torch.backends.cuda.matmul.allow_tf32 = self.tf32
        seed_all(trial.call_seed)
        self.device.prepare()
        return inputs

    def _get_inputs(self, draw: Draw) -> Any:
        def drawn() -> Any:
            seed_all(draw.input_seed)
            with own_seeds_ignored() if draw.ignores_own_seeds else nullcontext():
                return self.definition.inputs(draw.sizes)

        if self.draws_on_device:
            try:
                with self.device.torch:
                    return drawn()
            except (RuntimeError, TypeError, ValueError) as error:
                is_needless = bool(self.case.resized) and isinstance(error, torch.OutOfMemoryError)
                if draw.sizes is not Sizes.BASE or is_needless:
                    raise
                self.draws_on_device = False
        return drawn()

    @contextmanager
    def _clocked(self) -> Iterator[None]:
        began = perf_counter()
        yield
        self.longest_call_s = max(self.longest_call_s, perf_counter() - began)

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        """Turns any error inside into a failure that blames the reference or the machine, and never the kernel."""
        self._beat()
        try:
            yield
        except (NotVerifiedError, DeviceLostError):
            raise
        except BaseException as error:
            failure = blame(error, Reason.BROKEN_REFERENCE, has_gpu=self.device.torch.type == "cuda")
            if failure.reason is Reason.DEVICE_FAULT:
                raise DeviceLostError(failure.detail) from error
            reason = (
                failure.reason if failure.reason.verdict is Verdict.INCONCLUSIVE else Reason.BROKEN_REFERENCE
            )
            raise NotVerifiedError(
                reason, f"The reference failed: {failure.detail}", missing=failure.missing
            ) from None


def _was_written(clone: Tensor) -> bool:
    return clone._version > 0


def _check_carried(tree: Any, role: str) -> None:
    if stranger := first_stranger(tree):
        raise NotVerifiedError(
            Reason.UNSUPPORTED_PROBLEM,
            f"The reference's {role} hold a {stranger}. Only dense tensors and plain values can be compared.",
        )


def shapes_of(tree: Any) -> list[torch.Size]:
    return [tensor.shape for tensor in tensors(tree)]


def is_scarce(wanted_bytes: int) -> bool:
    return torch.cuda.is_initialized() and torch.cuda.mem_get_info()[0] < wanted_bytes + 2**32


def release_memory() -> None:
    """Give large cached blocks back, since the runner needs the same device."""
    if torch.cuda.is_initialized() and torch.cuda.memory_reserved() - torch.cuda.memory_allocated() > 2**32:
        torch.cuda.empty_cache()
