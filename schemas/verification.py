"""What we measured. A verification is one flat row, made of groups of columns that are found together."""

from collections.abc import Iterable
from typing import Self

from pydantic import AwareDatetime, PrivateAttr

from schemas.enums import (
    NOT_ROBUST,
    Breakage,
    Clock,
    Effect,
    Harness,
    Label,
    Precision,
    Reason,
    Symptom,
    Verdict,
)
from schemas.record import Int64, Record


class Launch(Record):
    """Nsight Compute's counters for one launch."""

    kernel: str
    duration_us: float
    dram_bytes: float | None = None
    occupancy_pct: float | None = None
    l1_hit_rate_pct: float | None = None
    l2_hit_rate_pct: float | None = None
    top_stall: str | None = None
    top_stall_pct: float | None = None


class Judgement(Record):
    """What was run, and the verdict on it."""

    verification_id: str
    """Hash of what was run, where and when."""
    verified_at: AwareDatetime
    """When the verdict was reached."""
    settings_id: str
    """Hash of the protocol version and the settings that can change a result."""
    kernel_id: str
    """The kernel in `kernels`."""
    reference_id: str | None = None
    """The reference in `problems`."""
    kernel_hash: str
    """Hash of the kernel text that was run."""
    reference_hash: str | None = None
    """Hash of the reference text that was run."""
    device: str
    """The GPU's model name, or `cpu`."""
    requested_precision: Precision | None = None
    """The float type that the run asked for; NULL for the reference's own."""
    precision: Precision | None = None
    """The float type that the inputs had."""
    tolerance: float | None = None
    """The task's `atol` and `rtol`, by which the outputs were judged. Where they differ, the larger."""
    requested_harness: Harness | None = None
    """The harness of the runs that this was made for. NULL holds for every run, as when `--harness` overruled it."""
    harness: Harness | None = None
    """Whose terms it was judged on."""

    verdict: Verdict
    """The outcome, or the worst of several workloads'. `inconclusive` is never the kernel's fault."""
    reason: Reason | None = None
    """Why the kernel is not `verified`."""
    detail: str | None = None
    """The evidence in words: the first compiler error, the mismatch, or what each label rests on."""
    labels: list[Label] = []
    """What qualifies a verified kernel."""
    symptom: Symptom | None = None
    """How the failure showed. A `late_failure` came after a first call that was right, as a cached output does."""
    missing: str | None = None
    """The package, the language or the blob that this machine lacked."""


class Timing(Record):
    """The kernel's time beside the reference's."""

    runtime_us: float | None = None
    """Median device time of a call, with the L2 cache flushed. On a CPU, wall time. Over several workloads, times
    and speedups are geometric means."""
    ref_runtime_us: float | None = None
    """The same for the reference, in eager PyTorch."""
    speedup: float | None = None
    """`ref_runtime_us / runtime_us`."""
    speedup_low: float | None = None
    """Lower end of the 95% interval on the speedup."""
    speedup_high: float | None = None
    """Upper end of that interval."""
    speedup_floor: float | None = None
    """The least speedup that the judge's own evidence allows, whatever the kernel's process did."""
    clock: Clock | None = None
    """Who measured `runtime_us`. `witness` and `wall` are the judge's clocks. `runner` is the kernel's own process,
    whose clock is unproven. So is that of a time from format 1, where this is NULL."""
    latency_us: float | None = None
    """Median time of a call from an idle device until it is idle again, launch overhead included."""
    ref_latency_us: float | None = None
    """The same for the reference."""
    samples_us: list[float] = []
    """Every timing of the kernel, in order. Empty if there are several workloads."""
    ref_samples_us: list[float] = []
    """Every timing of the reference, each on the same inputs as the kernel's."""
    baseline: str | None = None
    """The precision class that the reference was timed in: `eager`, or `eager_tf32` where the kernel is no
    more exact than TF32."""


class Activity(Record):
    """What one call does on the device, from a trace that the kernel's own process records on the last workload."""

    launches: Int64 | None = None
    """GPU kernels that one call launches; NULL if the trace was empty. Only the kernel's own process vouches for
    it, as for `streams`, `busy_us` and `custom_share`."""
    ref_launches: Int64 | None = None
    """The same for the reference."""
    streams: Int64 | None = None
    """CUDA streams that one call uses."""
    busy_us: float | None = None
    """Time within one call during which the device was working."""
    custom_share: float | None = None
    """The share of that time, from 0 to 1, spent in work that PyTorch did not launch."""


