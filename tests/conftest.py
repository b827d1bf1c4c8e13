import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import settings

from pipeline import Warehouse
from reverify import Verifier
from reverify.devices import visible_gpus
from reverify.toolchain import Toolchain
from tests.launchers import Launchers
from tests.warehouses import ROOT

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
os.environ.setdefault("PIPELINE_CACHE", str(ROOT / ".build_cache"))
os.environ.pop("PIPELINE_WAREHOUSE", None)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:  # a module's fixtures are then made by one worker, not by each
        if item.path.is_relative_to(ROOT / "tests/pipeline") and not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
    if not (visible_gpus() and Toolchain().cuda_home):
        for item in items:
            if item.get_closest_marker("gpu"):
                item.add_marker(pytest.mark.skip(reason="needs an NVIDIA GPU and nvcc"))


@pytest.fixture(scope="session", autouse=True)
def _shared_launchers():
    with pytest.MonkeyPatch.context() as patch, closing(Launchers()) as launchers:
        patch.setattr("reverify.verifier.Launcher", launchers)
        yield


@pytest.fixture(scope="session")
def shared():
    """Real traces and pages, which are not part of the repository."""
    folder = Path(os.environ.get("PIPELINE_SHARED", ROOT.parent / "shared"))
    if not (folder / "corpus").is_dir():
        pytest.skip(f"needs the real corpus in {folder}")
    return folder


def _ingested(factory, *paths, **options):
    warehouse = Warehouse(factory.mktemp("warehouse"))
    assert not warehouse.ingest(*paths, **options).rejected
    return warehouse


@pytest.fixture(scope="session")
def traces(shared, tmp_path_factory):
    return _ingested(tmp_path_factory, shared / "corpus/traces")


@pytest.fixture(scope="session")
def pages(shared, tmp_path_factory):
    return _ingested(tmp_path_factory, shared / "corpus/pages")


@pytest.fixture(scope="session")
def results(shared, tmp_path_factory):
    return _ingested(tmp_path_factory, shared / "corpus/results", hardware="H100")


@pytest.fixture(scope="session")
def corpus(shared, tmp_path_factory):
    return _ingested(tmp_path_factory, shared / "corpus")


@pytest.fixture(scope="session")
def cpu_verifier():
    with Verifier() as verifier:
        yield verifier


@pytest.fixture
def run_alone(tmp_path):
    """For a counterexample's script, made from an example of ours."""

    def run(script):
        (tmp_path / "script.py").write_text(script)
        return subprocess.run(
            [sys.executable, "-I", "script.py"], cwd=tmp_path, capture_output=True, text=True
        )

    return run


@pytest.fixture(scope="module")  # another module's verifier would count its processes as strangers
def gpu_verifier():
    with Verifier([0]) as verifier:
        yield verifier
