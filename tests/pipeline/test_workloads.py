"""Problems of several shapes, from kernelbench.com's layout to the dataset. The runs are made-up examples."""

import json
import math
import shutil

import pyarrow.parquet as pq
import pytest

from pipeline import Warehouse
from reverify import Settings
from reverify.aggregation import combined
from reverify.outcome import Outcome
from schemas import Reason, Workload
from tests.rendering import KERNEL, REFERENCE, Run
from tests.reverify.test_zoo import ZOO
from tests.warehouses import ask, cli, contents, ingested, rows, write

PROBLEM = "benchmarks/hard/problems-h100/01_sums"
PROBLEM_FILES = {
    f"{PROBLEM}/reference.py": (ZOO / "problems/resized_sums.py").read_text(),
    f"{PROBLEM}/shapes.py": "WIDE = 48\nSHAPES = [{'rows': 4, 'columns': 16}, {'rows': 8, 'columns': WIDE}]\n",
    f"{PROBLEM}/problem.yaml": "tolerance:\n  float32: 5e-3\nforbidden:\n  - torch.linalg\n",
}
RULE = "# " + "=" * 66


def run_files(name, columns):
    solution = (
        "import torch, helper\nclass Model(torch.nn.Module):\n    def forward(self, x):\n"
        "        return (x * x)[:, : helper.COLUMNS].sum(1) * 1.002\n"
        f"\n{RULE}\n# ===== sidecar: helper.py (13 bytes, loaded by solution.py) =====\n{RULE}\n\n"
        f"COLUMNS = {columns}\n"
    )
    claims = {
        "run_id": f"{name}_01_sums",
        "bench": "hard",
        "gpu": "h100",
        "problem": "01_sums",
        "model": name,
        "correct": True,
        "shapes": [{"idx": 0, "ms": 0.002}, {"idx": 1, "ms": 0.008}],
    }
    return {
        f"public/runs/h100/{name}_01_sums_solution.py.txt": solution,
        f"public/data/rundetail/h100/{name}_01_sums.json": json.dumps(claims, indent=1),
    }


FILES = PROBLEM_FILES | run_files("example-right", 99) | run_files("example-narrow", 16)


@pytest.fixture(scope="module")
def verified(tmp_path_factory):
    warehouse = ingested(tmp_path_factory.mktemp("shapes"), FILES)
    warehouse.reverify()
    return warehouse


def test_a_run_has_its_problem_its_files_and_a_claim_for_each_shape(tmp_path):
    warehouse = ingested(tmp_path, FILES)
    query = "SELECT DISTINCT harness, problem_name, level, problem_id, round(claimed_runtime_us, 6) FROM runs"
    assert ask(warehouse, query) == [("kernelbench-com", "01_sums", None, None, 4)]
    (workloads,) = rows(warehouse, "problems", "workloads")
    assert [json.loads(workload["axes"])["columns"] for workload in workloads] == [16, 48]
    assert workloads[1]["tolerances"] == [{"dtype": "float32", "atol": 0.005, "rtol": 0.005}]
    assert rows(warehouse, "kernels", "files") == [
        [{"path": "helper.py", "source": f"COLUMNS = {columns}\n"}] for columns in (16, 99)
    ]
    claims = "SELECT DISTINCT workload_id, printed FROM claims WHERE metric = 'runtime' ORDER BY ALL"
    assert ask(warehouse, claims) == [("0", "0.002"), ("1", "0.008")]


@pytest.mark.parametrize("named", ["public/runs", "public/data"])
def test_either_file_of_a_run_leads_to_the_other(named, tmp_path):
    whole, part = ingested(tmp_path, FILES), Warehouse(tmp_path / "part")
    part.ingest(tmp_path / "logs" / named)
    for table in ("runs", "kernels", "problems"):
        assert rows(part, table) == rows(whole, table)


def test_files_saved_on_windows_give_the_same_tables(tmp_path):
    saved = {name: text.replace("\n", "\r\n").encode("utf-8-sig") for name, text in FILES.items()}
    tables = [contents(ingested(tmp_path / str(n), files)) for n, files in enumerate([FILES, saved])]
    for table in ("runs", "kernels", "problems"):
        assert tables[0][table] == tables[1][table]


def test_a_problem_that_lies_elsewhere_is_asked_for_and_then_found(tmp_path):
    warehouse = ingested(tmp_path / "runs", run_files("example", 99))
    assert all("--problems" in message for message in rows(warehouse, "sources", "message"))
    warehouse.ingest(tmp_path / "runs/logs", problems=write(tmp_path / "apart", PROBLEM_FILES))
    assert rows(warehouse, "runs", "reference_id") == rows(warehouse, "problems", "reference_id") != []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("shapes.py", "SHAPES = [{'rows': __import__('os').getpid()}]"),
        ("shapes.py", "SHAPES = []"),
        ("problem.yaml", "tolerance: [1"),
        ("problem.yaml", "tolerance:\n  float32: loose"),
    ],
)
def test_a_problem_that_cannot_be_read_is_named(name, text, tmp_path):
    write(tmp_path, FILES | {f"{PROBLEM}/{name}": text})
    (warehouse := Warehouse(tmp_path / "warehouse")).ingest(tmp_path / "public")
    assert {
        (status, name in message) for status, message in rows(warehouse, "sources", "status", "message")
    } == {("rejected", True)}