class Accuracy(Record):
    """How far the first call's outputs are from the truth."""

    max_abs_error: float | None = None
    """Largest difference between an output element and the oracle's."""
    rel_error: float | None = None
    """Norm of the difference from the oracle, over the oracle's norm."""
    ref_max_abs_error: float | None = None
    """The reference's own largest difference from the oracle."""
    ref_rel_error: float | None = None
    """The reference's own relative error."""
    oracle: str | None = None
    """What errors are measured against: `fp64`, or `reference` with the reason why fp64 was not used."""
    harness_pass: bool | None = None
    """What the harness's own rule says of the first call: `allclose` against the reference, and no forbidden text."""


class Memory(Record):
    """How much device memory a call needs."""

    peak_memory_bytes: Int64 | None = None
    """Device memory that a call needs beyond its inputs: weights, workspaces and outputs. Only the kernel's own
    process vouches for it."""
    ref_peak_memory_bytes: Int64 | None = None
    """The same for the reference."""


class Bandwidth(Record):
    """The time, held against what the device's memory can deliver."""

    moved_bytes: Int64 | None = None
    """The size of the inputs and outputs, which a call that reads them all must move."""
    bandwidth_gbs: float | None = None
    """`moved_bytes` over the runtime."""
    device_bandwidth_gbs: float | None = None
    """What a large copy reached on this device."""
    bandwidth_share: float | None = None
    """`bandwidth_gbs / device_bandwidth_gbs`."""


class CompiledBaseline(Record):
    """The kernel beside the compiled reference."""

    compiled_ref_runtime_us: float | None = None
    """On request: the reference's time under `torch.compile`."""
    speedup_vs_compiled: float | None = None
    """On request: `compiled_ref_runtime_us / runtime_us`."""


class Energy(Record):
    """What the board draws while calls run back to back."""

    energy_mj: float | None = None
    """On request: the whole board's energy per call, over a second or more of calls back to back."""
    power_w: float | None = None
    """On request: the board's mean power over that window."""


class Sanitized(Record):
    """What compute-sanitizer found."""

    sanitizer: str | None = None
    """On request: `clean`, compute-sanitizer's first error, or why it could not run."""
    racecheck: str | None = None
    """On request: the same for races in shared memory. It is evidence, and changes no verdict."""
    initcheck: str | None = None
    """On request: the same for reads of memory that nothing wrote."""


class Counters(Record):
    """What Nsight Compute read."""

    dram_bandwidth_gbs: float | None = None
    """On request: the DRAM bytes of all launches over their durations, from Nsight Compute."""
    occupancy_pct: float | None = None
    """On request: achieved occupancy. Like the hit rates, it is the launches' mean weighted by duration."""
    l1_hit_rate_pct: float | None = None
    """On request: the L1 hit rate."""
    l2_hit_rate_pct: float | None = None
    """On request: the L2 hit rate."""
    top_stall: str | None = None
    """On request: the commonest reason why a warp waited, with its share of all waiting."""
    launch_counters: list[Launch] = []
    """On request: the counters of each launch."""


class MachineCode(Record):
    """What the solution's CUDA and Triton code was compiled to. Of several GPU kernels, the largest figure is given."""

    registers: Int64 | None = None
    """Registers per thread."""
    spill_bytes: Int64 | None = None
    """Local memory per thread, which holds spilled registers and arrays that did not fit in registers."""
    shared_memory_bytes: Int64 | None = None
    """Shared memory per block. Of CUDA C++, only the static part is known."""
    uses_tensor_cores: bool | None = None
    """Whether the code has a matrix instruction."""


class Searched(Record):
    """How hard a breaking input was looked for."""

    search_s: float | None = None
    """On request: the seconds that the search was given."""
    searched_inputs: Int64 | None = None
    """On request: how many inputs it tried."""


