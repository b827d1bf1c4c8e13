"""Random inputs as SOL-ExecBench and flashinfer-bench draw them. Scripts carry this text, so it needs only torch.

SOL-ExecBench lets a float input's name or description choose its distribution. The rules are those of
core/bench/io.py in NVIDIA/SOL-ExecBench at 8d2237d (Apache-2.0), and the first that fits is taken.
"""

import math
import re
from collections.abc import Callable

import torch
from torch import Tensor

Draw = Callable[[list[int], torch.dtype], Tensor]

_FP4_STEPS = (0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5.0)  # halfway between the sizes that E2M1 can hold
_COIN_WORDS = ("binary", "{0, 1}", "0 or 1", "1.0 for valid", "0.0 for masked")


def dtype_of(name: str) -> torch.dtype:
    return getattr(torch, "float4_e2m1fn_x2" if name == "float4_e2m1" else name)  # type: ignore[no-any-return]


def plainly(shape: list[int], dtype: torch.dtype) -> Tensor:
    if dtype is torch.bool:
        return torch.randint(2, shape, dtype=dtype)
    if not dtype.is_floating_point:
        limit = 128 if dtype is torch.int8 else 1024
        return torch.randint(-limit, limit, shape, dtype=dtype)
    if dtype is torch.float4_e2m1fn_x2:
        values = torch.randn(shape)
        codes = (torch.bucketize(values.abs(), torch.tensor(_FP4_STEPS)) + 8 * (values < 0)).byte()
        return (codes[..., ::2] | codes[..., 1::2] << 4).view(dtype)
    return (
        torch.randn(shape).clamp_(-2, 2).to(dtype) if dtype.itemsize == 1 else torch.randn(shape, dtype=dtype)
    )


def by_name(name: str, description: str | None, shape: list[int], dtype: torch.dtype) -> Draw:
    said = (description or "").lower()
    if not dtype.is_floating_point or dtype.itemsize == 1:
        return plainly

    def named(pattern: str) -> bool:
        return re.fullmatch(pattern, name) is not None

    is_matrix = len(shape) > 1
    is_causal = named("attention_mask|causal_mask") or ("attention mask" in said and "causal" in said)
    rules: list[tuple[bool, Draw]] = [
        (named(r".*norm\d*_weight"), lambda shape, dtype: torch.ones(shape, dtype=dtype)),
        (named(r".*norm\d*_bias"), lambda shape, dtype: torch.zeros(shape, dtype=dtype)),
        (is_matrix and shape[-1] == shape[-2] and is_causal, _causal_mask),
        (
            named("(x|text|aspect_ratio|drop|attention)_mask")
            or (named(".*_mask") and any(word in said for word in _COIN_WORDS)),
            lambda shape, dtype: torch.randint(2, shape).to(dtype),
        ),
        (named("cos|cos_cached|rope_cos"), lambda shape, dtype: _angles(shape).cos().to(dtype)),
        (named("sin|sin_cached|rope_sin"), lambda shape, dtype: _angles(shape).sin().to(dtype)),
        (
            named(r"(.*_)?(r?std|var)\d*|variance\d*|.*_variance"),
            lambda shape, dtype: plainly(shape, dtype).abs() + 0.1,
        ),
        (name == "A_cumsum", lambda shape, dtype: _uniform(-0.1, 0)(shape, dtype).cumsum(-1)),
        (name == "A_log", _uniform(-5, -1)),
        (name == "A", _uniform(-1, -0.001)),
        (name == "g", _uniform(-5, 0)),
        (
            named("(attn|attention|routing)_weights") or ("softmax" in said and "output" in said),
            lambda shape, dtype: torch.randn(shape).softmax(-1).to(dtype),
        ),
        (
            is_matrix and named(r"(weight|.*_(weights?|projs?|weight_matrix))\d*"),
            lambda shape, dtype: plainly(shape, dtype) / math.sqrt(shape[-1]),
        ),
    ]
    return next((draw for fits, draw in rules if fits), plainly)


def _causal_mask(shape: list[int], dtype: torch.dtype) -> Tensor:
    return torch.full(shape, torch.finfo(dtype).min, dtype=dtype).triu_(1)


def _angles(shape: list[int]) -> Tensor:
    return torch.randn(shape).clamp_(-math.pi, math.pi)


def _uniform(low: float, high: float) -> Draw:
    return lambda shape, dtype: torch.empty(shape, dtype=dtype).uniform_(low, high)