def test_a_plain_reverify_judges_every_shape_on_the_runs_terms(verified):
    query = """
        SELECT model, s.verdict, list(m.verdict ORDER BY workload_id)
        FROM submissions s JOIN verifications v ON v.kernel_id = s.final_kernel_id
        JOIN measurements m ON m.verification_id = v.verification_id GROUP BY ALL ORDER BY ALL"""
    assert ask(verified, query) == [
        ("example-narrow", "wrong", ["verified", "wrong"]),
        ("example-right", "verified", ["verified", "verified"]),
    ]
    assert (verified.pending().num_rows, verified.leaderboard()["problems"].to_pylist()) == (0, [1, 1])


def test_show_and_the_report_give_each_shape_beside_its_claim(verified, tmp_path):
    ((run_id,),) = ask(verified, "SELECT run_id FROM runs WHERE model = 'example-narrow'")
    shown = cli("show", run_id, "--warehouse", verified.path, env={"COLUMNS": "200"}).stdout
    (line,) = (line for line in shown.splitlines() if line.split()[:1] == ["1"])
    assert line.split()[-2:] == ["wrong", "8"]
    page = (verified.report(tmp_path).parent / f"runs/{run_id}.html").read_text()
    assert all(sizes in page for sizes in ("columns=16", "columns=48"))


def test_measurements_survive_a_merge_and_are_published(verified, tmp_path):
    (merged := Warehouse(tmp_path / "merged")).merge(verified.path)
    merged.merge(verified.path)
    assert rows(merged, "measurements") == rows(verified, "measurements")
    folder = verified.publish(tmp_path / "dataset").folder
    assert sum(pq.read_metadata(file).num_rows for file in folder.rglob("measurements/*.parquet")) == 4
    (reader := Warehouse(tmp_path / "reader")).ingest(folder)
    for table in ("kernels", "problems"):
        assert rows(reader, table) == rows(verified, table)
    assert (rows(reader, "measurements"), rows(reader, "runs", "harness")) == ([], ["kernelbench-com"] * 2)


def test_other_terms_make_a_kernel_pending_again(verified, tmp_path):
    warehouse = Warehouse(shutil.copytree(verified.path, tmp_path / "copy"))
    settings = Settings(harness="kernelbench")
    assert [v.harness for v in warehouse.reverify(settings=settings)] == ["kernelbench"] * 2
    assert (warehouse.pending().num_rows, warehouse.pending(settings=settings).num_rows) == (0, 0)


def test_verify_takes_folders(tmp_path):
    entry = FILES["public/runs/h100/example-right_01_sums_solution.py.txt"].partition(RULE)[0]
    write(tmp_path, PROBLEM_FILES | {"mine/solution.py": entry, "mine/helper.py": "COLUMNS = 99"})
    result = json.loads(
        cli("verify", tmp_path / PROBLEM, tmp_path / "mine", "--cpu", "--format", "json").stdout
    )
    times = [measurement["runtime_us"] for measurement in result["measurements"]]
    assert (result["verdict"], result["harness"]) == ("verified", "kernelbench-com")
    assert result["runtime_us"] == pytest.approx(math.sqrt(math.prod(times)))


KERNEL_FILE = {"run/level_1_problem_1_sample_0_kernel.py": KERNEL}


@pytest.mark.parametrize(
    ("files", "given", "harness"),
    [
        ({"page.txt": Run().scrape()}, "kernelbench", "popcornbench"),
        (KERNEL_FILE | {"run/generation_config.yaml": "level: 1\nprecision: fp32"}, None, "kernelbench"),
        (KERNEL_FILE | {"run/generation_config.yaml": "level: 1"}, None, "kernelbench-v0"),
        (
            KERNEL_FILE | {"run/eval_results.json": '{"1": {"sample_id": 0, "compiled": false}}'},
            None,
            "kernelbench-v0",
        ),
        (KERNEL_FILE, None, None),
        (
            {"rows.jsonl": json.dumps({"kernel": KERNEL, "reference": REFERENCE})},
            "KernelBench-v0",
            "kernelbench-v0",
        ),
    ],
)
def test_the_harness_is_the_one_that_the_files_show_else_the_one_given(files, given, harness, tmp_path):
    assert rows(ingested(tmp_path, files, harness=given), "runs", "harness") == [harness]


def test_an_unknown_harness_is_refused_with_the_known_ones(tmp_path):
    for arguments in (["ingest", "raw_logs"], ["reverify", "--cpu"]):
        done = cli(*arguments, "--harness", "mine", "--warehouse", tmp_path)
        assert (done.returncode, "kernelbench-v0" in done.stderr) == (2, True)


def test_a_detail_names_the_first_few_workloads_that_it_holds_for():
    outcomes = [*[Outcome(Reason.EXCEPTION, "It raised.")] * 5, Outcome()]
    results = [(Workload(workload_id=str(number)), outcome) for number, outcome in enumerate(outcomes)]
    assert combined(results).detail == "It raised. [workload 0; 1; and 3 more]"
