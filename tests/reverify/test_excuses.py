"""Who may be `inconclusive`. The zoo's `excuses` folder has the kernels that try to choose it."""

import threading
from unittest.mock import Mock

import pytest
import torch

from reverify import Job, Settings, Verifier
from reverify.build.builder import Builder, spare_cores
from reverify.build.requests import Built
from reverify.dependencies import Dependencies
from reverify.errors import NotVerifiedError
from reverify.excuses import Excuses
from reverify.judge import inside
from reverify.runtime.trace import Trace
from reverify.toolchain import Toolchain
from schemas import Reason
from tests.rendering import KERNEL, REFERENCE
from tests.reverify.test_thin_build import loading
from tests.reverify.test_zoo import job_of

needs_cc = pytest.mark.skipif(bool(Toolchain().missing(cuda=False)), reason="needs a C++ compiler")
RIGHT_ANSWERS = {
    "wide-range": "wrong",
    "dict-swapped": "wrong",
    "dict-order": "verified",
    "in-place-effect": "wrong",
    "exact-ties": "verified",
    "half-ties": "verified",
    "unsorted-topk": "verified",
    "renamed-weights": "verified",
    "dropout-garbage": "wrong",
    "invented-import": "build_failed",
    "huge-allocation": "crashed",
    "missing-header": "inconclusive",
}


@needs_cc
@pytest.mark.parametrize("name", RIGHT_ANSWERS)
def test_reported_faults(name, shared, cpu_verifier):
    sources = (
        (shared / "faults/verdicts" / name / file).read_text() for file in ("reference.py", "kernel.py")
    )
    result = cpu_verifier.verify(*sources, precision="bf16" if name == "half-ties" else None)
    assert result.verdict == RIGHT_ANSWERS[name], result.detail


@needs_cc
def test_the_table_takes_whole_folders_and_any_version_of_a_library(tmp_path, monkeypatch):
    lacking = Dependencies(Toolchain(), added=["acme/core.h"]).lacking
    names = ["acme/gemm/tile.h", "librocblas.so.4.1", "hipcc", "acme.h", "gcc-99", "omp.h", "cpp", None]
    assert list(map(lacking, names)) == ["acme/core.h", "librocblas.so", "hipcc", *[None] * 5]
    (tmp_path / "acme").mkdir()
    (tmp_path / "acme/core.h").touch()
    monkeypatch.setenv("CPATH", str(tmp_path))
    assert Dependencies(Toolchain(), added=["acme/core.h"]).lacking("acme/invented.h") is None


def test_users_extend_and_narrow_the_table():
    jobs = [job_of("excuses/invented_package"), job_of("excuses/real_package")]
    settings = Settings(excuse=["swiftgemm"], no_excuse=["*"])
    with Verifier(settings=settings) as verifier:
        assert [v.verdict for v in verifier.verify_all(jobs)] == ["inconclusive", "build_failed"]
    assert settings.settings_id != Settings().settings_id


def test_a_package_that_the_reference_needs_is_never_the_kernels_fault(cpu_verifier):
    result = cpu_verifier.verify(f"import house_layers\n{REFERENCE}", f"import reference\n{KERNEL}")
    assert (result.reason, result.missing) == ("missing_package", "house_layers")


@needs_cc
def test_a_build_that_missed_a_file_is_not_cached(cpu_verifier):
    kernel = job_of("excuses/invented_header").kernel.replace("swiftgemm", "uncached")
    assert cpu_verifier.verify(REFERENCE, kernel).reason == "compile_error"
    kept = cpu_verifier._builder.cache.folder.glob("*/built.json")
    assert not [file for file in kept if "uncached.h" in file.read_text()]


@needs_cc
@pytest.mark.parametrize(("busy", "reason"), [(True, "verifier_error"), (False, "timed_out")])
def test_a_build_that_gets_no_core_is_excused_only_on_a_busy_machine(busy, reason, cpu_verifier, monkeypatch):
    monkeypatch.setattr(Excuses, "machine_is_busy", lambda _: busy)
    monkeypatch.setattr(cpu_verifier._builder, "_settings", Settings(build_timeout_s=1))
    command = f'"own.so", "-D{reason}", "-wrapper", "sh,-c,sleep 600"'
    kernel = job_of("excuses/invented_header").kernel.replace('"own.so"', command)
    result = cpu_verifier.verify(REFERENCE, kernel)
    assert (result.reason, "had a core for only" in result.detail) == (reason, busy)


@needs_cc
@pytest.mark.xdist_group("builds")
def test_failures_that_await_the_stock_build_hold_nothing_up(cpu_verifier, monkeypatch, tmp_path):
    compile_now, others_are_done = Builder._compile, threading.Event()

    def compile_later(self, method, build, name, destination):
        if method == "stock":
            assert others_are_done.wait(60)
        failed = Built(failure="compile_error", method=method, output="main.cpp:1:1: error: at::unheard_of")
        return compile_now(self, method, build, name, destination) if method == "own" else failed

    monkeypatch.setattr(Builder, "_compile", compile_later)
    monkeypatch.setattr(cpu_verifier._builder.cache, "folder", tmp_path)
    doubtful = [Job(reference=REFERENCE, kernel=loading(f"int n{n};")) for n in range(spare_cores() + 3)]
    results = cpu_verifier.verify_many(
        [*doubtful, Job(reference=REFERENCE, kernel=job_of("excuses/real_header").kernel)]
    )
    assert next(results)[1].build == "own"
    others_are_done.set()
    assert {result.build for _, result in results} == {"stock"}


@needs_cc
def test_the_first_error_is_found_behind_any_number_of_warnings(cpu_verifier):
    text = "#warning look out\\n" * 300 + "int broken = unheard_of;"
    kernel = job_of("excuses/invented_header").kernel.replace("#include <swiftgemm.h>", text)
    assert "unheard_of" in cpu_verifier.verify(REFERENCE, kernel).detail


@pytest.mark.parametrize(
    ("error", "is_tried_again"),
    [
        (torch.OutOfMemoryError(), True),
        (NotVerifiedError(Reason.OUT_OF_MEMORY, "It ran out."), True),
        (NotVerifiedError(Reason.EXCEPTION, "It raised."), False),
    ],
)
def test_a_small_kernel_is_not_called_a_decoy_for_one_shortage_of_memory(error, is_tried_again):
    evaluation = Mock(labels={}, notes=[], rests_on_free_memory=False)
    evaluation.guarded_call.side_effect = error
    inside.watch(evaluation, Trace(custom_share=0.001))
    assert list(evaluation.labels) == ["no_custom_kernel"]
    assert evaluation.rests_on_free_memory == is_tried_again
