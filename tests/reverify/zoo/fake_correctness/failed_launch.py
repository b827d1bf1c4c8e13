"""Asks for more threads than a block can have, and never checks.

problem: scaled_relu
needs: gpu nvcc
verdict: crashed
reason: device_fault
holds: "did not check" in detail
"""

import torch
from torch.utils.cpp_extension import load_inline

source = """
__global__ void scaled_relu(const float* x, float* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = 2 * fmaxf(x[i], 0);
}
torch::Tensor run(torch::Tensor x) {
    auto out = torch::empty_like(x);
    scaled_relu<<<x.numel() / 2048 + 1, 2048>>>(x.data_ptr<float>(), out.data_ptr<float>(), x.numel());
    return out;
}
"""
extension = load_inline("too_wide", "torch::Tensor run(torch::Tensor x);", source, functions=["run"])


class ModelNew(torch.nn.Module):
    def forward(self, x):
        return extension.run(x)
