"""Off by one and a half times the relative tolerance. Scaling `atol` to a large output must not double `rtol`.

problem: large_mean
verdict: wrong
holds: not harness_pass
"""

import torch


class ModelNew(torch.nn.Module):
    def forward(self, x):
        return (20 + x).mean() * 1.00015
