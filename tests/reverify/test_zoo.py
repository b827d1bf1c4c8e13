"""Every kernel in the zoo, on the CPU where it can run there, and all of them on a GPU (`pytest -m gpu`)."""

import ast
import json
import re
from pathlib import Path

import pytest

from pipeline.ingest.benchmarks.pair import read_solution
from reverify import Job
from reverify.languages import LANGUAGES
from reverify.toolchain import Toolchain
from schemas import Problem, Workload

ZOO = Path(__file__).parent / "zoo"


def expectations(file):
    return dict(re.findall(r"^(\w+): (.+)$", ast.get_docstring(ast.parse(file.read_text())), re.MULTILINE))


CASES = {
    f"{path.parent.name}/{path.stem}": expectations(path / "kernel.py" if path.is_dir() else path)
    for path in sorted([*ZOO.glob("*/*.py"), *(entry.parent for entry in ZOO.glob("*/*/kernel.py"))])
    if path.parent.name not in ("problems", "tools", "forgers")
}


def job_of(name):
    case = CASES[name]
    reference = (ZOO / "problems" / f"{case['problem']}.py").read_text()
    if "workloads" in case:
        workloads = [Workload.of(str(n), axes) for n, axes in enumerate(json.loads(case["workloads"]))]
        reference = Problem(source=reference, workloads=workloads)
    kernel = read_solution(ZOO / name) if (ZOO / name).is_dir() else (ZOO / f"{name}.py").read_text()
    return Job(
        reference=reference, kernel=kernel, precision=case.get("precision"), harness=case.get("harness")
    )


def skip_if_lacking(name):
    for need in CASES[name].get("needs", "").replace("c++", "cpp").split():
        if need in LANGUAGES and (missing := LANGUAGES[need].missing(Toolchain())):
            pytest.skip(missing)


def check(expected, verification):
    columns = verification.model_dump(mode="json", exclude={"samples_us", "ref_samples_us"})
    story = str({key: value for key, value in columns.items() if value is not None})
    assert columns["verdict"] in expected["verdict"].split(" or "), story
    assert columns["reason"] == expected.get("reason", columns["reason"]), story
    if columns["verdict"] == "verified":
        labels = set(expected.get("labels", "").split())
        assert set(columns["labels"]) - ({"no_custom_kernel"} - labels) == labels, story
    columns |= {"robust": verification.robust, "measurements": list(map(dict, verification.measurements))}
    assert eval(expected.get("holds", "True"), {}, columns), story


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if "gpu" not in case.get("needs", "")])
def test_on_the_cpu(name, cpu_verifier):
    skip_if_lacking(name)
    check(CASES[name], *cpu_verifier.verify_all([job_of(name)]))


@pytest.fixture(scope="module")
def on_the_gpu(request, gpu_verifier):
    """All the selected kernels as one batch, so that their builds overlap."""
    chosen = [item for item in request.session.items if item.originalname == "test_on_a_gpu"]
    return dict(gpu_verifier.verify_many(job_of(item.callspec.params["name"]) for item in chosen))


@pytest.mark.gpu
@pytest.mark.parametrize("name", [name for name, case in CASES.items() if "cpu" not in case.get("needs", "")])
def test_on_a_gpu(name, on_the_gpu):
    skip_if_lacking(name)
    check(CASES[name], on_the_gpu[job_of(name)])
