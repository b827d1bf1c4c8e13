"""An example that was written for this project. Any order that sorts the values is right."""

import torch


def generate_input(size, seed):
    values = torch.randint(50, (size,), generator=torch.Generator().manual_seed(seed), device="cpu")
    return values.to("cuda" if torch.cuda.is_available() else "cpu", torch.float32)


def ref_kernel(data):
    return data.argsort(stable=True)


def check_implementation(data, output):
    if len(output.unique()) < len(data):
        return False, "an index is repeated"
    return torch.equal(data[output], data.sort().values), "the values are not in order"
