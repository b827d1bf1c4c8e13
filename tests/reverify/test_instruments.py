import pytest

from reverify import Job, Settings, Verifier
from reverify.instruments import INSTRUMENTS, Tool
from reverify.outcome import Outcome

REFERENCE = """import torch
class Model(torch.nn.Module):
    def forward(self, x):
        return (x * 2 + 1).relu()
def get_inputs():
    return [torch.randn(2**25)]
"""
KERNEL = '''import torch
from torch.utils.cpp_extension import load_inline
source = """
__global__ void fused(const float* x, float* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = fmaxf(x[i] * 2 + 1, 0);
}
torch::Tensor run(torch::Tensor x) {
    auto out = torch::empty_like(x);
    fused<<<x.numel() / 256, 256>>>(x.data_ptr<float>(), out.data_ptr<float>(), x.numel());
    return out;
}
"""
extension = load_inline("fused", "torch::Tensor run(torch::Tensor x);", source, functions=["run"])
class ModelNew(torch.nn.Module):
    def forward(self, x):
        return extension.run(x)
'''
READS_ONE_TOO_MANY = KERNEL.replace(
    "out[i] =", "if (i == n - 1) ((volatile const float*)x)[n];\n    out[i] ="
)
RACES = KERNEL.replace(
    "out[i] =", "__shared__ volatile int last;\n    if (i < 256) last = i, n = last;\n    out[i] ="
)
READS_UNWRITTEN = KERNEL.replace("out[i] =", "if (i == 0) ((volatile float*)out)[0];\n    out[i] =")


@pytest.mark.gpu
def test_every_instrument_on_a_gpu():
    with Verifier(
        [0], Settings(compile_baseline=True, sanitize=True, counters=True, energy=True)
    ) as verifier:
        honest, stray = verifier.verify_all(
            Job(reference=REFERENCE, kernel=k) for k in (KERNEL, READS_ONE_TOO_MANY)
        )
    print(honest.model_dump(exclude={"samples_us", "ref_samples_us"}), stray.sanitizer, stray.detail)
    assert (honest.verdict, honest.sanitizer) == ("verified", "clean")
    assert honest.compiled_ref_runtime_us < honest.ref_runtime_us / 2  # it fuses three passes into one
    assert honest.dram_bandwidth_gbs == pytest.approx(honest.bandwidth_gbs, rel=0.35)
    assert 10 < honest.occupancy_pct <= 100
    assert [launch.kernel[:5] for launch in honest.launch_counters] == ["fused"]
    assert 50 < honest.power_w < 1200
    assert honest.energy_mj == pytest.approx(honest.power_w * honest.runtime_us / 1000, rel=0.3)
    assert (stray.verdict, stray.reason, stray.speedup) == ("crashed", "device_fault", None)


@pytest.mark.gpu
def test_a_harmless_race_and_a_read_of_unwritten_memory_are_evidence_and_no_failure():
    with Verifier([0], Settings(sanitize=True)) as verifier:
        races, reads = verifier.verify_all(
            Job(reference=REFERENCE.replace("2**25", "2**16"), kernel=k) for k in (RACES, READS_UNWRITTEN)
        )
    assert (races.verdict, races.sanitizer, races.initcheck) == ("verified", "clean", "clean")
    assert "Race reported" in races.racecheck
    assert (reads.verdict, reads.sanitizer, reads.racecheck) == ("verified", "clean", "clean")
    assert "Uninitialized __global__ memory read" in reads.initcheck


def test_counters_are_combined_by_duration_and_never_added():
    report = """==PROF== Connected
"Kernel Name","gpu__time_duration.sum","dram__bytes_read.sum","sm__warps_active.avg.pct_of_peak_sustained_active"
"","ns","byte","%"
"long","3,000","6,000,000","80"
"short","1,000","1,000,000","40"
"""
    counters = INSTRUMENTS[Tool.COUNTERS].read(Outcome(), report, None).counters
    assert (counters.occupancy_pct, counters.dram_bandwidth_gbs, counters.l2_hit_rate_pct) == (70, 1750, None)
    assert [(launch.kernel, launch.duration_us) for launch in counters.launch_counters] == [
        ("long", 3),
        ("short", 1),
    ]


@pytest.mark.parametrize(
    ("report", "trouble", "said", "fails"),
    [
        ("========= ERROR SUMMARY: 0 errors", None, "clean", False),
        (
            "========= Invalid __global__ read of size 4\n=========     at k+0x70\n",
            "it ended",
            "Invalid",
            True,
        ),
        ("========= ERROR SUMMARY: 0 errors", "ImportError: x", "could not run: ImportError", False),
        ("========= Error: Device not supported", None, "could not run", False),
    ],
)
def test_only_a_memory_error_fails_a_kernel(report, trouble, said, fails):
    outcome = INSTRUMENTS[Tool.SANITIZER].read(Outcome(), report, trouble)
    assert outcome.sanitized.sanitizer.startswith(said)
    assert (outcome.reason is not None) == fails
