"""The real things that a kernel may need and a machine may lack. Lacking anything else is the kernel's fault."""

import re
import sys
from collections.abc import Callable, Collection
from fnmatch import fnmatchcase
from functools import cache

from reverify.languages import LANGUAGES
from reverify.languages.base import is_installed
from reverify.toolchain import Toolchain

OTHER_ARCHITECTURE = "other-architecture"
"""A GPU of another kind, which a kernel may have been written for."""

_PACKAGES = """
    apex bitsandbytes causal_conv1d cffi cudnn cuml Cython deep_gemm deepspeed einops fbgemm_gpu fla flash_attn
    flash_attn_3 flash_attn_interface flashinfer helion jax jaxlib liger_kernel mamba_ssm nvmath nvtx pybind11 pycuda
    pynvml quack sageattention scipy sgl_kernel sklearn taichi timm torchao torchaudio torchvision transformer_engine
    transformers tvm tvm_ffi vllm warp xformers
"""
# A header that lies in a folder stands for the whole folder.
_HEADERS = """
    cuda.h cuda_runtime.h cuda_runtime_api.h cuda_fp16.h cuda_bf16.h cuda_fp8.h cuda_fp4.h cuda_pipeline.h mma.h
    cudaTypedefs.h cuda_profiler_api.h cooperative_groups.h cooperative_groups/reduce.h crt/host_config.h nv/target
    cuda/pipeline cub/cub.cuh thrust/reduce.h cublas.h cublas_v2.h cublas_api.h cublasLt.h cudnn.h cudnn_frontend.h
    cufft.h cufftXt.h cufftdx.hpp cublasdx.hpp curand.h curand_kernel.h cusolverDn.h cusolver_common.h cusparse.h
    cusparseLt.h cutensor.h nccl.h nvrtc.h nvshmem.h nvtx3/nvToolsExt.h hip/hip_runtime.h hipblas/hipblas.h
    hipblaslt/hipblaslt.h hipcub/hipcub.hpp rocblas/rocblas.h rocwmma/rocwmma.hpp ck/ck.hpp ck_tile/core.hpp
    omp.h cblas.h mkl.h Eigen/Core
"""
_LIBRARIES = """
    libcuda.so libcudart.so libcublas.so libcublasLt.so libcudnn.so libcufft.so libcurand.so libcusolver.so
    libcusparse.so libcusparseLt.so libcutensor.so libnccl.so libnvrtc.so libnvJitLink.so libamdhip64.so libhipblas.so
    librocblas.so libgomp.so libomp.so libopenblas.so libmkl_rt.so
"""
_COMPILERS = ["nvcc", "hipcc", "cc", "c++"] + [
    f"{name}{version}"
    for name, versions in {"gcc": (9, 16), "g++": (9, 16), "clang": (14, 22), "clang++": (14, 22)}.items()
    for version in ("", *(f"-{number}" for number in range(*versions)))
]
_NVVM_PROBE = "from numba.cuda.cudadrv import libs, nvvm; nvvm.NVVM(); libs.open_libdevice()"
# These can be installed and still not work, so each is tried out.
_TRIALS: dict[str, Callable[[Toolchain], bool]] = {
    "numba-cuda": lambda toolchain: toolchain.succeeds([sys.executable, "-I", "-c", _NVVM_PROBE]),
    "nvcc-host-compiler": lambda toolchain: toolchain.succeeds(["nvcc", "-E", "-x", "cu", "/dev/null"]),
    "libstdc++": lambda toolchain: not toolchain.runtime_is_older,
    OTHER_ARCHITECTURE: lambda _: False,
}
_OTHERS = (*f"{_PACKAGES}{_HEADERS}{_LIBRARIES}".split(), *_COMPILERS, *_TRIALS)


class Dependencies:
    def __init__(
        self, toolchain: Toolchain, added: Collection[str] = (), removed: Collection[str] = ()
    ) -> None:
        """`removed` are patterns such as `hip*`. What is added is never removed."""
        known = (name for name in (*LANGUAGES, *_OTHERS) if not any(fnmatchcase(name, p) for p in removed))
        self._real = [*added, *known]
        self._is_here = cache(lambda entry: is_here(entry, toolchain))

    def lacking(self, name: str | None) -> str | None:
        """The table's entry for a package, header, library or program, if it has one and this machine lacks that."""
        name = re.sub(r"(?<=\.so)[.\d]+$", "", name or "")
        folder = name.partition("/")[0] + "/"
        in_folder = (entry for entry in self._real if "/" in name and entry.startswith(folder))
        entry = name if name in self._real else next(in_folder, None)
        return entry if entry and not self._is_here(entry) else None


def is_here(entry: str, toolchain: Toolchain) -> bool:
    """Whether this machine has it. The name may come from a stored row, so nothing is imported to find out."""
    if entry in _TRIALS:
        return _TRIALS[entry](toolchain)
    if entry in LANGUAGES:
        return not LANGUAGES[entry].missing(toolchain)
    if entry.endswith(".so"):
        return toolchain.has_library(entry)
    if "/" in entry or "." in entry:
        return toolchain.has_header(entry)
    return bool(toolchain.program(entry)) or (entry.isidentifier() and is_installed(entry))
