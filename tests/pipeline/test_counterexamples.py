"""What a search found, from the warehouse to the reader."""

import pyarrow.parquet as pq
import pytest

from pipeline import Warehouse
from reverify import Settings
from tests.rendering import KERNEL, REFERENCE, Call, Run, Turn
from tests.warehouses import ROOT, add_verdict, ask, cli, ingested, rows

LISTING = """=== Kernel Disassembly Summary ===
  Kernel: add
    Registers:      40
    Shared memory:  4096 bytes
    Spill stores:   16 bytes
--- Instruction Mix ---
    tensor_core              12  ( 10.0%)
    TOTAL                   120
"""
BUILT = {"registers": 42, "shared_memory_bytes": 4096, "spill_bytes": 16, "uses_tensor_cores": True}


def test_the_script_reaches_show_the_report_the_dataset_and_a_merge(tmp_path):
    warehouse = Warehouse(tmp_path / "warehouse")
    warehouse.ingest(ROOT / "raw_logs/example_wrong.txt")
    warehouse.reverify()
    (script,), (run_id,) = rows(warehouse, "counterexamples", "script"), rows(warehouse, "runs", "run_id")
    cli("show", run_id, "--counterexample", tmp_path / "shown.py", "--warehouse", warehouse.path)
    assert (tmp_path / "shown.py").read_text() == script
    warehouse.report(tmp_path / "report")
    assert (tmp_path / f"report/counterexamples/{run_id}-1.py").read_text() == script
    assert f"counterexamples/{run_id}-1.py" in (tmp_path / f"report/runs/{run_id}.html").read_text()
    published = warehouse.publish(tmp_path / "dataset").folder / "data/counterexamples"
    assert pq.read_table(published)["script"].to_pylist() == [script]
    (other := Warehouse(tmp_path / "other")).merge(warehouse.path)
    assert rows(other, "counterexamples", "script") == [script]


def test_a_search_stands_until_the_next_search(tmp_path):
    warehouse = ingested(tmp_path, {"t": Run().page()})

    def standing(**columns):
        add_verdict(warehouse, REFERENCE, KERNEL, speedup=2, **columns)
        (board,) = warehouse.leaderboard().to_pylist()
        return (
            board["searched"],
            board["survived_search"],
            *ask(warehouse, "SELECT labels FROM submissions")[0],
        )

    assert standing() == (0, 0, [])
    assert standing(search_s=5, labels=["fragile"]) == (1, 0, ["fragile"])
    assert standing() == (1, 0, ["fragile"])
    assert standing(search_s=5) == (1, 1, [])
    assert (
        "1 of 1 searched kernels survived"
        in cli("leaderboard", "--format", "markdown", "--warehouse", warehouse.path).stdout
    )


def test_a_verified_kernel_is_pending_until_it_has_been_searched_for_as_long(tmp_path):
    warehouse = ingested(tmp_path, {"t": Run().page()})
    add_verdict(warehouse, REFERENCE, KERNEL, device="cpu", harness="popcornbench", speedup=2, search_s=5)
    assert [warehouse.pending(settings=Settings(search_s=s)).num_rows for s in (0, 5, 6)] == [0, 0, 1]


@pytest.mark.parametrize(
    ("built", "metrics"),
    [
        ({}, []),
        ({"registers": 16, "spill_bytes": 0}, ["registers", "spills"]),
        ({"shared_memory_bytes": 0, "uses_tensor_cores": False}, ["shared_memory", "tensor_instructions"]),
        (dict.fromkeys(BUILT), []),
    ],
)
def test_a_disassembly_is_audited_against_the_code_that_we_built(tmp_path, built, metrics):
    run = Run([Turn([Call("disassemble_kernel", KERNEL, LISTING)]), *Run().turns])
    warehouse = ingested(tmp_path, {"t": run.page()}, hardware="H100")
    add_verdict(warehouse, REFERENCE, KERNEL, speedup=2, **BUILT | built)
    query = "SELECT metric, severity FROM findings WHERE rule = 'machine_code_contradicts' ORDER BY 1"
    assert ask(warehouse, query) == [(metric, "suspect") for metric in metrics]
