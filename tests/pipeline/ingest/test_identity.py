"""One run, one row, whatever files tell of it and however they change."""

from dataclasses import replace
from itertools import permutations

import pytest

from pipeline import Warehouse
from tests.rendering import KERNEL, REFERENCE, STYLES, Run
from tests.warehouses import add_verdict, ask, contents, ingested, rows, write

RUN = Run()
FILES = {
    "a.txt": RUN.scrape(STYLES["stripped"]),
    "b.html": replace(RUN, sweep="renamed").page(),
    "c.json": RUN.trajectory(),
}


def test_three_formats_give_one_run_and_the_same_tables_in_any_order(tmp_path):
    logs, seen = write(tmp_path / "logs", FILES), []
    for number, order in enumerate(permutations(FILES)):
        warehouse = Warehouse(tmp_path / str(number))
        for name in order:
            warehouse.ingest(logs / name)
        seen.append(contents(warehouse))
    assert all(tables == seen[0] for tables in seen)
    assert [len(seen[0][table]) for table in ("runs", "run_sources", "turns")] == [1, 3, 3]
    assert ask(warehouse, "SELECT sweep, fidelity FROM runs JOIN kernels ON kernel_id = final_kernel_id") == [
        ("examples", "exact")
    ]


@pytest.mark.parametrize(
    "change", [{"model": "example-beta"}, {"problem_id": 2, "problem_name": "2_Other.py"}]
)
def test_equal_usage_does_not_merge_runs_that_conflict(change, tmp_path):
    assert len(rows(ingested(tmp_path, {"a": RUN.scrape(), "b": replace(RUN, **change).page()}), "runs")) == 2


def test_an_accent_in_two_characters_is_the_same_name(tmp_path):
    files = {
        "a": replace(RUN, model="exampl\u00e9").scrape(),
        "b": replace(RUN, model="example\u0301").page(),
    }
    assert rows(ingested(tmp_path, files), "runs", "model") == ["exampl\u00e9"]


def test_ingesting_twice_changes_no_file(tmp_path):
    warehouse = ingested(tmp_path, FILES)

    def state():
        return {file: file.read_bytes() for file in warehouse.path.rglob("*.*") if file.is_file()}

    before = state()
    assert warehouse.ingest(tmp_path / "logs").files_read == 0
    assert state() == before


def test_a_file_that_grew_replaces_its_rows_and_its_old_id_still_resolves(tmp_path):
    warehouse = ingested(
        tmp_path, {"t.txt": replace(RUN, turns=RUN.turns[:1], outcome="in_progress").scrape()}
    )
    (old_id,) = rows(warehouse, "runs", "run_id")
    ingested(tmp_path, {"t.txt": RUN.scrape()})
    assert rows(warehouse, "runs", "n_turns", "claimed_outcome") == [(3, "correct")]
    assert len(warehouse.show(old_id[:8]).turns) == 3


def test_a_file_that_became_unreadable_keeps_its_rows(tmp_path):
    warehouse = ingested(tmp_path, {"t.txt": RUN.scrape()})
    ingested(tmp_path, {"t.txt": b"\0\1\2" * 50})
    assert len(rows(warehouse, "turns")) == 3


def test_a_newer_parser_reads_older_files_again_and_verdicts_survive(tmp_path, monkeypatch):
    warehouse = ingested(tmp_path, {"t.txt": RUN.scrape()})
    add_verdict(warehouse, REFERENCE, KERNEL, speedup=2)
    for module in ("ingestion", "reading.stamps"):
        monkeypatch.setattr(f"pipeline.ingest.{module}.PARSER_VERSION", 10**6)
    assert warehouse.ingest(write(tmp_path / "more", {"c.json": FILES["c.json"]})).files_read == 2
    assert ask(warehouse, "SELECT verdict, speedup FROM submissions") == [("verified", 2)]


def test_removing_keeps_verdicts_and_ingesting_again_brings_the_run_back(tmp_path):
    warehouse = ingested(tmp_path, FILES)
    add_verdict(warehouse, REFERENCE, KERNEL, speedup=2)
    assert warehouse.remove(sweep="examples") == 1
    assert [len(rows(warehouse, table)) for table in ("runs", "turns", "claims", "verifications")] == [
        0,
        0,
        0,
        1,
    ]
    warehouse.ingest(tmp_path / "logs")
    assert ask(warehouse, "SELECT verdict FROM submissions") == [("verified",)]


def test_merging_joins_runs_and_is_idempotent(tmp_path):
    here, there = ingested(tmp_path / "here", {"a.txt": FILES["a.txt"]}), ingested(tmp_path / "there", FILES)
    add_verdict(there, REFERENCE, KERNEL, speedup=2)
    reports = [here.merge(there.path) for _ in range(2)]
    assert [(report.runs_added, report.verifications_added) for report in reports] == [(0, 1), (0, 0)]
    assert contents(here) == contents(there)
