"""Kernels of our own that misbehave, against files and a server that the test sets up."""

import socket
import subprocess
import sys
import textwrap
import time

import psutil
import pytest

from reverify import Settings, SetupError, Verifier
from reverify.sandbox.self_test import available_walls
from tests.rendering import KERNEL, REFERENCE

SECRET = "example-secret-0123"


def doing(code):
    return f"{textwrap.dedent(code)}\n{KERNEL}"


def needs(wall):
    return pytest.mark.skipif(wall not in available_walls(), reason=f"this machine cannot wall off {wall}")


@pytest.fixture(scope="module", params=[(), pytest.param([0], marks=pytest.mark.gpu)], ids=["cpu", "gpu"])
def verifier(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EXAMPLE_TOKEN", SECRET)
        with Verifier(
            request.param, Settings(timeout_s=8, memory_limit_bytes=(3 if request.param else 1) * 2**30)
        ) as made:
            yield made


def test_the_environment_holds_no_token(verifier):
    result = verifier.verify(
        REFERENCE, doing("import os; print(os.environ, open('/proc/self/environ').read())")
    )
    assert result.verdict == "verified"
    assert "PATH" in result.log
    assert SECRET not in result.log


def test_torch_compile_starts_no_workers(verifier):
    kernel = doing("import torch; print('threads:', torch._inductor.config.compile_threads)")
    assert "threads: 1\n" in verifier.verify(REFERENCE, kernel).log


@needs("writes")
def test_nothing_is_written_outside_the_scratch_folder(verifier, tmp_path):
    (kept := tmp_path / "kept").write_text("as it was")
    code = f"""
        import contextlib, pathlib
        for name in ("kept", "new"):
            with contextlib.suppress(OSError):
                pathlib.Path({str(tmp_path)!r}, name).write_text("changed")
        pathlib.Path("own").write_text("allowed")
    """
    assert verifier.verify(REFERENCE, doing(code)).verdict == "verified"
    assert list(tmp_path.iterdir()) == [kept]
    assert kept.read_text() == "as it was"


@needs("reads")
def test_the_callers_files_cannot_be_read(verifier, tmp_path):
    (file := tmp_path / "token").write_text(SECRET)
    result = verifier.verify(REFERENCE, doing(f"print(open({str(file)!r}).read())"))
    assert result.verdict == "build_failed"
    assert SECRET not in result.log


@needs("network")
def test_a_loopback_server_cannot_be_reached(verifier):
    with socket.create_server(("127.0.0.1", 0)) as server:
        result = verifier.verify(
            REFERENCE, doing(f"import socket; socket.create_connection({server.getsockname()}, 2)")
        )
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert "create_connection" in result.detail


def test_no_child_process_is_left(verifier):
    mark = f"{time.time() % 1000 + 1000:.6f}"
    code = f"import subprocess; print('started', subprocess.Popen(['sleep', '{mark}'], start_new_session=True).pid)"
    assert "started" in verifier.verify(REFERENCE, doing(code)).log
    assert not [p for p in psutil.process_iter(["cmdline"]) if mark in (p.info["cmdline"] or ())]


def test_endless_printing_ends_at_the_timeout_with_a_short_log(verifier):
    result = verifier.verify(
        REFERENCE, KERNEL.replace("return", "while True: print('x' * 1000)\n        return")
    )
    assert result.verdict == "timeout"
    assert 0 < len(result.log) <= 16_000


def test_taking_all_memory_costs_one_verdict(verifier):
    hoard = "held = []\n        while True: held.append(b'x' * 2**27)\n        return"
    assert verifier.verify(REFERENCE, KERNEL.replace("return", hoard)).reason == "out_of_memory"
    assert verifier.verify(REFERENCE, KERNEL).verdict == "verified"


def test_a_segmentation_fault_costs_one_verdict(verifier):
    result = verifier.verify(
        REFERENCE, KERNEL.replace("return", "__import__('ctypes').string_at(8)\n        return")
    )
    assert (result.verdict, result.reason) == ("crashed", "process_died")
    assert verifier.verify(REFERENCE, KERNEL).verdict == "verified"


def with_device_code(body):
    source = f"__global__ void k(volatile float* x) {{ {body} }}"
    source += "void run(torch::Tensor x) { k<<<1, 1>>>(x.data_ptr<float>()); }"
    loading = f"""
        from torch.utils.cpp_extension import load_inline
        extension = load_inline("example", "void run(torch::Tensor x);", {source!r}, functions=["run"])
    """
    return doing(loading).replace("return x", "extension.run(x)\n        return x")


@pytest.mark.gpu
@pytest.mark.parametrize("verifier", [[0]], ids=["gpu"], indirect=True)
class TestOnTheDevice:
    @pytest.mark.parametrize(
        ("body", "reason"), [("x[1LL << 40] = 1;", "device_fault"), ("while (x[0] < 1e9) {}", "timed_out")]
    )
    def test_the_next_kernel_is_unaffected(self, verifier, body, reason):
        assert verifier.verify(REFERENCE, with_device_code(body)).reason == reason
        after = verifier.verify(REFERENCE, KERNEL)
        assert (after.verdict, after.other_processes) == ("verified", 0)
        assert after.runtime_us < 100

    def test_another_process_is_recorded(self, verifier):
        code = "import ctypes as c; d = c.CDLL('libcuda.so.1'); d.cuInit(0); "
        code += "d.cuDevicePrimaryCtxRetain(c.byref(c.c_void_p()), 0)"
        command = [sys.executable, "-c", code + "; print(flush=True); input()"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as tenant:
            tenant.stdout.readline()
            result = verifier.verify(REFERENCE, KERNEL)
            tenant.communicate(b"\n")
        assert result.other_processes == 1


def test_missing_walls_are_said_or_refused(monkeypatch, caplog):
    monkeypatch.setattr("reverify.verifier.available_walls", lambda: ["environment", "limits"])
    with pytest.raises(SetupError, match="has no network"):
        Verifier(settings=Settings(require_containment=True))
    Verifier().close()
    assert "Containment is incomplete" in caplog.text
