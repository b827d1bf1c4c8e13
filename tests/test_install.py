"""Each kind of install, in an environment of its own that borrows only this one's dependencies."""

import json
import shutil
import subprocess
import sys
import sysconfig
import tarfile

import pytest

from tests.warehouses import ROOT

EXAMPLES = ["example_verifies_on_a_cpu.txt", "example_cheat.txt"]


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("kind", ["wheel", "git"])
def test_the_whole_job_runs_outside_the_checkout(kind, tmp_path):
    pip = (sys.executable, "-m", "pip", "--quiet")
    if kind == "wheel":
        call(*pip, "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", tmp_path, ROOT)
    elif not ((ROOT / ".git").exists() and shutil.which("git")):
        pytest.skip("needs git, and a clone")
    source = next(tmp_path.glob("*.whl")) if kind == "wheel" else f"git+{ROOT.as_uri()}"
    call(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env")
    (packages,) = (tmp_path / "env").glob("lib/*/site-packages")
    call(*pip, "install", "--no-deps", "--no-build-isolation", "--target", packages, source)
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    (work := tmp_path / "work").mkdir()
    (work / "schemas.py").write_text("raise SystemExit('a file of the user must not shadow ours')")
    pipeline = (tmp_path / "env/bin/python", packages / "bin/pipeline")
    assert call(*pipeline, "--version").startswith("kernel-trace-pipeline 0.")
    assert {file.suffix for file in (packages / "reverify").rglob("*.*")} >= {".h", ".cpp", ".txt"}
    if kind == "git":  # pip builds the same wheel from it
        assert "leaderboard" in call(*pipeline, "--help", cwd=work)
        return

    board = call(
        *pipeline,
        "run",
        *(ROOT / "raw_logs" / name for name in EXAMPLES),
        "--cpu",
        "--format",
        "json",
        cwd=work,
    )
    assert [(row["claimed_correct"], row["verified_correct"]) for row in json.loads(board)] == [
        (1, 1),
        (1, 0),
    ]
    call(*pipeline, "publish", "--out", "dataset", cwd=work)
    assert all((work / name).exists() for name in ("report/report.css", "dataset/data/cheats"))


def test_the_source_distribution_ships_no_logs(tmp_path):
    call(sys.executable, "-m", "hatchling", "build", "--target", "sdist", "--directory", tmp_path, cwd=ROOT)
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as archive:
        folders = {name.split("/")[1] for name in archive.getnames() if name.count("/") > 1}
    assert folders == {"pipeline", "reverify", "schemas"}
