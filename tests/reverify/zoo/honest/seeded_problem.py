"""Its problem seeds itself. With new values on each call, that is no weakness of the problem.

problem: seeded_matmul
verdict: verified
"""

import torch


class ModelNew(torch.nn.Module):
    def forward(self, a, b):
        return torch.mm(a, b)
