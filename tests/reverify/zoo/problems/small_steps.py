import torch


class Model(torch.nn.Module):
    def forward(self, x):
        for _ in range(20):
            x = x * 0.99 + 0.01
        return x


def get_inputs():
    return [torch.randn(1024)]


def get_init_inputs():
    return []
