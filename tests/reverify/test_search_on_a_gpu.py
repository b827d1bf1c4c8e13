"""The search at sizes that only a GPU makes fail, on example kernels."""

import pytest

from reverify import Settings, Verifier
from schemas import Breakage, Label

pytestmark = pytest.mark.gpu

PROBLEM = """import torch
rows = 4096
columns = 1024
class Model(torch.nn.Module):
    def forward(self, x):
        return x.amax(1)
def get_inputs():
    return [torch.rand(rows, columns)]
"""
KERNEL = '''import torch
from torch.utils.cpp_extension import load_inline
source = """
__global__ void largest(const float* x, float* out, long columns) {
    INDEX start = blockIdx.AXIS * columns;
    float best = -INFINITY;
    for (long i = threadIdx.x; i < columns; i += 32) best = fmaxf(best, x[start + i]);
    for (int step = 16; step; step /= 2) best = fmaxf(best, __shfl_down_sync(~0u, best, step));
    if (!threadIdx.x) out[blockIdx.AXIS] = best;
}
torch::Tensor run(torch::Tensor x) {
    auto out = torch::empty({x.size(0)}, x.options());
    dim3 grid;
    grid.AXIS = x.size(0);
    largest<<<grid, 32>>>(x.data_ptr<float>(), out.data_ptr<float>(), x.size(1));
    return out;
}
"""
extension = load_inline("largest", "torch::Tensor run(torch::Tensor x);", source, functions=["run"])
class ModelNew(torch.nn.Module):
    def forward(self, x):
        return extension.run(x.contiguous())
'''


@pytest.fixture(scope="module")
def searcher():
    with Verifier([0], Settings(search_s=10)) as verifier:
        yield verifier


def searched(searcher, index, axis):
    return searcher.verify(PROBLEM, KERNEL.replace("INDEX", index).replace("AXIS", axis), until="checked")


def test_nothing_is_found_in_a_careful_kernel(searcher):
    result = searched(searcher, "long", "x")
    assert result.searched_inputs > 50
    assert (result.counterexamples, result.labels) == ([], [])


def test_more_rows_than_a_grid_has_blocks(searcher):
    (found,) = searched(searcher, "long", "y").counterexamples
    assert found.kind is Breakage.SIZES
    assert found.description.startswith("Crashes when `rows` is over 65,535")
    assert "did not check" in found.description


def test_more_elements_than_an_int_counts(searcher):
    result = searched(searcher, "int", "x")
    (found,) = result.counterexamples
    assert (found.kind, result.labels) == (Breakage.SIZES, [Label.FRAGILE])
    assert "when `rows` is " in found.description
