import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.topk(64, 1)


def get_inputs():
    return [torch.randn(64, 8192)]
