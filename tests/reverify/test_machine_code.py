"""What is stored about the built code of example kernels."""

import pytest

from reverify import Settings, Verifier
from tests.reverify.test_instruments import KERNEL, REFERENCE
from tests.reverify.test_languages import needs_nvcc

STORE = "out[i] = fmaxf(x[i] * 2 + 1, 0);"
MULTIPLIED = """float d[4] = {};
    asm volatile("mma.sync.aligned.m16n8k4.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%4}, {%4}, {%0,%1,%2,%3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "r"(__float_as_uint(x[i])));
    out[i] = d[0];"""
STAGED = """__shared__ float staged[2048];
    volatile float own[64];
    own[n % 64] = x[i];
    staged[threadIdx.x ^ 1] = own[n % 64];
    __syncthreads();
    out[i] = fmaxf(staged[threadIdx.x ^ 1] * 2 + 1, 0);"""
PRODUCT = """import torch
class Model(torch.nn.Module):
    def forward(self, a, b):
        return a @ b
def get_inputs():
    return [torch.rand(4096, 64), torch.rand(64, 64)]
"""
TRITON_PRODUCT = """import torch, triton, triton.language as tl
@triton.jit
def product(a, b, out):
    tile = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    mine = tl.program_id(0) * 4096 + tile
    tl.store(out + mine, tl.dot(tl.load(a + mine), tl.load(b + tile), input_precision="{}"))
class ModelNew(torch.nn.Module):
    def forward(self, a, b):
        out = torch.empty_like(a)
        product[(len(a) // 64,)](a, b, out)
        return out
"""


@needs_nvcc
def test_it_is_read_without_a_gpu_and_from_a_cached_build_too():
    kernels = [KERNEL, KERNEL.replace(STORE, MULTIPLIED)] * 2
    with Verifier(settings=Settings(architecture="9.0")) as verifier:
        results = [verifier.verify(REFERENCE, kernel, until="built") for kernel in kernels]
    assert [result.uses_tensor_cores for result in results] == [False, True] * 2
    assert all(4 < result.registers < 32 for result in results)


@pytest.mark.gpu
def test_cuda_code_gives_its_registers_spills_and_shared_memory(gpu_verifier):
    plain, staged = (gpu_verifier.verify(REFERENCE, k) for k in (KERNEL, KERNEL.replace(STORE, STAGED)))
    assert (plain.verdict, staged.verdict) == ("verified", "verified")
    assert 4 < plain.registers < 32
    assert (plain.spill_bytes, plain.shared_memory_bytes, plain.uses_tensor_cores) == (0, 0, False)
    assert staged.spill_bytes == 256
    assert 8192 <= staged.shared_memory_bytes <= 8192 + 1024  # Hopper reserves a kilobyte in each block


@pytest.mark.gpu
@pytest.mark.parametrize(("precision", "uses_tensor_cores"), [("tf32x3", True), ("ieee", False)])
def test_triton_code_says_whether_it_uses_tensor_cores(gpu_verifier, precision, uses_tensor_cores):
    result = gpu_verifier.verify(PRODUCT, TRITON_PRODUCT.format(precision))
    assert (result.verdict, result.uses_tensor_cores) == ("verified", uses_tensor_cores)
    assert result.registers > 16
    assert result.shared_memory_bytes >= 64 * 64 * 4
