import torch


class Model(torch.nn.Module):
    def forward(self, a, b, c):
        return (a.float() * b.float() + c.float()).exp().to(a.dtype)


def get_inputs():
    return [(0.64 * torch.rand(1024, 1024)).bfloat16() for _ in range(3)]