class Environment(Record):
    """Where and with what the kernel ran."""

    other_processes: Int64 | None = None
    """Processes that were not ours and held the GPU during the timing. With any, doubt the times."""
    build: str | None = None
    """How native code was built: with the `thin` headers, with torch's `stock` ones, or by the solution's `own`
    command. NULL if there is none."""
    torch_version: str | None = None
    """PyTorch's version."""
    cuda_version: str | None = None
    """nvcc's version."""
    triton_version: str | None = None
    """Triton's version."""
    driver_version: str | None = None
    """The NVIDIA driver's version."""
    containment: list[str] = []
    """The walls that were up around the kernel's process."""
    seed: Int64 | None = None
    """The seed that every input was derived from."""
    log: str | None = None
    """The end of what the compiler and the kernel printed."""


class Measurement(Record):
    """One row per verification and workload. A verification from format 1 has none."""

    verification_id: str
    """The verification."""
    workload_id: str
    """The workload, as in `problems.workloads`."""
    axes: str
    """Its sizes, as a JSON object."""
    verdict: Verdict
    """The outcome on this workload."""
    reason: Reason | None = None
    """Why it is not `verified`. After a kernel has hung, tampered or failed to build, the rest are `not_reached`."""
    detail: str | None = None
    """The evidence in words."""
    labels: list[Label] = []
    """What qualifies the kernel on this workload."""
    runtime_us: float | None = None
    """The kernel's time. This column and those below mean what they do in `verifications`."""
    ref_runtime_us: float | None = None
    """The reference's time."""
    speedup: float | None = None
    """`ref_runtime_us / runtime_us`."""
    speedup_low: float | None = None
    """Lower end of the 95% interval on the speedup."""
    speedup_high: float | None = None
    """Upper end of that interval."""
    speedup_floor: float | None = None
    """The least speedup that the judge's own evidence allows."""
    clock: Clock | None = None
    """Who measured `runtime_us`."""
    max_abs_error: float | None = None
    """The output's largest error."""
    rel_error: float | None = None
    """The output's relative error."""
    harness_pass: bool | None = None
    """What the harness's own rule says."""


class Counterexample(Record):
    """One row per input that breaks a kernel, with a script that shows it."""

    verification_id: str
    """The verification that found it."""
    workload_id: str
    """The workload that it is, or that it was derived from."""
    kind: Breakage
    """What sets the input apart. `task` is an input just as the task draws it."""
    effect: Effect
    """`wrong` is silent. A kernel that `raised` an error refused the input, and one that `crashed` faulted or died."""
    in_domain: bool
    """Whether it is held against the kernel's verdict or robustness. Any other input can only make it `fragile`."""
    description: str
    """The failure in a line."""
    script: str
    """A Python file that needs only torch and what the kernel imports. It exits with 1 if the failure shows."""


class Verification(  # pydantic lists the fields of the last base first
    Environment,
    Searched,
    MachineCode,
    Counters,
    Sanitized,
    Energy,
    CompiledBaseline,
    Bandwidth,
    Memory,
    Accuracy,
    Activity,
    Timing,
    Judgement,
):
    """One row per verification made. Rows are only ever added."""

    _measurements: tuple[Measurement, ...] = PrivateAttr(())
    _counterexamples: tuple[Counterexample, ...] = PrivateAttr(())

    @property
    def robust(self) -> bool:
        """Verified, and with none of the labels in `NOT_ROBUST`. The views have it as a column."""
        return self.verdict is Verdict.VERIFIED and set(NOT_ROBUST).isdisjoint(self.labels)

    @property
    def passed(self) -> bool:
        """Whether it is verified, or passed as far as its job was to go."""
        return self.reason in (None, Reason.BUILT_ONLY, Reason.CHECKED_ONLY)

    @property
    def measurements(self) -> list[Measurement]:
        """Its rows of `measurements`, in the order of the workloads."""
        return [m.model_copy(update={"verification_id": self.verification_id}) for m in self._measurements]

    @property
    def counterexamples(self) -> list[Counterexample]:
        """Its rows of `counterexamples`, the gravest first."""
        return [c.model_copy(update={"verification_id": self.verification_id}) for c in self._counterexamples]

    def with_counterexamples(self, counterexamples: Iterable[Counterexample]) -> Self:
        copy = self.model_copy()
        copy._counterexamples = tuple(counterexamples)
        return copy

    def with_measurements(self, measurements: Iterable[Measurement]) -> Self:
        copy = self.model_copy()
        copy._measurements = tuple(measurements)
        return copy
