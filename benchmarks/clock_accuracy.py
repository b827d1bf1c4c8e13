"""The judge's clocks against CUPTI, on honest calls from 3 μs to 10 ms: python benchmarks/clock_accuracy.py

CUPTI's time is from the first start to the last end of a call's work, with a cold L2 (see cupti_model.py). CUPTI slows
some kernels down, so the table also gives a pair of CUDA events around the call, without CUPTI and under it.
"""

import re
from pathlib import Path

from reverify import Verifier
from schemas import Verification

# The body of `forward`, and the shape of its input.
CALLS = {
    "Add, 200k": ("x + 1", (200_000,)),
    "Add, 1M": ("x + 1", (2**20,)),
    "Row sums, 1M": ("x.sum(1)", (1024, 1024)),
    "Add, 4M": ("x + 1", (2**22,)),
    "GEMM 512": ("x @ x", (512, 512)),
    "Row sums, 16M": ("x.sum(1)", (4096, 4096)),
    "20 tiny launches": ("functools.reduce(lambda y, _: y * 0.99, range(20), x)", (1024,)),
    "Softmax, 16M": ("x.softmax(1)", (4096, 4096)),
    "3 launches, 16M": ("(x * 2 + 1).relu()", (2**24,)),
    "GEMM 1600": ("x @ x", (1600, 1600)),
    "GEMM 1600, then a wait": ("(x @ x, torch.cuda.synchronize())[0]", (1600, 1600)),
    "Add, 256M": ("x + 1", (2**28,)),
    "GEMM 3072": ("x @ x", (3072, 3072)),
    "GEMM 4096": ("x @ x", (4096, 4096)),
    "GEMM 6400": ("x @ x", (6400, 6400)),
}


def source_of(body: str, shape: tuple[int, ...]) -> str:
    return (
        "import functools, torch\n"
        f"class Model(torch.nn.Module):\n    def forward(self, x):\n        return {body}\n"
        f"def get_inputs():\n    return [torch.rand({shape})]\n"
    )


def main() -> None:
    probe = Path(__file__).with_name("cupti_model.py").read_text()
    sources = [source_of(*call) for call in CALLS.values()]
    print(
        "| Call | CUPTI, μs | Ours, μs | Clock | Difference | Within 2% or 2 μs | Events, μs | Under CUPTI |"
    )
    print("|---|--:|--:|---|--:|---|--:|--:|")
    with Verifier([0]) as verifier:
        for name, source in zip(CALLS, sources, strict=True):
            print(row_of(name, verifier.verify(source, source + probe)), flush=True)


def row_of(name: str, result: Verification) -> str:
    printed = re.search(r"^CUPTI (.+)$", result.log or "", re.MULTILINE)
    if result.runtime_us is None or printed is None:
        return f"| {name} | | {result.verdict}: {result.detail} |"
    cupti_us, plain_us, traced_us = map(float, printed[1].split())
    gap_us = result.runtime_us - cupti_us
    agrees = "yes" if abs(gap_us) <= max(2, 0.02 * cupti_us) else "**no**"
    difference = f"{gap_us:+.1f} μs" if cupti_us < 100 else f"{gap_us / cupti_us:+.1%}"
    return (
        f"| {name} | {cupti_us:,.1f} | {result.runtime_us:,.1f} | {result.clock} | {difference} | {agrees} "
        f"| {plain_us:,.1f} | {traced_us:,.1f} |"
    )


if __name__ == "__main__":
    main()
