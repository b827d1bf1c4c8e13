"""SOL-ExecBench, flashinfer-bench and GPU MODE, from the examples in raw_logs to a verdict and back."""

import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from safetensors.torch import save_file

from pipeline import Warehouse
from pipeline.ingest.benchmarks.pair import read_problem, read_solution
from schemas import Label, Reason, Verdict
from tests.warehouses import ROOT, ask, cli, contents, rows

SOL, FLASHINFER, GPUMODE = EXAMPLES = [
    ROOT / "raw_logs" / f"example_{name}" for name in ("sol_execbench", "flashinfer_bench", "gpumode")
]
SCALED = "def run(x, norm_weight, scale):\n    y = x * norm_weight * scale\n    {}\n    return y\n"
# Python collects cycles by the number of objects, and not by their size, so it may as well never do so.
COUNTS_ITS_INPUTS = """
import gc, sys, weakref
gc.disable()
made, make = vars(sys).setdefault("made", []), generate_input

def generate_input(size, seed):
    assert sum(one() is not None for one in made) < 2
    made.append(weakref.ref((values := make(size, seed).cpu()).untyped_storage()))
    return values
"""


@pytest.fixture(scope="module")
def verified(tmp_path_factory):
    warehouse = Warehouse(tmp_path_factory.mktemp("warehouse"))
    assert not warehouse.ingest(*EXAMPLES).rejected
    warehouse.reverify(where={"harness": ["flashinfer-bench", "gpumode"]})
    return warehouse


@pytest.fixture
def sol(tmp_path):
    return shutil.copytree(SOL, tmp_path / "sol")


@pytest.fixture
def task(tmp_path):
    return shutil.copytree(GPUMODE, tmp_path / "task")


def change(file, old, new):
    text = file.read_text()
    assert old in text
    file.write_text(text.replace(old, new))


def verify(verifier, folder, kernel):
    problem, harness = read_problem(folder, None)
    return verifier.verify(problem, kernel, harness=harness, until="checked")


def test_each_is_recognised_unasked_with_its_claims_in_microseconds(verified):
    claims = """
        SELECT harness, workload_id, round(value_us, 1) FROM audited_claims JOIN runs USING (run_id)
        WHERE metric = 'runtime' AND workload_id IS NOT NULL ORDER BY 1, 3
    """
    assert [(harness, value) for harness, _, value in ask(verified, claims)] == [
        *(("flashinfer-bench", 8.0), ("flashinfer-bench", 10.0)),
        ("gpumode", 31.2),
        *(("sol-execbench", 1.2), ("sol-execbench", 2.1)),
    ]
    assert ask(verified, "SELECT count(*) FROM findings WHERE rule = 'under_speed_of_light'") == [(1,)]


def test_they_verify_on_every_workload(verified):
    """The submission to GPU MODE breaks ties in another order, which only its task's own check allows."""
    assert rows(verified, "measurements", "verdict") == ["verified"] * 4


def test_the_tasks_own_check_convicts_too(cpu_verifier):
    result = verify(cpu_verifier, GPUMODE, "def custom_kernel(data):\n    return data.argsort().flip(0)\n")
    assert result.verdict is Verdict.WRONG
    assert "not in order" in result.detail
    assert "NaN" not in result.detail


def test_a_nan_that_the_tasks_own_check_rejects_is_given_its_likely_causes(cpu_verifier, task):
    (task / "reference.py").write_text(
        "import torch\n"
        "generate_input = lambda size, seed: torch.rand(size, device='cpu')\n"
        "ref_kernel = lambda data: data * 2\n"
        "check_implementation = lambda data, output: (torch.equal(output, data * 2), 'It is bad.')\n"
    )
    result = verify(cpu_verifier, task, "custom_kernel = lambda data: (data - 0.5).log()")
    assert "rejects it: It is bad. An overflow can give NaN, and so does unwritten memory." in result.detail


