"""The thin build must do what the stock one does, or leave the work to it."""

from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.builds import Shop
from reverify import Job, Settings, Verifier
from reverify.build.diagnosis import first_error
from reverify.build.requests import Extension
from reverify.toolchain import Toolchain
from tests.rendering import KERNEL, REFERENCE

pytestmark = [
    pytest.mark.skipif(bool(Toolchain().missing(cuda=False)), reason="needs a C++ compiler"),
    pytest.mark.xdist_group("builds"),
]
EXAMPLES = Path(__file__).parent / "extensions"

CALLS = """
x = torch.linspace(-1, 2, 24).view(4, 6)
for call in (
    lambda: [(t.dtype, t.tolist()) for t in extension.arithmetic(x, None)],
    lambda: extension.arithmetic(x, scale=3, bias=x[0, :4])[0].tolist(),
    lambda: [extension.facts(x.to(kind), [4, 6], "") for kind in (torch.float32, torch.float16, torch.bfloat16)],
    lambda: (extension.fill(x[0], 3), x.tolist()),
    lambda: extension.facts(x, [], "fail"),
    lambda: extension.facts(x, [], "bare"),
    lambda: extension.facts(x.int(), [], ""),
    lambda: extension.arithmetic(x[0], None),
    lambda: extension.arithmetic(x, None, other=1),
    lambda: extension.fill(x, 1.5),
    lambda: extension.fill(x),
):
    try:
        print("gave", __import__("hashlib").md5(repr(call()).encode()).hexdigest())
    except Exception as error:
        print("raised", type(error).__name__, str(error).split(".")[0].split("\\n")[0])
"""


def loading(*sources, then="", **options):
    call = f"load_inline('example', *{sources!r}, **{options!r})"
    return f"{KERNEL}\nfrom torch.utils.cpp_extension import load_inline\nextension = {call}\n{then}"


def test_host_code_gives_the_same_results_and_errors_with_the_real_headers_to_fall_back_on(cpu_verifier):
    covered = (EXAMPLES / "host.cpp").read_text()
    beyond = "float first(torch::Tensor x) { return x.accessor<float, 2>()[0][0]; }"
    thin, stock = (
        cpu_verifier.verify(REFERENCE, loading(s, then=CALLS)) for s in (covered, covered + beyond)
    )
    assert [(v.verdict, v.build) for v in (thin, stock)] == [("verified", "thin"), ("verified", "stock")]
    why, *printed = stock.log.split("\n")
    assert "accessor" in why
    assert thin.log.split("\n") == printed
    assert (thin.log.count("gave"), thin.log.count("raised")) == (4, 7)


def test_an_include_folder_that_is_closed_to_us_counts_as_absent(cpu_verifier):
    closed = "/proc/1/root/usr/include"  # as another user's home is
    command = ["cc", f"-I{closed}", "-isystem", closed, "-shared", "own.c", "-o", "own.so"]
    own = f"import subprocess\nopen('own.c', 'w').close()\nsubprocess.run({command}, check=True)"
    kernel = loading("void f() {}", then=own, functions=["f"], extra_include_paths=[closed])
    assert cpu_verifier.verify(REFERENCE, kernel).verdict == "verified"


def test_the_stock_build_can_be_forced(cpu_verifier):
    kernel = loading("int f( {", no_implicit_headers=True)
    with Verifier(settings=Settings(stock_build=True)) as verifier:
        results = [each.verify(REFERENCE, kernel) for each in (cpu_verifier, verifier)]
    assert [(v.verdict, v.build) for v in results] == [("build_failed", "thin"), ("build_failed", "stock")]


@pytest.mark.skipif(
    not (Toolchain().torch_has_cuda and Toolchain().cuda_home and Toolchain().program("cuobjdump")),
    reason="needs a CUDA build of torch, nvcc and cuobjdump",
)
def test_device_code_is_the_same():
    declaration = "torch::Tensor run(torch::Tensor x, std::optional<torch::Tensor> bias);"
    kernel = loading(
        declaration, (EXAMPLES / "device.cu").read_text(), functions=["run"], extra_ldflags=["-lcufft"]
    )
    with closing(Shop(Settings())) as fast, closing(Shop(Settings(stock_build=True))) as slow:
        thin, stock = (shop.build(Job(reference=REFERENCE, kernel=kernel)) for shop in (fast, slow))
        assert [(b["method"], b["verdict"]) for b in (thin, stock)] == [
            ("thin", "built"),
            ("stock", "built"),
        ], thin
        assert len(code := fast.machine_code(thin["libraries"])) == 5
        assert code == fast.machine_code(stock["libraries"])


@pytest.mark.parametrize(
    ("source", "detail"),
    [
        ("int f(int x) { return x + undeclared_anywhere; }", "undeclared_anywhere"),
        ("int f(int x) { return x }", "expected"),
        ("int f(torch::Tensor x) { return x.no_such_method(); }", "no_such_method"),
        ("int f(torch::Tensor x);", "undefined symbol"),
        ("int f(torch::Tensor x) { return *x.data_ptr<long long>(); }", "undefined symbol"),
    ],
)
def test_a_mistake_that_no_header_cures_fails_without_the_stock_build(cpu_verifier, source, detail):
    result = cpu_verifier.verify(REFERENCE, loading(source, functions=["f"]))
    assert (result.verdict, result.build) == ("build_failed", "thin")
    assert detail in result.detail


@pytest.mark.parametrize(
    ("source", "flags", "why"),
    [
        ("int METH_VARARGS = 1;", [], "METH_VARARGS"),
        ("struct PyObject {};", [], "PyObject"),
        ("#define N 4\n#include <torch/torch.h>", [], "name N"),
        ("", ["-DT=1"], "macro T"),
        ("", ["-Werror"], "-Werror"),
        ("using namespace std;", [], "using namespace"),
        ("#include <torch/script.h>", [], "script.h"),
        ("torch::Tensor mish(torch::Tensor x);", [], "mish"),
        ("#ifdef PY_VERSION\n#endif", [], "PY_VERSION"),
        ("float lowest = -FLT_MAX; void f() { int thin_given; }", [], "thin_given"),
        ('void f(py::module m) { m.def("a", f); m.def("a", g); }', [], "overloaded"),
        ("constexpr double tile_scale = 2;", [], None),
        ("#define N 4\nfloat mish(float x); // PyObject", ["-O3", "-DTILE_WIDTH_=8"], None),
    ],
)
def test_what_might_build_only_with_thin_headers_never_gets_them(cpu_verifier, source, flags, why):
    extension = Extension(name="example", files={"main.cpp": source}, sources=["main.cpp"], cflags=flags)
    obstacle = cpu_verifier._builder._kit.obstacle(extension)
    assert why in obstacle if why else obstacle is None


def test_a_diagnostic_loses_its_build_folder_and_keeps_a_headers_path():
    line = "/tmp/build/kernel.cu:3:10: fatal error: cutlass/gemm/device/gemm.h: No such file or directory"
    assert first_error(line) == line.removeprefix("/tmp/build/")
