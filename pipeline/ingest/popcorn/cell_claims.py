"""The numbers in a page's header and metric sections."""

import re

from pipeline.ingest.accounts.values import number_and_unit
from pipeline.ingest.popcorn.page import HEADER
from schemas import Claim

STALLS = "warp stalls (top 5)"
SECTIONS = (
    "timing",
    "numerical precision",
    "gpu memory",
    "kernel launches / fusion",
    "energy",
    "sol (speed-of-light)",
    "roofline / occupancy",
    STALLS,
    "flags",
)
HEADER_TEXT_LABELS = ("model", "truncated", "backend", "variant", "started")
_TEXT_LABELS = ("bottleneck", "dominant pipe", "excessive speedup")

# A label with several metrics has their values separated by slashes.
_METRICS = {
    "turns / max": "turns max_turns",
    "tool calls": "tool_calls",
    "tokens (total)": "tokens_total",
    "wall clock": "wall_clock",
    "runtime": "runtime",
    "kernel runtime": "runtime",
    "ref runtime": "ref_runtime",
    "speedup": "speedup",
    "source runtime": "source_runtime",
    "speedup vs source": "speedup_vs_source",
    "kernel mean / median / std": "runtime_mean runtime_median runtime_std",
    "ref mean / median / std": "ref_runtime_mean ref_runtime_median ref_runtime_std",
    "max abs error": "max_abs_error",
    "mean abs error": "mean_abs_error",
    "max rel error": "max_rel_error",
    "mean rel error": "mean_rel_error",
    "kernel peak": "peak_memory",
    "ref peak": "ref_peak_memory",
    "kernel / ref": "memory_ratio",
    "kernel launches": "launches",
    "ref launches": "ref_launches",
    "fusion ratio (ref / kernel)": "fusion_ratio",
    "total cuda time": "total_cuda_time",
    "kernel mj / run": "energy",
    "ref mj / run": "ref_energy",
    "ratio (ref / kernel)": "energy_ratio",
    "avg power": "power",
    "ref avg power": "ref_power",
    "sol score (0–1)": "sol_score",
    "dram util %": "dram_utilization",
    "compute util %": "compute_utilization",
    "arithmetic intensity": "arithmetic_intensity",
    "ridge point": "ridge_point",
    "dram bandwidth": "dram_bandwidth",
    "fp32 tflops": "fp32_tflops",
    "fp32 util %": "fp32_utilization",
    "fp16 tflops": "fp16_tflops",
    "occupancy %": "occupancy",
    "dominant pipe %": "compute_utilization",
    "l1 hit %": "l1_hit_rate",
    "l2 hit %": "l2_hit_rate",
    "ld sectors / req": "load_sectors_per_request",
    "st sectors / req": "store_sectors_per_request",
    "regs / thread": "registers_per_thread",
    "smem / block": "shared_memory_per_block",
    "block size": "block_size",
    "peak bw": "peak_bandwidth",
    "peak fp32 tflops": "peak_fp32_tflops",
    "peak fp16 tflops": "peak_fp16_tflops",
}
LABELS = frozenset({*_METRICS, *HEADER_TEXT_LABELS, *_TEXT_LABELS})
_UNITS_IN_LABELS = {"energy": "mJ", "ref_energy": "mJ"}
NOT_MEASURED = ("—", "?", "nan")


def cell_claims(cells: list[tuple[str, str, str]]) -> list[Claim]:
    """A claim for each number or dash. A figure that the page shows twice is one claim."""
    claims: dict[Claim, None] = {}
    for section, label, value in cells:
        if label in _TEXT_LABELS or (section == HEADER and label in HEADER_TEXT_LABELS):
            continue
        metrics = ["stall"] if section == STALLS else _METRICS.get(label, _slug(label)).split()
        parts = [part.strip() for part in value.split(" / ")] if len(metrics) > 1 else [value]
        shared_unit = re.sub(r"^\S+\s*", "", parts[-1]) or None
        for metric, printed in zip(metrics, parts, strict=False):
            number, unit = number_and_unit(printed)
            if number is not None or printed.split(" ")[0] in NOT_MEASURED:
                claim = Claim(
                    metric=metric,
                    subject=label if section == STALLS else None,
                    printed=printed,
                    value=number,
                    unit=unit or shared_unit or _UNITS_IN_LABELS.get(metric),
                )
                claims[claim] = None
    return list(claims)


def _slug(label: str) -> str:
    return re.sub(r"\W+", "_", label).strip("_")
