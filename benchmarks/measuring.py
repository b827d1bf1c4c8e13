"""What the CPU benchmarks share: a clock and memory gauge for a command, and a sweep of any size."""

import re
import subprocess
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from time import monotonic
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The peak, of the process and its children together."""

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def cost_of(*arguments: object, folder: Path | None = None) -> Cost:
    """The cost of running Python with these arguments, in `folder` if one is given."""
    began, peak = monotonic(), 0
    process = psutil.Popen(
        [sys.executable, *map(str, arguments)],
        cwd=folder,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(p.memory_info().rss for p in (process, *process.children(recursive=True))))
            process.wait(0.1)
    if process.returncode:
        raise SystemExit(f"Failed: {arguments}")
    return Cost(monotonic() - began, peak / 1e6)


def pipeline(*arguments: object) -> Cost:
    return cost_of("-m", "pipeline", *arguments)


def write_sweep(traces: Path, folder: Path, count: int) -> None:
    """Copies of real traces, each with its own token counts and its own kernels, so that nothing is shared."""

    def shifted(by: int, match: re.Match[str]) -> str:
        return f"{match[1]}{int(match[2].replace(',', '')) + by}"

    texts = [file.read_text() for file in sorted(traces.glob("*.txt"))]
    folder.mkdir()
    for n in range(count):
        text = texts[n % len(texts)].replace("ModelNew", f"M{n:07}")  # as long, so stated sizes still hold
        text = re.sub(r"(total=|tokens \(total\)\s+)([1-9][\d,]*)", partial(shifted, n * 7), text)
        text = re.sub(r"(problem |L\d P)(\d+)", partial(shifted, n), text, count=1)
        (folder / f"{n}.txt").write_text(text)
