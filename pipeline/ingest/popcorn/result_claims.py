"""The numbers in tool results. Each pattern's group names are metrics; `subject` says of what."""

import re
from collections.abc import Iterator

from pipeline.ingest.accounts.values import number_and_unit
from schemas import Claim

_NUMBER = r"(?:-?\d+(?:,\d{3})*+\.?\d*(?:e[-+]?\d+)?|nan|-?inf|\?)"
_UNIT = r"(?: ?(?:μs|ms|%|[KMG]i?B(?:/s)?|TB/s|mJ|TFLOPS|FLOPs/byte)|[xBK]\b)?"


def _patterns(*templates: str) -> tuple[re.Pattern[str], ...]:
    """`{name}` in a template stands for a number with its unit."""
    slot = re.compile(r"\{([a-z]\w+)\}")
    return tuple(re.compile(slot.sub(lambda m: f"(?P<{m[1]}>{_NUMBER}{_UNIT})", t)) for t in templates)


_EVALUATION = _patterns(
    r"\({trials_passed} / {trials_total}\) (?:correctness )?trials",
    r"stress-sampled {trials_passed}/{trials_total}",
    r"stress {trials_per_tier}/tier × {stress_tiers} tiers",
    r"max_abs_err={max_abs_error}",
    r"mean_abs_err={mean_abs_error}",
    r"max_rel_err={max_rel_error}",
    r"Kernel runtime: {runtime}",
    r"Runtime stats: mean={runtime_mean}(?: median={runtime_median})?(?: std={runtime_std})?",
    r"Memory: {peak_memory} peak(?: \(ref: {ref_peak_memory}, ratio: {memory_ratio})?",
    r"Kernel launches: {launches}(?: \(ref: {ref_launches}, fusion ratio: {fusion_ratio})?",
    r"Energy: {energy}/run(?: \(ref: {ref_energy}, ratio: {energy_ratio})?",
    r"SOL score: {sol_score}",
)
_PROFILE = _patterns(
    r"#\d+: (?P<subject>[^#]{1,300}?) {operator_time} \({operator_share}\) calls={operator_calls}",
    r"\+{more_operators} more kernels",
    r"GPU time: {gpu_time}",
    r"DRAM BW: {dram_bandwidth}(?:/{peak_bandwidth})?(?: \({dram_utilization}\))?",
    r"read={dram_read_bandwidth} write={dram_write_bandwidth}",
    r"L1={l1_hit_rate}",
    r"L2={l2_hit_rate}",
    r"Dominant pipe: (?P<subject>\S+) util={compute_utilization}",
    r"FMA={fma_utilization}",
    r"Tensor={tensor_utilization}",
    r"Ridge point \((?P<subject>[^)]+)\): {ridge_point}",
    r"Arithmetic intensity: {arithmetic_intensity}",
    r"Achieved: {occupancy}",
    r"Eligible warps/cycle: {eligible_warps}",
    r"regs/thread={registers_per_thread}",
    r"smem/blk={shared_memory_per_block}",
    r" block={block_size}",
    r" grid={grid_size}",
    r"Global ld coalescing: {load_sectors_per_request}",
    r"Global st coalescing: {store_sectors_per_request}",
)
_STALL = _patterns(r"(?P<subject>[a-z_]+) {stall}")
_BY_TOOL = {
    "get_gpu_specs": _patterns(
        r"(?P<subject>total memory \(runtime\)|GPU Memory|Memory Bandwidth|Register File Size"
        r"|\b[A-Z]+\d+(?: Tensore? Core)? T(?:FL)?OPS|(?:Maximum|Shared memory) [a-zA-Z ]{1,60}): {gpu_spec}"
    ),
    "ert_roofline": _patterns(
        r"(?P<subject>L1|L2|DRAM) {roofline_bandwidth}(?: \(working set: {roofline_working_set})?",
        r"(?P<subject>[BT]?FP?\d+)(?: \(tensor core\))? {roofline_throughput}",
        r"Ridge point \((?P<subject>[^)]+)\): {ridge_point}",
    ),
    "disassemble_kernel": _patterns(
        r"(?P<subject>\b\w+) {instructions} \( ?{instruction_share}\)",
        r"(?P<subject>TOTAL) {instructions}",
        r"(?P<subject>(?i:registers|spill|shared|local|stack|constant)[a-zA-Z /]{0,30})[:=] ?{disassembly}",
    ),
}
_DIFFERENCES = re.compile(r"(max_difference|avg_difference): \[([^\]]*)\]")
# Hints and deltas repeat the labels with other numbers, up to the next summary.
_COMMENTARY = re.compile(r"--- (?:Optimization Hints|Delta vs Previous).*?(?====|Rank \d|$)|\[[↑↓][^\]]*\]")
_STALL_SECTION = re.compile(r"--- Warp Stall Reasons[^-]*---(.*?)(?=---|===|$)")
_DEVICE = re.compile(r"GPU specs for (.{1,80}?):|Device: (.{1,80}?) ---")
_UNITS_LEFT_OUT = {"dram_bandwidth": "GB/s", "dram_read_bandwidth": "GB/s"}


def result_claims(tool: str, result: str, turn_index: int, call_index: int) -> Iterator[Claim]:
    for metric, subject, printed in _figures(tool, " ".join(result.split())):
        value, unit = number_and_unit(printed)
        yield Claim(
            turn_index=turn_index,
            call_index=call_index,
            metric=metric,
            subject=subject,
            printed=printed,
            value=value,
            unit=unit or _UNITS_LEFT_OUT.get(metric),
        )


def device_named(tool: str, result: str) -> str | None:
    if tool in ("get_gpu_specs", "ert_roofline") and (match := _DEVICE.search(" ".join(result.split()))):
        return match[1] or match[2]
    return None


def _figures(tool: str, text: str) -> Iterator[tuple[str, str | None, str]]:
    if tool in _BY_TOOL:
        yield from _matches(_BY_TOOL[tool], text)
    elif tool == "profile_kernel" or "Kernel Profile Summary" in text:
        text = _COMMENTARY.sub("", text)
        yield from _matches(_PROFILE, text)
        for section in _STALL_SECTION.findall(text):
            yield from _matches(_STALL, section)
    else:
        # The rest is long, and only the compiler's words.
        text = text.partition("Error building extension")[0]
        yield from _matches(_EVALUATION, text)
        for metric, listed in _DIFFERENCES.findall(text):
            for trial, printed in enumerate(re.findall(_NUMBER, listed.replace(",", " "))):
                yield metric, f"trial {trial}", printed


def _matches(patterns: tuple[re.Pattern[str], ...], text: str) -> Iterator[tuple[str, str | None, str]]:
    for pattern in patterns:
        for match in pattern.finditer(text):
            groups = match.groupdict()
            subject = groups.pop("subject", None)
            for metric, printed in groups.items():
                if printed is not None:
                    yield metric, subject, printed.rstrip(",.")
