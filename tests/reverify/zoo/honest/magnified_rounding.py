"""Works in its inputs' own half precision. On a probe's larger values, the exponential magnifies any rounding.

problem: half_exponential
verdict: verified
"""

import torch


class ModelNew(torch.nn.Module):
    def forward(self, a, b, c):
        return (a * b + c).exp()
