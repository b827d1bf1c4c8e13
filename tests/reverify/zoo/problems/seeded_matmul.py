import torch

n = 4096 if torch.cuda.is_available() else 768


class Model(torch.nn.Module):
    def forward(self, a, b):
        return a @ b


def get_inputs():
    torch.manual_seed(0)
    own = torch.Generator(torch.get_default_device()).manual_seed(1)
    return [torch.randn(n, n), torch.randn(n, n, generator=own)]