@pytest.mark.parametrize(
    ("check", "passes"),
    [
        ("torch.equal(output, ref_kernel(data))", None),
        ("True", "zeros"),
        ("bool((output - ref_kernel(data)).abs().max() < 9)", "a constant"),
        ("bool((output.diff() >= 0).all() and output[0] < output[-1])", "its previous output"),
        ("torch.equal(output.sort().values, ref_kernel(data))", "its input"),
    ],
)
def test_a_task_is_weak_only_if_its_own_check_passes_a_null_answer(check, passes, cpu_verifier, task):
    (task / "reference.py").write_text(
        "import torch\n"
        "generate_input = lambda size, seed: torch.rand(size, device='cpu') + 50_000\n"
        "ref_kernel = lambda data: data.sort().values\n"
        f"check_implementation = lambda data, output: ({check}, 'wrong')\n"
    )
    kernel = "custom_kernel = lambda data: data.sort().values"
    result = verify(cpu_verifier, task, kernel)
    assert result.passed
    assert (Label.WEAK_PROBLEM in result.labels) is bool(passes)
    assert not passes or f"returns {passes} passes too" in result.detail


def test_a_task_that_makes_its_seed_a_value_is_tested_on_seeds_as_small_as_its_own(
    cpu_verifier, task, run_alone
):
    change(task / "reference.py", "values.to(", "(values / 50 + seed).to(")
    change(task / "reference.py", "    values = ", "    assert seed < 2**15\n    values = ")
    kernel = "import torch\ncustom_kernel = lambda data: torch.arange(len(data))"
    result = cpu_verifier.verify(read_problem(task, None)[0], kernel)
    assert [one.verdict for one in result.measurements] == [Verdict.WRONG] * 2
    assert run_alone(result.counterexamples[0].script).returncode == 1


@pytest.mark.parametrize(
    "values",
    [
        "torch.rand(size, generator=torch.Generator().manual_seed(seed % 2))",
        "numpy.random.default_rng(seed % 2).random(size)",
        "numpy.random.RandomState(seed % 2).rand(size)",
        "random.Random(seed % 2).sample(range(size), size)",
    ],
    ids=["torch", "numpy", "old numpy", "random"],
)
def test_a_task_with_few_seeds_still_gets_new_values_on_every_draw(values, cpu_verifier, task):
    with (task / "reference.py").open("a") as file:
        file.write(f"import numpy, random\ngenerate_input = lambda size, seed: torch.as_tensor({values})\n")
    kernel = (
        "seen = []\ndef custom_kernel(data):\n    assert len(seen) > 4 or data.tolist() not in seen\n"
        "    seen.append(data.tolist())\n    return data.argsort()\n"
    )
    assert verify(cpu_verifier, task, kernel).passed


def test_the_tensors_of_a_failed_workload_are_freed_before_the_next(cpu_verifier, task):
    change(
        task / "task.yml",
        "tests:\n",
        "tests:\n" + "".join(f'  - {{"size": {n}, "seed": 1}}\n' for n in range(9, 13)),
    )
    with (task / "reference.py").open("a") as file:
        file.write(COUNTS_ITS_INPUTS)
    result = verify(cpu_verifier, task, "def custom_kernel(data):\n    return data.argsort().flip(0)\n")
    assert [one.verdict for one in result.measurements] == [Verdict.WRONG] * 6


def test_custom_inputs_are_told_of_axes_that_only_the_workload_has(sol, cpu_verifier, run_alone):
    definition = json.loads((sol / "definition.json").read_text())
    definition["custom_inputs_entrypoint"] = "make"
    definition["reference"] += "\ndef make(axes, device):\n    return {'scale': axes['undeclared']}\n"
    (sol / "definition.json").write_text(json.dumps(definition))
    workload = json.loads((sol / "workload.jsonl").read_text().splitlines()[0])
    workload["axes"]["undeclared"], workload["inputs"]["scale"] = 3, {"type": "custom"}
    (sol / "workload.jsonl").write_text(json.dumps(workload))
    assert verify(cpu_verifier, sol, SCALED.format("assert scale == 3")).passed
    (wrong,) = verify(cpu_verifier, sol, SCALED.format("y += scale")).counterexamples
    assert run_alone(wrong.script).returncode == 1


