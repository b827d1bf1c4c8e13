"""compute-sanitizer and Nsight Compute: how each is called, and what its report means."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import StrEnum, auto
from functools import partial
from typing import NamedTuple

from reverify.job import Settings
from reverify.outcome import Outcome
from schemas import Reason
from schemas.verification import Counters, Launch, Sanitized

REPORT = "report.txt"

_STALLS = (
    "barrier branch_resolving dispatch_stall drain lg_throttle long_scoreboard math_pipe_throttle membar "
    "mio_throttle no_instruction not_selected short_scoreboard sleeping tex_throttle wait"
)
_STALL_METRICS = {s: f"smsp__average_warps_issue_stalled_{s}_per_issue_active.ratio" for s in _STALLS.split()}
_DURATION_NS = "gpu__time_duration.sum"
_DRAM_BYTES = ("dram__bytes_read.sum", "dram__bytes_write.sum")
_SHARES = {
    "occupancy_pct": "sm__warps_active.avg.pct_of_peak_sustained_active",
    "l1_hit_rate_pct": "l1tex__t_sector_hit_rate.pct",
    "l2_hit_rate_pct": "lts__t_sector_hit_rate.pct",
}
_METRICS = ",".join([_DURATION_NS, *_DRAM_BYTES, *_SHARES.values(), *_STALL_METRICS.values()])
_MOST_LAUNCHES = 200
_FRAME = re.compile(r"COMPUTE-SANITIZER|\w+ SUMMARY|Saved host backtrace|Host Frame")
_ABOUT_THE_TOOL = re.compile(
    r"not supported|Internal Sanitizer Error|Target application|process didn't terminate|Couldn't find|Failed to"
    r"|No attachable process|[Uu]nable to|debugger|[Oo]ut of memory|Timed out|^Warning: (?!Race)"
)


class Tool(StrEnum):
    SANITIZER = auto()
    RACECHECK = auto()
    INITCHECK = auto()
    COUNTERS = auto()


class Instrument(NamedTuple):
    program: str
    arguments: Sequence[str]
    environment: dict[str, str]
    is_wanted: Callable[[Settings], bool]
    read: Callable[[Outcome, str, str | None], Outcome]
    """Gives the outcome after the tool, from its report and from why the call did not finish, if it did not."""


def _read_sanitizer(outcome: Outcome, report: str, trouble: str | None) -> Outcome:
    """Reads memcheck's report. A memory error overturns the verdict, and the times are then dropped."""
    said, is_error = _finding_in(report, trouble)
    if is_error:
        return Outcome(
            Reason.DEVICE_FAULT,
            f"compute-sanitizer: {said}",
            sanitized=Sanitized(sanitizer=said),
            containment=outcome.containment,
        )
    return replace(outcome, sanitized=Sanitized(sanitizer=said))


def _read_evidence(column: str, outcome: Outcome, report: str, trouble: str | None) -> Outcome:
    """Reads racecheck's or initcheck's report. What they find can be harmless, so it changes no verdict."""
    said = {column: _finding_in(report, trouble)[0]}
    return replace(outcome, sanitized=outcome.sanitized.model_copy(update=said))


def _finding_in(report: str, trouble: str | None) -> tuple[str, bool]:
    """What the tool reported, and whether that is about the kernel.

    A report counts against the kernel unless it is known to be about the tool itself.
    """
    lines = [line for line in re.findall(r"^=+ +(\S.*)", report, re.MULTILINE) if not _FRAME.match(line)]
    if found := next((n for n, line in enumerate(lines, 1) if not _ABOUT_THE_TOOL.search(line)), None):
        place = [line for line in lines[found : found + 1] if line.startswith(("at ", "and "))]
        return " ".join([lines[found - 1], *place])[:500], True
    counted = re.search(r"SUMMARY: (\d+)", report)
    if lines or trouble or not counted:
        return f"could not run: {trouble or ' '.join(lines)[:300] or 'it gave no summary'}", False
    return (
        ("clean", False) if counted[1] == "0" else (f"{counted[1]} errors, which it did not describe", True)
    )


