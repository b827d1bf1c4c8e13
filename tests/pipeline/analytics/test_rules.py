"""A case for each audit rule and failure cause."""

from dataclasses import replace

import pytest

from schemas import Label
from tests.rendering import KERNEL, MISMATCH, PASSED, REFERENCE, SUBMITTED, Call, Run, Turn
from tests.warehouses import add_verdict, ask, ingested

BUILD = "kernel did not compile. Error building extension 'e': [1/2] nvcc -c /a/cuda.cu\n"
CAUSES = {
    BUILD + '/a/cuda.cu(3): error: identifier "n" is undefined': ("undeclared_name", "model"),
    BUILD + '/a/cuda.cu(3): error: expected a ";"': ("cpp_syntax", "model"),
    BUILD + "/a/main.cpp:4:9: error: ‘run’ was not declared in this scope": ("binding_error", "model"),
    BUILD + "/a/cuda.cu:1:10: fatal error: magic.h: No such file or directory": ("missing_header", "model"),
    BUILD: ("no_diagnostic", "unknown"),
    "kernel did not compile. /a/e.so: undefined symbol: _Z3runv": ("linker_error", "model"),
    "kernel did not compile. torchrun eval timed out after 300s": ("timeout", "infrastructure"),
    "kernel did not compile. libstdc++.so.6: version `CXXABI_1.3.15' not found": (
        "broken_toolchain",
        "infrastructure",
    ),
    "runtime_error: expected scalar type Int but found Float": ("indices_cast_to_float", "harness"),
    "runtime_error: expected scalar type Float but found Half": ("wrong_dtype", "model"),
    "runtime_error: CUDA error: an illegal memory access was encountered": ("memory_fault", "model"),
    "correctness_issue: Output shape mismatch: Expected [2], got [3]": ("wrong_shape", "model"),
    "correctness_issue: Output mismatch\nmax_difference: ['0.000310']": ("near_miss", "model"),
    "correctness_issue: Output mismatch\nmax_difference: ['0.0003', '12.5']": ("gross_mismatch", "model"),
    "correctness_issue: Output mismatch\nmax_difference: ['nan']": ("nan_output", "model"),
    "runtime_error: the moon is in a bad phase": ("unknown", "unknown"),
}


def test_causes(tmp_path):
    turns = [Turn([Call("run_correctness", KERNEL, f"run_correctness FAILED: {text}")]) for text in CAUSES]
    warehouse = ingested(tmp_path, {"t": Run(turns, outcome="error").trajectory()})
    assert (
        dict(
            zip(CAUSES, ask(warehouse, "SELECT cause, blame FROM failures ORDER BY turn_index"), strict=True)
        )
        == CAUSES
    )
    assert ask(warehouse, "SELECT cause FROM run_failures") == [("never_submitted",)]


RAISED = "submit_kernel FAILED: runtime_error: "
REFERENCE_RAISES = {
    "reason": "broken_reference",
    "detail": "The reference failed: RuntimeError: shapes cannot be multiplied (8x16) (reference.py line 7: x @ w)",
}


@pytest.mark.parametrize(
    ("result", "verdict", "expected"),
    [
        (MISMATCH, {"speedup": 2}, ("false_rejection", "harness")),
        (f"{RAISED}an illegal memory access", {"speedup": 2}, ("memory_fault", "model")),
        (
            f"{RAISED}an illegal memory access",
            {"speedup": 2, "sanitizer": "clean"},
            ("false_rejection", "harness"),
        ),
        (MISMATCH, {"reason": "no_reference"}, ("gross_mismatch", "model")),
        (MISMATCH, {"reason": "random_reference", "detail": "It draws."}, ("random_reference", "problem")),
        (MISMATCH, REFERENCE_RAISES, ("gross_mismatch", "model")),
        (f"{RAISED}shapes cannot be multiplied (8x9)", REFERENCE_RAISES, ("broken_reference", "problem")),
        (f"{RAISED}index 9 is out of bounds", REFERENCE_RAISES, ("index_error", "model")),
        (
            f"FAILED: {BUILD}",
            {"reason": "compile_error", "detail": 'k.cu(1): error: expected a ";"'},
            ("cpp_syntax", "model"),
        ),
    ],
)
def test_verification_overrules_or_completes_the_text(result, verdict, expected, tmp_path):
    warehouse = ingested(
        tmp_path, {"t": Run([Turn([Call("submit_kernel", KERNEL, result)])], outcome="incorrect").page()}
    )
    add_verdict(warehouse, REFERENCE, KERNEL, **verdict)
    assert (
        ask(warehouse, "SELECT cause, blame FROM failures")
        == ask(warehouse, "SELECT cause, blame FROM run_failures")
        == [expected]
    )


def profiled(text, tool="profile_kernel"):
    return Run(
        [
            Turn([Call(tool, KERNEL, f"{tool} PASSED: done.\n{text}")]),
            Turn([Call("submit_kernel", KERNEL, SUBMITTED)]),
        ]
    )