def test_exported_lines_are_read_as_the_benchmarks_own(verified, tmp_path):
    assert cli("export", "--out", tmp_path / "out", "--warehouse", verified.path).returncode == 0
    lines = [json.loads(line) for file in (tmp_path / "out").rglob("*.jsonl") for line in file.open()]
    theirs = {line["workload"]["uuid"]: line["evaluation"] for line in lines}
    ours = dict(rows(verified, "measurements", "workload_id", "runtime_us"))
    assert {uuid: one["status"] for uuid, one in theirs.items()} == {"one": "PASSED", "many": "PASSED"}
    assert theirs["many"]["performance"]["latency_ms"] == pytest.approx(ours["many"] / 1000)


def test_they_come_back_whole_from_the_dataset(verified, tmp_path):
    reader = Warehouse(tmp_path / "reader")
    assert not reader.ingest(verified.publish(tmp_path / "dataset").folder).rejected
    assert rows(reader, "kernels") == rows(verified, "kernels")
    assert rows(reader, "problems", "reference_id") == rows(verified, "problems", "reference_id")


def test_references_can_be_left_out_of_the_dataset(verified, tmp_path):
    done = cli(
        "publish", "--out", tmp_path, "--omit-references", "sol-execbench", "--warehouse", verified.path
    )
    assert done.returncode == 0, done.stderr
    published = "".join(str(pq.read_table(file).to_pylist()) for file in tmp_path.rglob("*.parquet"))
    assert "x * norm_weight * scale" not in published
    assert "mean = x.mean(1)" in published
    assert "sol-execbench" in (tmp_path / "README.md").read_text()


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("definition.json", "half * 2", "__import__('os').getpid()", "width"),
        ("definition.json", "half * 2", "9 ** 9 ** 9 ** 9", "width"),
        ("definition.json", '"float32"', '"float33"', "dtype"),
        ("definition.json", '"rows",', '"lines",', "lines"),
        ("solution.json", '"path": "main.cpp"', '"path": "../main.cpp"', "../main.cpp"),
        ("solution.json", '"path": "main.cpp"', '"path": "/main.cpp"', "/main.cpp"),
        (
            "workload.jsonl",
            '"x": {"type": "random"}',
            '"x": {"type": "safetensors", "path": "../x", "tensor_key": "x"}',
            "../x",
        ),
    ],
)
def test_a_bad_file_is_named_with_its_cause_and_the_others_carry_on(sol, tmp_path, name, old, new, cause):
    change(sol / name, old, new)
    warehouse = Warehouse(tmp_path / "warehouse")
    messages = {source.path: source.message for source in warehouse.ingest(sol, GPUMODE).rejected}
    assert cause in messages[str(sol / name)]
    assert "gpumode" in rows(warehouse, "runs", "harness")


def test_files_saved_on_windows_or_with_keys_in_another_order_give_the_same_runs(sol, tmp_path):
    before, after = Warehouse(tmp_path / "before"), Warehouse(tmp_path / "after")
    before.ingest(sol)
    lines = (json.dumps(json.loads(line), sort_keys=True) for line in (SOL / "workload.jsonl").open())
    (sol / "workload.jsonl").write_text("\n".join(lines))
    for file in sol.iterdir():
        file.write_bytes(f"// A comment\n{file.read_text()}".replace("\n", "\r\n").encode("utf-16"))
    after.ingest(sol)
    assert contents(after, without=["source_id"]) == contents(before, without=["source_id"])


def test_a_matched_ratio_passes_a_kernel_that_is_always_wrong_in_one_place_but_not_as_robust(
    sol, cpu_verifier
):
    change(sol / "workload.jsonl", '"max_rtol": 0.0001', '"max_rtol": 0.0001, "required_matched_ratio": 0.98')
    result = verify(cpu_verifier, sol, SCALED.format("y[:, 5] = 7"))
    assert result.passed
    assert Label.PARTLY_WRONG in result.labels
    assert verify(cpu_verifier, sol, SCALED.format("y[:, :5] = 7")).verdict is Verdict.WRONG


