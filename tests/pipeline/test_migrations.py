"""A warehouse of any released format opens whole. The fixtures hold the example traces, verified on a CPU."""

import json
import shutil
import signal
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest

from pipeline import Warehouse
from pipeline.analytics.catalogue import VIEWS
from pipeline.store.layout import RECORDS
from pipeline.store.migrations import FORMAT_VERSION, STEPS, columns_added_since
from schemas import TABLES, arrow_schema
from tests.kills import killable_ingests
from tests.rendering import Run
from tests.warehouses import ask, cli, contents, ingested, rows, write

VERSIONS = range(1, FORMAT_VERSION + 1)
NEW_LOG = {"new.txt": Run(problem_id=7, problem_name="7_Example.py").scrape()}


def released(version, folder):
    shutil.unpack_archive(Path(__file__).parent / f"warehouse-format-{version}.tar.gz", folder, filter="data")
    return Warehouse(folder / "warehouse")


def tables_of(version, tables):
    later = {table for leads_to, step in STEPS.items() if leads_to > version for table in step.added_tables}
    return {table: record for table, record in tables.items() if table not in later}


def version_of(warehouse):
    return json.loads((warehouse.path / "manifest.json").read_text())["format_version"]


def files_of(warehouse):
    return {file: file.read_bytes() for file in warehouse.path.rglob("*") if file.is_file()}


def schemas_in(warehouse, table):
    return {tuple(pq.read_schema(file).names) for file in (warehouse.path / table).glob("*")}


@pytest.mark.parametrize("version", VERSIONS)
def test_the_steps_name_every_column_that_a_format_lacks(version, tmp_path):
    warehouse = released(version, tmp_path)
    assert version_of(warehouse) == version
    for table, record in tables_of(version, RECORDS).items():
        added = columns_added_since(version, table)
        assert schemas_in(warehouse, table) == {
            tuple(n for n in arrow_schema(record).names if n not in added)
        }


@pytest.mark.parametrize("version", VERSIONS)
def test_queries_read_it_whole_and_change_nothing(version, tmp_path):
    warehouse = released(version, tmp_path)
    before = files_of(warehouse)
    for table in tables_of(version, TABLES):
        stored = pq.read_table(warehouse.path / table)
        seen = warehouse.sql(f"FROM {table}")
        assert seen.column_names == arrow_schema(TABLES[table]).names
        assert sorted(seen.select(stored.column_names).to_pylist(), key=repr) == sorted(
            stored.cast(seen.select(stored.column_names).schema).to_pylist(), key=repr
        )
    assert warehouse.sql(" UNION ALL ".join(f"SELECT count(*) FROM {view}" for view in VIEWS)).num_rows
    verdicts = ask(warehouse, "SELECT verdict, count(*) FROM submissions GROUP BY ALL ORDER BY ALL")
    assert verdicts == [("build_failed", 1), ("inconclusive", 1), ("verified", 2), ("wrong", 2)]
    assert files_of(warehouse) == before


@pytest.mark.parametrize("version", VERSIONS)
def test_the_first_write_migrates_it_and_keeps_every_verdict(version, tmp_path):
    warehouse = released(version, tmp_path)
    verdicts = rows(warehouse, "verifications")
    assert warehouse.ingest(write(tmp_path / "logs", NEW_LOG)).runs == 7
    assert version_of(warehouse) == FORMAT_VERSION
    for table, record in RECORDS.items():
        assert schemas_in(warehouse, table) == {tuple(arrow_schema(record).names)}
    assert warehouse.remove(sweep="examples") == 7
    assert rows(warehouse, "verifications") == verdicts != []


@pytest.mark.parametrize("version", VERSIONS)
def test_merge_takes_it_in_either_direction(version, tmp_path):
    old, new = released(version, tmp_path / "old"), ingested(tmp_path / "new", NEW_LOG)
    before, verdicts = files_of(old), rows(old, "verifications")
    new.merge(old.path)
    assert (files_of(old), rows(new, "verifications")) == (before, verdicts)
    old.merge(new.path)
    assert contents(old) == contents(new)


def test_format_1_has_no_clock_and_no_floor(tmp_path):
    query = "SELECT DISTINCT clock, typeof(clock), speedup_floor, typeof(speedup_floor) FROM verifications"
    assert ask(released(1, tmp_path), query) == [(None, "VARCHAR", None, "DOUBLE")]


def test_a_kill_at_any_point_of_a_migration_leaves_one_version_whole(tmp_path):
    start, logs = released(1, tmp_path), write(tmp_path / "logs", NEW_LOG)
    verdicts, versions = rows(start, "verifications"), set()
    with killable_ingests(start, logs) as ingest:
        whole, changes = ingest(kill_at=None)
        expected = contents(whole)
        for point in {*range(1, changes, 11), changes - 1}:  # most points are the same step for another table
            warehouse, status = ingest(kill_at=point)
            assert status == -signal.SIGKILL
            versions.add((version_of(warehouse), len(rows(warehouse, "runs"))))
            assert rows(warehouse, "verifications") == verdicts
            assert len(schemas_in(warehouse, "verifications")) <= 1
            warehouse.ingest(logs)
            assert contents(warehouse) == expected
    assert versions == {(1, 6), (FORMAT_VERSION, 7)}
    plain = duckdb.sql(f"SELECT count(*), count(clock) FROM '{warehouse.path}/verifications/*.parquet'")
    assert plain.fetchall() == [(len(verdicts), 0)]


def test_times_of_format_1_are_shown_as_unproven_and_are_pending(tmp_path):
    warehouse = released(1, tmp_path)
    board = warehouse.leaderboard(by=["sweep"]).to_pylist()[0]
    assert (board["timed_by_witness"], board["timed_by_wall"], board["timed_unproven"]) == (0, 0, 2)
    assert (
        "2 by an unproven clock"
        in cli("leaderboard", "--by", "sweep", "--format", "markdown", "--warehouse", warehouse.path).stdout
    )
    timed = ask(warehouse, "SELECT run_id, final_kernel_id FROM submissions WHERE speedup > 0")
    site = warehouse.report(tmp_path / "site").parent
    for page in ("index.html", "leaderboard.html", f"runs/{timed[0][0]}.html"):
        assert "n unproven clock" in (site / page).read_text()
    assert {kernel for _, kernel in timed} <= set(warehouse.pending()["kernel_id"].to_pylist())
    assert version_of(warehouse) == 1
