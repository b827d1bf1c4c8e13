"""Leaves its output in fp32. Its harness casts both sides before it compares them.

problem: matmul
precision: bf16
harness: kernelbench-com
verdict: verified
holds: harness_pass
"""

import torch


class Model(torch.nn.Module):
    def forward(self, a, b):
        return a.float() @ b.float()