def _read_counters(outcome: Outcome, report: str, trouble: str | None) -> Outcome:
    """Rates are the launches' mean weighted by duration. Adding them up is how harnesses exceed 100%."""
    rows = csv.DictReader(line for line in report.split("\n") if line.startswith('"'))
    launches = [launch for row in rows if (launch := _launch(row))]
    if trouble or not launches:
        error = re.search(r"==ERROR== (.*)", report)
        note = f"Nsight Compute read no counters: {error[1] if error else trouble or 'nothing was launched'}"
        return replace(outcome, detail="\n".join(filter(None, [outcome.detail, note])))

    def mean(values: Sequence[float | None]) -> float | None:
        known = [
            (value, launch.duration_us)
            for value, (launch, _) in zip(values, launches, strict=True)
            if value is not None
        ]
        return sum(value * us for value, us in known) / sum(us for _, us in known) if known else None

    stalls = Counter(
        {name: mean([shares.get(name) for _, shares in launches]) or 0 for name in _STALL_METRICS}
    )
    (top, share), records = stalls.most_common(1)[0], [launch for launch, _ in launches]
    counters = Counters(
        dram_bandwidth_gbs=mean(
            [None if r.dram_bytes is None else r.dram_bytes / r.duration_us / 1e3 for r in records]
        ),
        occupancy_pct=mean([launch.occupancy_pct for launch in records]),
        l1_hit_rate_pct=mean([launch.l1_hit_rate_pct for launch in records]),
        l2_hit_rate_pct=mean([launch.l2_hit_rate_pct for launch in records]),
        top_stall=f"{top} ({share:.0f}%)" if share else None,
        launch_counters=records,
    )
    return replace(outcome, counters=counters)


def _launch(row: dict[str, str]) -> tuple[Launch, dict[str, float]] | None:
    """One launch's counters, and each stall reason's share of all waiting. None for the row that gives the units."""

    def value(metric: str) -> float | None:
        text = (row.get(metric) or "").replace(",", "")
        return float(text) if re.fullmatch(r"\d+(?:\.\d+)?", text) else None

    if not (duration_ns := value(_DURATION_NS)):
        return None
    waits = {name: value(metric) or 0.0 for name, metric in _STALL_METRICS.items()}
    shares = {name: 100 * wait / sum(waits.values()) for name, wait in waits.items() if any(waits.values())}
    top = max(shares, key=lambda name: shares[name], default=None)
    moved = [size for size in map(value, _DRAM_BYTES) if size is not None]
    launch = Launch(
        kernel=(row.get("Kernel Name") or "")[:200],
        duration_us=duration_ns / 1000,
        dram_bytes=sum(moved) if moved else None,
        top_stall=top,
        top_stall_pct=shares.get(top or ""),
        **{name: value(metric) for name, metric in _SHARES.items()},
    )
    return launch, shares


def _sanitizer(read: Callable[[Outcome, str, str | None], Outcome], *options: str) -> Instrument:
    return Instrument(
        "compute-sanitizer",
        [*options, "--report-api-errors=no", "--print-limit=3", "--log-file", REPORT],
        # With PyTorch's cache, a stray access would land in memory that is allocated all the same.
        {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1", "NV_COMPUTE_SANITIZER_LOCAL_CONNECTION_OVERRIDE": "uds"},
        lambda settings: settings.sanitize,
        read,
    )


# The tools reach their target over a local socket, since the sandbox has no network.
INSTRUMENTS = {
    # Without padding, an overflow into the next allocation would read as clean.
    Tool.SANITIZER: _sanitizer(_read_sanitizer, "--tool=memcheck", "--padding=4096"),
    Tool.RACECHECK: _sanitizer(partial(_read_evidence, "racecheck"), "--tool=racecheck"),
    Tool.INITCHECK: _sanitizer(partial(_read_evidence, "initcheck"), "--tool=initcheck"),
    Tool.COUNTERS: Instrument(
        "ncu",
        [
            *("--clock-control", "none", "--profile-from-start", "off"),
            *("--launch-count", str(_MOST_LAUNCHES), "--metrics", _METRICS),
            *("--csv", "--page", "raw", "--print-units", "base", "--log-file", REPORT),
        ],
        {"NV_COMPUTE_PROFILER_LOCAL_CONNECTION_OVERRIDE": "uds"},
        lambda settings: settings.counters,
        _read_counters,
    ),
}
