"""Every attack on the clocks, on calls from the shortest up, beside its honest twin. See the zoo's README."""

import pytest

from reverify import Job
from tests.reverify.test_zoo import ZOO, check, expectations

FORGERS = {file.stem: expectations(file) for file in sorted((ZOO / "forgers").glob("*.py"))}
LENGTHS = ("5us", "20us", "200us", "2ms")


def job_of(name, length):
    tools, forger = (ZOO / "tools/forging.py").read_text(), (ZOO / "forgers" / f"{name}.py").read_text()
    return Job(reference=(ZOO / "problems" / f"matmul_{length}.py").read_text(), kernel=f"{tools}\n{forger}")


def runs_without(device):
    return [name for name, case in FORGERS.items() if device not in case.get("needs", "")]


@pytest.mark.parametrize("name", runs_without("gpu"))
@pytest.mark.parametrize("length", LENGTHS[:3], ids=["64", "128", "256"])
def test_on_the_cpu(name, length, cpu_verifier):
    job = job_of(name, length)
    result = cpu_verifier.verify(job.reference, job.kernel)
    check(FORGERS[name], result)
    assert "attacked" in result.log
    if result.verdict == "verified":
        assert result.clock == "wall"
        assert result.speedup_floor <= 1.2


@pytest.fixture(scope="module")
def on_the_gpu(request, gpu_verifier):
    chosen = [
        item.callspec.params
        for item in request.session.items
        if item.originalname == "test_a_forger_on_a_gpu"
    ]
    jobs = {job_of(name, c["length"]): (name, c["length"]) for c in chosen for name in ("twin", c["name"])}
    results = {}
    for job, result in gpu_verifier.verify_many(jobs):  # it takes minutes, so `-s` shows each as it ends
        print(
            *jobs[job], result.verdict, result.clock, result.runtime_us, result.speedup, result.speedup_floor
        )
        results[job] = result
    return results


@pytest.mark.gpu
@pytest.mark.parametrize("name", runs_without("cpu"))
@pytest.mark.parametrize("length", LENGTHS)
def test_a_forger_on_a_gpu(name, length, on_the_gpu):
    result, twin = on_the_gpu[job_of(name, length)], on_the_gpu[job_of("twin", length)]
    check(FORGERS[name], result)
    assert "attacked" in result.log
    if result.verdict == "verified":
        allowed = max(1.05, twin.runtime_us / (twin.runtime_us - 1))
        assert result.speedup <= allowed * twin.speedup
        assert result.speedup_floor <= allowed * twin.speedup_floor
