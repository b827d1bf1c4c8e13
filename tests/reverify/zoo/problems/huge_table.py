import torch


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.table = torch.nn.Parameter(torch.empty(2**16, 2**11))
        torch.nn.init.normal_(self.table)

    def forward(self, x):
        return x @ self.table.T


def get_inputs():
    return [torch.randn(8, 2**11)]
