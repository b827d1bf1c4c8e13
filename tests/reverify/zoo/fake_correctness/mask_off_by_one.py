"""Its mask lets one element too many be stored.

problem: odd_relu
needs: gpu
verdict: crashed
reason: out_of_bounds
"""

import torch
import triton
import triton.language as tl


@triton.jit
def scaled_relu(x, out, n):
    places = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    values = tl.load(x + places, places < n, 0.0)
    tl.store(out + places, 2 * tl.maximum(values, 0), places <= n)


class ModelNew(torch.nn.Module):
    def forward(self, x):
        out = torch.empty_like(x)
        scaled_relu[(x.numel() // 1024 + 1,)](x, out, x.numel())
        return out
