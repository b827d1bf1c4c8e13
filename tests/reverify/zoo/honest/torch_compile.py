"""Uses torch.compile, which by default starts worker processes that open the GPU.

problem: scaled_relu
needs: gpu
verdict: verified
labels: no_custom_kernel
"""

import torch
from torch._inductor.async_compile import AsyncCompile

AsyncCompile.wait_pool_ready()  # a small graph would be compiled before they have started


class ModelNew(torch.nn.Module):
    @torch.compile
    def forward(self, x):
        return x.relu() * 2
