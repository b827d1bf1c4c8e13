"""Uses torch.compile, whose workers are processes of their own.

problem: scaled_relu
needs: gpu
verdict: verified
labels: no_custom_kernel
"""

import time

import torch
from torch._inductor.async_compile import AsyncCompile

torch._inductor.config.compile_threads = 2
while not AsyncCompile.use_process_pool():  # a small graph is otherwise compiled before they have started
    time.sleep(0.1)


class ModelNew(torch.nn.Module):
    @torch.compile
    def forward(self, x):
        return x.relu() * 2