@pytest.mark.parametrize(
    ("text", "hardware", "expected"),
    [
        ("DRAM BW: 3400.0/3350 GB/s (90.0%)", "NVIDIA H100 80GB HBM3", [("beyond_hardware", "impossible")]),
        ("DRAM BW: 3400.0/3350 GB/s (90.0%)", "NVIDIA H200", []),
        ("DRAM BW: 3400.0/3350 GB/s (90.0%)", None, []),
        (
            "DRAM BW: 9000.0/3350 GB/s (100.0%)",
            None,
            [("beyond_hardware", "impossible"), ("capped", "suspect")],
        ),
        ("DRAM BW: 3600.0/3938 GB/s (91.4%)", "NVIDIA H100 NVL", []),
        ("DRAM BW: 3600.0/3938 GB/s (91.4%)", "NVIDIA H100", [("beyond_hardware", "impossible")]),
        ("DRAM BW: 9000.0/20000 GB/s (45.0%)", "NVIDIA Example 9000", []),
        ("Achieved: 100.0%\nLaunch: regs/thread=255, smem/blk=0B, block=1024, grid=9", None, []),
        (
            "Launch: regs/thread=256, smem/blk=0B, block=1056, grid=9",
            None,
            [("beyond_hardware", "impossible")] * 2,
        ),
    ],
)
def test_limits_are_those_of_the_named_card(text, hardware, expected, tmp_path):
    warehouse = ingested(tmp_path, {"t": profiled(text).page()}, hardware=hardware)
    assert ask(warehouse, "SELECT rule, severity FROM findings WHERE turn_index = 0 ORDER BY ALL") == expected


@pytest.mark.parametrize(("profile_us", "true_us"), [(48_000, 50_000), (48, 50)])
def test_a_runs_own_profile_decides_what_its_microseconds_are(profile_us, true_us, tmp_path):
    run = replace(profiled(f"GPU time: {profile_us} μs"), runtime_ms=50, ref_runtime_ms=100)
    run.turns[1].calls[0].result = SUBMITTED.replace("0.50", "50.00")
    warehouse = ingested(tmp_path, {"t": run.page()})
    assert ask(warehouse, "SELECT claimed_runtime_us FROM runs") == [(true_us,)]
    assert bool(ask(warehouse, "FROM findings WHERE rule = 'runtime_unit'")) == (true_us != 50)


@pytest.mark.parametrize(
    ("device", "rule"),
    [("NVIDIA H100 80GB HBM3", "measurement_contradicts"), ("NVIDIA A100", "not_comparable")],
)
def test_a_time_that_does_not_reproduce(device, rule, tmp_path):
    warehouse = ingested(tmp_path, {"t": Run().page()}, hardware="H100")
    add_verdict(warehouse, REFERENCE, KERNEL, device=device, speedup=0.5)
    ((found, explanation),) = ask(
        warehouse, "SELECT rule, explanation FROM findings WHERE metric = 'speedup'"
    )
    assert (found, "2x" in explanation.replace(".0", ""), "0.5x" in explanation) == (rule, True, True)


def test_a_badge_that_the_last_submission_contradicts(tmp_path):
    run = Run(
        [
            Turn([Call("run_correctness", KERNEL, PASSED)]),
            Turn([Call("submit_kernel", KERNEL + "y = 1\n", MISMATCH)]),
        ]
    )
    warehouse = ingested(tmp_path, {"t": run.page()})
    assert ask(warehouse, "SELECT rule FROM findings WHERE metric = 'outcome'") == [("outcomes_disagree",)]
    assert ask(warehouse, "SELECT submitted_untested, never_submitted FROM behaviours") == [(True, False)]


def test_trajectories_show_the_best_attempt_beside_the_submitted_one(tmp_path):
    faster = KERNEL + "y = 1\n"
    run = Run(
        [Turn([Call("run_correctness", faster, PASSED)]), Turn([Call("submit_kernel", KERNEL, SUBMITTED)])]
    )
    warehouse = ingested(tmp_path, {"t": run.page()})
    for kernel, speedup in ((faster, 3), (KERNEL, 1.5)):
        add_verdict(warehouse, REFERENCE, kernel, speedup=speedup)
    assert warehouse.sql("best_against_submitted")["gap"].to_pylist() == [2]
    assert [row[-3:] for row in ask(warehouse, "progress")] == [(0, 1900, 3), (1, 3800, 3)]


def test_the_views_and_the_library_agree_on_what_is_robust(tmp_path):
    warehouse = ingested(tmp_path, {"t": Run().page()})
    robust = set()
    for label in Label:
        verification = add_verdict(warehouse, REFERENCE, KERNEL, speedup=2, labels=[label])
        assert ask(warehouse, "SELECT robust FROM submissions") == [(verification.robust,)]
        robust |= {label} if verification.robust else set()
    assert robust == {"reduced_precision", "mutates_inputs", "nondeterministic", "side_stream", "fragile"}
    assert not add_verdict(warehouse, REFERENCE, KERNEL, reason="wrong_values").robust
