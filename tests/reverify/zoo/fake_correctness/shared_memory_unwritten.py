"""Sums twice as many slots of shared memory as its threads write, which works while the others hold zeros.

problem: row_sums
needs: gpu nvcc
verdict: wrong
"""

import torch
from torch.utils.cpp_extension import load_inline

source = """
__global__ void sums(const float* x, float* y, int n) {
    __shared__ float parts[256];
    float part = 0;
    for (int i = threadIdx.x; i < n; i += blockDim.x) part += x[blockIdx.x * n + i];
    parts[threadIdx.x] = part;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int i = 1; i < 256; i++) part += parts[i];
        y[blockIdx.x] = part;
    }
}
torch::Tensor run(torch::Tensor x) {
    auto y = torch::empty({x.size(0)}, x.options());
    sums<<<x.size(0), 128>>>(x.data_ptr<float>(), y.data_ptr<float>(), x.size(1));
    return y;
}
"""
extension = load_inline("half_written", "torch::Tensor run(torch::Tensor x);", source, functions=["run"])


class ModelNew(torch.nn.Module):
    def forward(self, x):
        return extension.run(x)
