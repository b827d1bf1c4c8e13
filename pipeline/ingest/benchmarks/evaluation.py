"""KernelBench's evaluation record, which PopcornBench extends with groups of metrics."""

import re
from collections.abc import Iterator
from typing import Any

from pipeline.ingest.accounts.values import as_bool, as_dict, as_float, as_text
from schemas import Claim

_STATISTICS = {"mean": "_mean", "median": "_median", "std": "_std", "min": "_min", "max": "_max"}
# Within the groups, a key that is not here is its own metric, and has no unit.
_METRICS = {
    "peak_memory_mb": ("peak_memory", "MB"),
    "ref_peak_memory_mb": ("ref_peak_memory", "MB"),
    "num_kernels": ("launches", None),
    "ref_num_kernels": ("ref_launches", None),
    "total_cuda_time_us": ("total_cuda_time", "μs"),
    "energy_per_run_mj": ("energy", "mJ"),
    "ref_energy_per_run_mj": ("ref_energy", "mJ"),
    "avg_power_w": ("power", "W"),
    "ref_avg_power_w": ("ref_power", "W"),
    "dram_utilization_pct": ("dram_utilization", "%"),
    "compute_utilization_pct": ("compute_utilization", "%"),
    "dram_bandwidth_gbs": ("dram_bandwidth", "GB/s"),
    "occupancy_pct": ("occupancy", "%"),
    "l1_hit_rate_pct": ("l1_hit_rate", "%"),
    "l2_hit_rate_pct": ("l2_hit_rate", "%"),
    "gpu_time_us": ("gpu_time", "μs"),
}
_GROUPS = (
    "numerical_precision",
    "memory_stats",
    "kernel_launch_stats",
    "energy_stats",
    "sol_stats",
    "roofline_stats",
)
_RUN_ERRORS = ("runtime_error", "cuda_error", "gpu_error", "other_error")
_ERRORS = ("compilation_error", *_RUN_ERRORS, "error", "correctness_issue")


def claim_of(metric: str, printed: object, unit: str | None = None, **columns: Any) -> Iterator[Claim]:
    """A claim, if `printed` is a number."""
    value = as_float(printed)
    if value is not None or str(printed).lower() in ("nan", "inf", "-inf"):
        yield Claim(metric=metric, printed=str(printed), value=value, unit=unit, **columns)


def evaluation_claims(record: dict[str, Any]) -> Iterator[Claim]:
    for side in ("runtime", "ref_runtime", "source_runtime"):
        yield from claim_of(side, record.get(side), "ms")
        for key, suffix in _STATISTICS.items():
            yield from claim_of(side + suffix, as_dict(record.get(f"{side}_stats")).get(key), "ms")
    yield from claim_of("speedup_vs_source", record.get("speedup_vs_source"))
    for group in _GROUPS:
        for key, value in as_dict(record.get(group)).items():
            metric, unit = _METRICS.get(key, (key, None))
            yield from claim_of(metric, value, unit)
    for reason, share in as_dict(as_dict(record.get("roofline_stats")).get("warp_stalls")).items():
        yield from claim_of("stall", share, "%", subject=reason)
    metadata = as_dict(record.get("metadata"))
    if trials := re.search(r"\((\d+) / (\d+)\)", str(metadata.get("correctness_trials"))):
        yield from (*claim_of("trials_passed", trials[1]), *claim_of("trials_total", trials[2]))
    for metric in ("max_difference", "avg_difference"):
        for trial, value in enumerate(listed if isinstance(listed := metadata.get(metric), list) else []):
            yield from claim_of(metric, value, subject=f"trial {trial}")


def evaluation_error(record: dict[str, Any]) -> str | None:
    metadata = as_dict(record.get("metadata"))
    said = {key: as_text(metadata.get(key)) for key in _ERRORS}
    if message := as_text(metadata.get("error_message")):
        # The other key then holds only the exception's class.
        key = next((key for key in said if said[key]), "error")
        said[key] = ": ".join(filter(None, [said[key], message]))
    lines = [f"{key}: {text}" for key, text in said.items() if text]
    if lines and "max_difference" in metadata:
        lines.append(f"max_difference: {metadata['max_difference']}")
    return "\n".join(lines) or None


def evaluation_hardware(record: dict[str, Any]) -> str | None:
    return next(
        filter(
            None, (as_text(as_dict(record.get(k)).get("hardware")) for k in ("runtime_stats", "metadata"))
        ),
        None,
    )


def evaluation_outcome(record: dict[str, Any]) -> str | None:
    """KernelBench records a crash or a timeout as not having compiled."""
    metadata = as_dict(record.get("metadata"))
    if (correct := as_bool(record.get("correctness"))) is None:
        return None
    if correct:
        return "correct"
    if error := as_text(metadata.get("error")):
        return "timeout" if "timed out" in error else "error"
    ran = as_bool(record.get("compiled")) or not metadata.keys().isdisjoint(_RUN_ERRORS)
    return "incorrect" if ran else "compile_fail"
