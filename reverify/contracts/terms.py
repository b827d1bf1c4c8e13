"""The terms that each harness gives a kernel, as its own source has them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum, auto

from schemas import Harness

SOLUTION_CLASS, REFERENCE_CLASS = "ModelNew", "Model"


class Weights(StrEnum):
    """How a kernel's model comes by the reference's weights."""

    SEED = auto()
    """Both models are made under the same seed."""
    STATE_DICT = auto()
    """Its own `load_state_dict` is given the reference's state, strictly."""


@dataclass(frozen=True)
class Terms:
    tolerances: Mapping[int, float]
    """`atol` and `rtol`, by the bits of a float type. Wider types get those of 32 bits."""
    inputs_set_tolerance: bool
    """Whether a narrow input loosens the tolerance, as a narrow output always does."""
    training: bool
    """Whether the models stay in training mode, so that dropout and batch statistics are active."""
    weights: Weights
    entry_points: tuple[str, ...]
    """The names under which a solution's class is looked for, in order."""
    casts_integers: bool
    """Whether integer inputs are cast to the float type too. A kernel that relies on it gets a label."""
    compares_tuples: bool
    """Whether the harness's own check can pass a model with several outputs."""
    exact_integers: bool
    """Whether that check wants integer outputs equal, and not only close."""
    contract: str = "kernelbench"
    """How its problems are posed."""
    adds_tolerances: bool = True
    """Whether an element may be off by `atol + rtol * size`, or only by the larger of the two."""
    fits_tolerances: bool = False
    """Whether each workload's tolerance was fitted to its outputs' scale, and holds for integer outputs too."""
    finite_only: bool = False
    """Whether its own check rejects an infinity, even where the reference has one."""
    casts_outputs: bool = False
    """Whether its check casts float outputs to one type, so that a kernel may return another than the reference."""
    indices_by_value: bool = False
    """Whether a top-k's indices are right if the values that they pick are within the tolerance."""
    inputs_are_answers: bool = True
    """Whether the kernel must leave in its inputs what the reference leaves there."""
    weights_are_inputs: bool = False
    """Whether a call's inputs include weights that the harness fills with ones or zeros."""
    is_given_a_seed: bool = False
    """Whether a problem seeds its own generators, from a seed that the workload states."""


# ScalingIntelligence/KernelBench, src/kernelbench/eval.py.
_KERNELBENCH = Terms(
    tolerances={32: 1e-4, 16: 1e-2, 8: 1e-2},
    inputs_set_tolerance=True,
    training=True,
    weights=Weights.SEED,
    entry_points=(SOLUTION_CLASS, REFERENCE_CLASS),
    casts_integers=True,
    compares_tuples=False,
    exact_integers=False,
)

# NVIDIA/SOL-ExecBench at 8d2237d: core/bench/correctness.py. Each workload states its own tolerance.
_SOL_EXECBENCH = Terms(
    tolerances={32: 1e-2, 16: 1e-2, 8: 1e-2},
    inputs_set_tolerance=False,
    training=True,
    weights=Weights.SEED,
    entry_points=("run",),
    casts_integers=False,
    compares_tuples=True,
    exact_integers=False,
    contract=Harness.SOL_EXECBENCH,
    fits_tolerances=True,
    finite_only=True,
    inputs_are_answers=False,
    weights_are_inputs=True,
)

HARNESSES = {
    Harness.KERNELBENCH: _KERNELBENCH,
    # The same project before it had a `precision` setting.
    Harness.KERNELBENCH_V0: replace(
        _KERNELBENCH, tolerances={32: 1e-2, 16: 1e-2, 8: 1e-2}, casts_integers=False
    ),
    Harness.POPCORNBENCH: replace(_KERNELBENCH, compares_tuples=True),
    # Infatoshi/kernelbench.com at c7d9221: src/eval/correctness.py, and each problem's check.py.
    Harness.KERNELBENCH_COM: Terms(
        tolerances={32: 1e-4, 16: 1e-2, 8: 0.1},
        inputs_set_tolerance=False,
        training=False,
        weights=Weights.STATE_DICT,
        entry_points=(REFERENCE_CLASS, SOLUTION_CLASS),
        casts_integers=False,
        compares_tuples=True,
        exact_integers=True,
        casts_outputs=True,
        indices_by_value=True,
    ),
    Harness.SOL_EXECBENCH: _SOL_EXECBENCH,
    # flashinfer-ai/flashinfer-bench at 40e6ca7: bench/utils.py and bench/evaluators.
    Harness.FLASHINFER_BENCH: replace(
        _SOL_EXECBENCH,
        contract=Harness.FLASHINFER_BENCH,
        adds_tolerances=False,
        fits_tolerances=False,
        weights_are_inputs=False,
    ),
    # gpu-mode/reference-kernels at f83cb92. A task's own code gives the verdict, so the tolerances only serve labels.
    Harness.GPUMODE: replace(
        _KERNELBENCH,
        contract=Harness.GPUMODE,
        entry_points=("custom_kernel",),
        casts_integers=False,
        compares_tuples=True,
        inputs_are_answers=False,
        is_given_a_seed=True,
    ),
}
