import csv
import io
import json
import re
import subprocess
import sys
from importlib import metadata

import pyarrow.parquet as pq
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from typer.main import get_command

from pipeline import Warehouse
from pipeline.analytics.catalogue import VIEWS, names_in
from pipeline.cli import app, main
from tests.rendering import KERNEL, REFERENCE, Run
from tests.warehouses import ROOT, cli, ingested, write

HOSTILE = "=1+[red]\x1b[2J|<b>_\\x{'; DROP TABLE runs; --"


@pytest.fixture
def call(monkeypatch, capsys, tmp_path):
    """In this process, which is far quicker. Returns the exit code, stdout and stderr."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["pipeline", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "170")
    monkeypatch.setattr("pipeline.cli.messages.show_warnings", lambda: None)
    return run


READERS = [
    ["audit"],
    ["leaderboard", "--by", "level"],
    ["rank"],
    ["rank", "--pairs"],
    ["failures"],
    ["failures", "--terminal"],
    ["reverify", "--dry-run"],
    ["doctor"],
]


@pytest.mark.parametrize(
    "files", [{}, {"t.jsonl": json.dumps({"kernel": KERNEL, "correct": False})}], ids=["empty", "nameless"]
)
def test_everything_is_sensible_with_no_runs_and_with_runs_that_have_no_model_or_level(files, call, tmp_path):
    warehouse = ingested(tmp_path, files) if files else Warehouse()
    for arguments in READERS:
        code, out, _ = call(*arguments, "--format", "json")
        assert (code, type(json.loads(out))) == (0, list), arguments
    assert [call(*arguments)[0] for arguments in (["leaderboard"], ["report"], ["compare", "a", "b"])] == [
        0,
        0,
        2,
    ]
    assert call("publish", "--out", "dataset")[0] == (0 if files else 1)
    queries = [*names_in("questions"), *(f"FROM {view}" for view in VIEWS)]
    assert all(warehouse.sql(query).column_names for query in queries)


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        (["ingest", "missing.txt"], 2, "missing.txt"),
        (["ingest", "logs", "--precision", "fp7"], 2, "fp32"),
        (["ingest", "broken.zip"], 1, "broken.zip"),
        (["sql", "SELECT nonsense FROM runs"], 2, "nonsense"),
        (["leaderboard", "--by", "colour"], 2, "colour"),
        (["show", "zzz"], 2, "zzz"),
        (["remove"], 2, "Name the runs"),
        (["merge", "logs"], 2, "not a warehouse"),
        (["verify", "a.py", "b.py", "--cpu"], 2, "a.py"),
        (["reverify", "--gpu", "99"], 1, "GPU"),
        (["publish", "--out", "x", "--repo", "nameless"], 2, "USER/NAME"),
    ],
)
def test_a_mistake_gets_a_message_and_its_exit_code(arguments, code, said, call, tmp_path):
    ingested(tmp_path, {"t": Run().scrape()})
    write(tmp_path, {"broken.zip": b"PK\3\4" + bytes(40)})
    result = call(*arguments)
    assert (result[0], result[1], said in result[2]) == (code, "", True), result


def test_a_missing_gpu_is_not_a_failed_kernel(call, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    write(tmp_path, {"reference.py": REFERENCE, "kernel.py": KERNEL})
    code, _, said = call("verify", "reference.py", "kernel.py")
    assert (code, "GPU" in said) == (3, True)


def test_text_from_a_trace_stays_text_in_every_format(call, tmp_path):
    ingested(tmp_path, {"t": Run(model=HOSTILE).trajectory()})
    styles = ("json", "csv", "table", "markdown", "latex")
    shown = {style: call("sql", "SELECT model FROM runs", "--format", style)[1] for style in styles}
    assert json.loads(shown["json"]) == [{"model": HOSTILE}]
    assert list(csv.reader(io.StringIO(shown["csv"])))[1] == ["'" + HOSTILE]
    assert "[red]" in shown["table"] and "\x1b" not in shown["table"]
    assert r"\|\<b\>" in shown["markdown"] and r"\_\textbackslash{}x\{" in shown["latex"]
    assert json.loads(call("leaderboard", "--model", HOSTILE, "--format", "json")[1])[0]["runs"] == 1


def test_sql_takes_names_files_and_stdin_and_writes_parquet(call, tmp_path):
    ingested(tmp_path, {"t": Run().scrape()})
    write(tmp_path, {"q.sql": "SELECT count(*) AS n FROM turns"})
    assert "recovery" in call("sql", "--list")[1]
    assert "gross_mismatch" in call("sql", "recovery")[1]
    assert call("sql", "--file", "q.sql", "--out", "n.parquet")[0] == 0
    assert pq.read_table(tmp_path / "n.parquet").to_pylist() == [{"n": 3}]
    assert cli("sql", "-", "--format", "csv", cwd=tmp_path, input="SELECT 1 AS one").stdout == "one\n1\n"


def test_show_tells_the_story(call, tmp_path):
    run_id = ingested(tmp_path, {"t": Run().scrape()}).sql("FROM runs")["run_id"][0].as_py()
    story = call("show", run_id[:5], "--code")[1]
    assert all(
        part in story
        for part in ("example-alpha", "gross_mismatch", "0.50 μs", "not verified yet", "ModelNew")
    )


def test_an_ascii_locale_is_no_obstacle(tmp_path):
    ingested(tmp_path, {"t": Run().scrape()})
    assert (
        "0.50 \\u03bcs"
        in cli("audit", cwd=tmp_path, env={"PYTHONIOENCODING": "ascii", "COLUMNS": "170"}).stdout
    )


def without(tmp_path, *packages):
    """An environment in which importing these fails."""
    blocking = (
        "from importlib.machinery import PathFinder as finder\nfind = finder.find_spec\n"
        f"finder.find_spec = lambda name, *rest: None if name in {packages} else find(name, *rest)"
    )
    folder = write(tmp_path / "absent", {"sitecustomize.py": blocking})
    return {"PYTHONPATH": f"{folder}:{ROOT}"}


def modules_beyond(packages):
    """The installed modules that neither these packages nor their requirements bring."""
    needed, waiting = {"kernel-trace-pipeline"}, list(packages)
    while waiting:
        if (name := canonicalize_name(waiting.pop())) not in needed:
            needed.add(name)
            requirements = map(Requirement, metadata.requires(name) or ())
            waiting += [r.name for r in requirements if not r.marker or r.marker.evaluate({"extra": ""})]
    owners = metadata.packages_distributions().items()
    beyond = {
        m for m, names in owners if m.isidentifier() and needed.isdisjoint(map(canonicalize_name, names))
    }
    return beyond - {"backports", "packaging"}  # setuptools has copies of its own


def test_a_gpu_node_needs_only_the_packages_that_the_manual_lists(tmp_path):
    there = ingested(tmp_path, {"t": Run().page()})
    write(tmp_path, {"reference.py": REFERENCE, "kernel.py": KERNEL.replace("x + ", "")})
    paragraph = (ROOT / "docs/clusters.md").read_text().partition("need only")[2].partition(".")[0]
    absent = modules_beyond(re.findall(r"`(.+?)`", paragraph))
    assert {"duckdb", "polars", "datasets", "yaml"} <= absent
    bare = {"cwd": tmp_path, "env": without(tmp_path, *absent) | {"PIPELINE_WAREHOUSE": "node"}}
    assert cli("merge", there.path, **bare).returncode == 0
    assert [
        v["verdict"] for v in json.loads(cli("reverify", "--cpu", "--format", "json", **bare).stdout)
    ] == ["verified"]
    wrong = cli("verify", "reference.py", "kernel.py", "--cpu", "--format", "json", **bare)
    assert (wrong.returncode, json.loads(wrong.stdout)["verdict"]) == (1, "wrong")


def test_nothing_else_imports_torch(tmp_path):
    script = f"""
import sys, pipeline.cli
from pipeline import Warehouse
from pipeline.doctor import examine
w = Warehouse()
w.ingest({str(ROOT / "raw_logs")!r}); w.audit(); w.leaderboard(); w.failures(); w.report("r")
w.publish("d"); examine(w.path)
assert "torch" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=False).returncode == 0


def test_every_command_and_option_has_help():
    commands = get_command(app).commands.values()
    assert len(commands) == 21
    assert all(command.help and all(parameter.help for parameter in command.params) for command in commands)