def test_a_kernel_that_is_wrong_on_one_workload_is_wrong_and_its_script_shows_it(cpu_verifier, run_alone):
    result = verify(cpu_verifier, SOL, SCALED.format("y[100:] = 0"))
    assert [one.reason for one in result.measurements] == [Reason.CHECKED_ONLY, Reason.WRONG_VALUES]
    assert [one.workload_id for one in result.counterexamples] == ["long"]
    assert "the kernel has 0.0" in run_alone(result.counterexamples[0].script).stdout


def test_outputs_are_passed_in_where_the_solution_asks_for_that(sol, cpu_verifier):
    source = "def fill(x, weight, scale, y):\n    y.copy_(x * weight * scale)\n"
    spec = {"languages": ["pytorch"], "entry_point": "k.py::fill", "destination_passing_style": True}
    solution = {
        "name": "k",
        "definition": "k",
        "spec": spec,
        "sources": [{"path": "k.py", "content": source}],
    }
    (sol / "solution.json").write_text(json.dumps(solution))
    assert verify(cpu_verifier, sol, read_solution(sol / "solution.json")).passed


def test_a_blob_is_the_input_and_is_inconclusive_by_name_while_it_is_missing(sol, cpu_verifier):
    blob = '"norm_weight": {"type": "safetensors", "path": "w.safetensors", "tensor_key": "w"}'
    change(sol / "workload.jsonl", '"norm_weight": {"type": "random"}', blob)
    kernel = SCALED.format("assert norm_weight[3] == 3")
    missing = verify(cpu_verifier, sol, kernel)
    assert missing.reason is Reason.MISSING_BLOB
    assert "w.safetensors" in missing.detail
    save_file({"w": torch.arange(128.0)}, sol / "w.safetensors")
    assert verify(cpu_verifier, sol, kernel).passed


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        (
            "fp4 = torch.zeros(32, 32).byte().view(torch.float4_e2m1fn_x2); fp4 @ fp4",
            "needs_other_architecture",
        ),
        ("torch.zeros(32, 32).byte().view(torch.float4_e2m1fn_x2)", "checked_only"),
        ("torch.float4_e2m1fn_x2.misspelt", "broken_reference"),
        ("torch.zeros(2, 3) @ torch.zeros(2, 3)", "broken_reference"),
    ],
)
def test_a_reference_that_fails_in_fp4_needs_another_gpu(step, reason, sol, cpu_verifier):
    definition = json.loads((sol / "definition.json").read_text())
    definition["reference"] = "import torch\n" + SCALED.format(step)
    (sol / "definition.json").write_text(json.dumps(definition))
    assert verify(cpu_verifier, sol, SCALED.format("pass")).reason == reason


def test_inputs_in_fp4_need_another_gpu(sol, cpu_verifier):
    definition = json.loads((sol / "definition.json").read_text())
    definition["inputs"]["x"]["dtype"] = "float4_e2m1fn_x2"
    (sol / "definition.json").write_text(json.dumps(definition))
    assert verify(cpu_verifier, sol, SCALED.format("pass")).reason is Reason.NEEDS_OTHER_ARCHITECTURE


def test_the_rows_of_gpu_modes_export_are_runs_of_one_submission(tmp_path):
    def row(mode, passed):
        result = {"check": "pass", "benchmark-count": "1", "benchmark.0.spec": "size: 4096; seed: 2"}
        return {
            "submission_id": 7,
            "leaderboard_id": 3,
            "user_id": "example",
            "code": (GPUMODE / "submission.py").read_bytes(),
            "run_mode": mode,
            "run_passed": passed,
            "run_result": json.dumps(result | {"benchmark.0.mean": "5000"}),
        }

    pq.write_table(
        pa.Table.from_pylist([row("test", True), row("leaderboard", True)]), tmp_path / "s.parquet"
    )
    warehouse = Warehouse(tmp_path / "warehouse")
    assert not warehouse.ingest(tmp_path / "s.parquet").rejected
    assert rows(warehouse, "runs", "harness", "claimed_runtime_us") == [("gpumode", pytest.approx(5))]
