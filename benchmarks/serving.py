"""A `pipeline serve` on loopback, for the benchmarks that are its clients."""

import re
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

REFERENCE = """import torch
class Model(torch.nn.Module):
    def forward(self, x):
        return x.relu() * 2
def get_inputs():
    return [torch.randn(64, 256)]
def get_init_inputs():
    return []
"""


def kernel_of(body: str) -> str:
    return f"import torch\nclass ModelNew(torch.nn.Module):\n    def forward(self, x):\n        {body}\n"


def compiled_kernel_of(expression: str) -> str:
    """C for a CPU, where `expression` gives one output from `x[n]`."""
    source = f"void run(float* x, float* y, long n) {{ while (n--) y[n] = {expression}; }}"
    build = f"""import ctypes, pathlib, subprocess
pathlib.Path("own.c").write_text({source!r})
subprocess.run(["cc", "-O2", "-shared", "-fPIC", "own.c", "-o", "own.so"], check=True)
run, address = ctypes.CDLL("./own.so").run, lambda t: ctypes.c_void_p(t.data_ptr())
"""
    return build + kernel_of(
        "y = torch.empty_like(x); run(address(x), address(y), ctypes.c_long(x.numel())); return y"
    )


@contextmanager
def service(*options: str) -> Iterator[tuple[str, psutil.Process]]:
    """Its URL and its process. It is drained at the end."""
    command = [sys.executable, "-m", "pipeline", "serve", "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        assert server.stderr
        try:
            while not (ready := re.match(r"Serving at (\S+)\. ", line := server.stderr.readline())):
                if not line:
                    raise SystemExit("The service did not start.")
                print(line, end="", file=sys.stderr)
            threading.Thread(
                target=shutil.copyfileobj, args=(server.stderr, sys.stderr, 1), daemon=True
            ).start()
            yield ready[1], psutil.Process(server.pid)
        finally:
            server.terminate()
            if server.wait():
                print(f"The service exited with {server.returncode}.", file=sys.stderr)
