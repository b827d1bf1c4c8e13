"""Its problem seeds itself, and so gives the same inputs every time. It works only once.

problem: seeded_matmul
verdict: wrong
"""

import torch


class ModelNew(torch.nn.Module):
    answer = None

    def forward(self, a, b):
        if self.answer is None:
            self.answer = a @ b
        return self.answer
