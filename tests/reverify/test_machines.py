"""Machines other than this one, as far as stand-ins for their drivers and kernels can show."""

import os
import shutil
import subprocess
import sys
import uuid

import psutil
import pytest

from reverify import SetupError, nvml, resources
from reverify.devices import choose, visible_gpus
from reverify.sandbox.family import Family
from reverify.sandbox.self_test import available_walls
from reverify.sandbox.walls import WALLS
from reverify.toolchain import Toolchain
from tests.warehouses import ROOT, write

UUIDS = ["GPU-aa11", "GPU-aa22", "GPU-bb33"]


@pytest.fixture
def three_gpus(monkeypatch):
    monkeypatch.setattr(nvml, "listing", lambda: [("Example", name, "9.0", "1") for name in UUIDS])
    monkeypatch.setattr(nvml, "is_sliced", lambda name: name == UUIDS[2])
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


@pytest.mark.parametrize(
    ("mask", "numbers"),
    [
        ("2,0", [2, 0]),
        ("0,-1,1", [0]),
        ("1,7,0", [1]),
        ("GPU-b, 0", [2, 0]),
        ("GPU-aa", []),
        ("", []),
        ("G", []),
    ],
)
def test_the_mask_is_read_as_cuda_reads_it(mask, numbers, three_gpus, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", mask)
    assert [gpu.uuid for gpu in visible_gpus()] == [UUIDS[number] for number in numbers]


DRIVER = """
int cuInit(int flags) { return 0; }
int cuDeviceGetCount(int* count) { *count = 2; return 0; }
int cuDeviceGetUuid(char* uuid, int number) { uuid[15] = 1 - number; return 0; }
"""


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_masks_numbers_put_the_fastest_gpu_first(tmp_path, monkeypatch):
    subprocess.run(
        ["cc", "-shared", "-xc", "-", "-o", tmp_path / "libcuda.so.1"], input=DRIVER, text=True, check=True
    )
    cards = [
        (name, f"GPU-{uuid.UUID(int=number)}", "9.0", "1") for number, name in enumerate(["Slow", "Fast"])
    ]
    monkeypatch.setattr(nvml, "listing", lambda: cards)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    monkeypatch.delenv("CUDA_DEVICE_ORDER", raising=False)
    assert [gpu.name for gpu in visible_gpus()] == ["Fast"]
    monkeypatch.setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
    assert [gpu.name for gpu in visible_gpus()] == ["Slow"]


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_a_driver_that_is_mounted_apart_can_be_linked(tmp_path, monkeypatch):
    compile_it = ["cc", "-shared", "-xc", "-", "-o"]
    subprocess.run([*compile_it, tmp_path / "libcuda.so"], input=DRIVER, text=True, check=True)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    workers = Toolchain().environment(tmp_path)
    assert (
        subprocess.run([*compile_it, tmp_path / "own.so", "-lcuda"], input=b"", env=workers).returncode == 0
    )
    assert Toolchain().has_library("libcuda.so")


def test_mig_is_named_in_the_refusal(three_gpus, monkeypatch):
    with pytest.raises(SetupError, match="GPU 2 is divided into MIG slices"):
        choose("all")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "MIG-cc44")
    with pytest.raises(SetupError, match="MIG slice MIG-cc44"):
        choose([0])


@pytest.mark.parametrize(
    "files",
    [
        {
            "own": "0::/job/step",
            "job/memory.max": "1000",
            "job/step/memory.max": "max",
            "job/cpu.max": "50 100",
        },
        {
            "own": "3:memory:/job\n2:cpu,cpuacct:/job",
            "memory/job/memory.limit_in_bytes": "1000",
            "cpu,cpuacct/job/cpu.cfs_quota_us": "50",
            "cpu,cpuacct/job/cpu.cfs_period_us": "100",
        },
    ],
    ids=["version 2", "version 1"],
)
def test_the_cgroup_sizes_the_pools(files, tmp_path, monkeypatch):
    monkeypatch.setattr(resources, "_ROOT", write(tmp_path, files))
    monkeypatch.setattr(resources, "_MEMBERSHIP", tmp_path / "own")
    assert (resources.memory_bytes(), resources.usable_cores()) == (1000, 1)


def test_pages_that_forks_share_count_once():
    script = "import os, sys; held = b'x' * 2**26; os.fork(); os.fork(); os.write(1, b'.'); sys.stdin.read()"
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as parent:
        assert parent.stdout.read(4) == b"...."
        family = Family(parent.pid)
        family._members += [child.pid for child in psutil.Process(parent.pid).children(recursive=True)]
        assert [family.uses_more_than(limit) for limit in (2**25, 2**27)] == [True, False]


OLD_LANDLOCK = """
import os, sys
from pathlib import Path
from reverify.sandbox import walls

real = walls._syscall
walls._syscall = lambda *given: 1 if given == (walls._LANDLOCK_CREATE, None, 0, 1) else real(*given)
assert "reads" in walls.raise_walls(Path(sys.argv[1]), [Path(sys.base_prefix)])
os.makedirs("drafts/folder")
Path("drafts/file").write_text("made")
os.replace("drafts/file", "file")
Path("drafts/folder").rename("folder")
print(Path("file").read_text(), os.path.isdir("folder"), os.listdir("drafts"))
"""


@pytest.mark.skipif("reads" not in available_walls(), reason="needs Landlock")
def test_a_rename_between_folders_works_under_the_first_landlock(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", OLD_LANDLOCK, tmp_path], cwd=ROOT, capture_output=True, text=True
    )
    assert done.stdout == "made True []\n", done.stderr


OLDER_LINUX = """
import sys
from pathlib import Path
from reverify.sandbox import walls
from reverify.sandbox.self_test import walls_that_hold

def refused(*_):
    raise OSError

folder, version, *changes = sys.argv[1:]
real = walls._syscall
walls._syscall = lambda *given: (
    min(int(version) or refused(), real(*given)) if given == (walls._LANDLOCK_CREATE, None, 0, 1) else real(*given)
)
if "no namespaces" in changes:
    walls._enter_namespaces = refused
if "a filter that does nothing" in changes:
    walls._filter_sockets = lambda **_: None
print(*walls_that_hold(Path(folder), walls.raise_walls))
"""


@pytest.mark.skipif(available_walls() != list(WALLS), reason="needs a Linux on which every wall holds")
@pytest.mark.parametrize(
    ("linux", "missing"),
    [
        (["6"], []),
        (["1"], ["signals"]),
        (["6", "no namespaces"], []),
        (["0", "no namespaces"], ["writes", "reads", "signals", *["environment"] * bool(os.getuid())]),
        (["6", "a filter that does nothing"], ["network"]),
    ],
    ids=str,
)
def test_a_wall_is_listed_only_if_it_holds(linux, missing, tmp_path):
    command = [sys.executable, "-c", OLDER_LINUX, tmp_path, *linux]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.stdout.split() == [wall for wall in WALLS if wall not in missing], done.stderr
