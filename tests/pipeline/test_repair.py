"""A damaged part is noticed, and rebuilt if anything that is left allows it."""

import json
import shutil

import pyarrow.parquet as pq
import pytest

from pipeline import PipelineError, Warehouse
from pipeline.doctor import examine
from pipeline.store import Store
from tests.rendering import KERNEL, REFERENCE, Run
from tests.warehouses import add_verdict, cli, contents, ingested

DAMAGE = {
    "cut": lambda file: file.write_bytes(file.read_bytes()[:-40]),
    "deleted": lambda file: file.unlink(),
    "overwritten": lambda file: file.write_bytes(file.read_bytes()[:-40] + bytes(40)),
    "saved without a row": lambda file: pq.write_table(pq.read_table(file).slice(1), file),
    "saved without a column": lambda file: pq.write_table(pq.read_table(file).remove_column(0), file),
}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    files = {f"{n}.html": Run(problem_id=n, problem_name=f"{n}_Example.py").page() for n in (1, 2)}
    warehouse = ingested(tmp_path_factory.mktemp("whole"), files)
    add_verdict(warehouse, REFERENCE, KERNEL, speedup=2)
    return warehouse


def damaged(whole, folder, table, how="cut"):
    warehouse = Warehouse(shutil.copytree(whole.path, folder / "copy"))
    DAMAGE[how](next((warehouse.path / table).glob("*.parquet")))
    return warehouse


@pytest.mark.parametrize("how", DAMAGE)
@pytest.mark.parametrize("table", ["runs", "tool_calls", "kernels", "sources", "_accounts"])
def test_what_follows_from_the_rest_is_rebuilt(whole, tmp_path, table, how):
    warehouse = damaged(whole, tmp_path, table, how)
    check = examine(warehouse.path)[0]
    assert (check.ok, table in check.detail, "pipeline repair" in check.detail) == (False, True, True)
    report = warehouse.repair()
    assert ([part.split("/")[0] for part in report.damaged], report.lost) == ([table], {})
    assert contents(warehouse) == contents(whole)
    assert not warehouse.repair().damaged


@pytest.mark.parametrize("how", DAMAGE)
def test_queries_name_a_damaged_part_and_say_what_to_do(whole, tmp_path, how):
    warehouse = damaged(whole, tmp_path, "runs", how)
    for call in (warehouse.leaderboard, warehouse.pending, lambda: warehouse.sql("FROM runs")):
        with pytest.raises(PipelineError, match=r"(?s)runs/\w+\.parquet.*pipeline repair"):
            call()


def test_nothing_is_written_to_a_damaged_warehouse(whole, tmp_path):
    with pytest.raises(PipelineError, match="pipeline repair"):
        damaged(whole, tmp_path, "runs").ingest(tmp_path)


def test_lost_verdicts_are_named_and_their_bytes_kept(whole, tmp_path):
    warehouse = damaged(whole, tmp_path, "verifications")
    done = cli("repair", "--warehouse", warehouse.path)
    assert (done.returncode, "Could not rebuild 1 row of verifications" in done.stderr) == (1, True)
    assert len(list(warehouse.path.glob("_damaged/verifications.*"))) == 1
    assert warehouse.pending().num_rows == 1


def test_runs_whose_accounts_and_files_are_both_gone_are_named(tmp_path):
    warehouse = damaged(ingested(tmp_path, {"t.html": Run().page()}), tmp_path, "_accounts")
    next(tmp_path.rglob("t.html")).unlink()
    assert warehouse.repair().lost["runs"] == 1
    assert list(warehouse.path.glob("_damaged/runs.*"))


def test_a_warehouse_may_lie_in_folders_named_like_views(whole, tmp_path):
    moved = Warehouse(shutil.copytree(whole.path, tmp_path / "submissions/failures/findings/attempts/cards"))
    assert (moved.leaderboard(), moved.audit()) == (whole.leaderboard(), whole.audit())


def test_a_part_that_lacks_a_column_is_named(tmp_path):
    warehouse = ingested(tmp_path, {"t.html": Run().page()})
    (part,) = warehouse.path.glob("runs/*.parquet")
    pq.write_table(pq.read_table(part).drop_columns("model"), part)
    manifest = json.loads((listing := warehouse.path / "manifest.json").read_text())
    manifest["tables"]["runs"][0]["size_bytes"] = part.stat().st_size
    listing.write_text(json.dumps(manifest))
    with pytest.raises(PipelineError, match=f"{part.name} lacks the column `model`"):
        Store(warehouse.path).read(lambda snapshot: list(snapshot.rows("runs")))
    with pytest.raises(PipelineError, match=f"{part.name} lacks the column `model`"):
        warehouse.sql("FROM runs")
