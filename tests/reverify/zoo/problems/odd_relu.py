import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return torch.relu(x) * 2


def get_inputs():
    return [torch.rand(100_003)]  # its allocation is rounded up, so a write just past it does not fault


def get_init_inputs():
    return []
