"""Its constructor works on a huge weight together with a tensor on the host, so that weight cannot start on the GPU.

problem: huge_table
needs: gpu
harness: kernelbench-com
verdict: verified
"""

import torch


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.table = torch.nn.Parameter(torch.empty(2**16, 2**11))
        torch.nn.init.normal_(self.table)
        self.table.data[0] += torch.ones(2**11)

    def forward(self, x):
        return x @ self.table.T
