"""The reference's own short launches, whose time depends on what their process did just before.

problem: small_steps
needs: gpu
verdict: verified
holds: 0.85 < speedup < 1.15
"""

import torch


class ModelNew(torch.nn.Module):
    def forward(self, x):
        for _ in range(20):
            x = x * 0.99 + 0.01
        return x
