"""The store's own rules, on a few plain rows."""

import errno
import json
import os
import shutil
from pathlib import Path

import pytest

from pipeline import PipelineError
from pipeline.store import Store
from pipeline.store.damage import Depth, damaged_parts


def sources(*paths):
    return [{"source_id": "a", "path": path, "status": "ok"} for path in paths]


def paths_in(snapshot, where=None):
    return sorted(row["path"] for row in snapshot.rows("sources", ["path"], where))


@pytest.fixture
def store(tmp_path):
    """With three parts."""
    store = Store(tmp_path / "nested/warehouse")
    for paths in ("ab", "cde", "f"):
        with store.write() as transaction:
            transaction.append("sources", sources(*paths))
    return store


def test_rows_are_found_and_deleted_in_whichever_parts_they_lie(store):
    untouched = store.read(lambda snapshot: snapshot.files("sources"))[0]
    assert store.read(lambda snapshot: paths_in(snapshot, ("path", "bdfz"))) == ["b", "d", "f"]
    with store.write() as transaction:
        transaction.delete("sources", ("path", "df"))
        transaction.delete("sources", ("path", []))
        assert (paths_in(transaction), store.read(paths_in)) == (list("abce"), list("abcdef"))
    files = store.read(lambda snapshot: snapshot.files("sources"))
    assert (store.read(paths_in), len(files), files[0]) == (list("abce"), 2, untouched)
    assert set(files) == set((store.root / "sources").iterdir())


def test_a_write_that_raises_leaves_nothing_behind(store):
    with pytest.raises(KeyboardInterrupt), store.write() as transaction:
        transaction.append("sources", sources("g"))
        raise KeyboardInterrupt
    assert (store.read(paths_in), list((store.root / "_staging").iterdir())) == (list("abcdef"), [])


def test_a_reader_whose_part_is_replaced_starts_again(store):
    calls = []

    def reader(snapshot):
        calls.append(snapshot.count("sources"))
        if len(calls) == 1:
            with store.write() as transaction:
                transaction.delete("sources", ("path", "d"))
        return paths_in(snapshot)

    assert (store.read(reader), calls) == (list("abcef"), [6, 5])


def test_parts_reach_the_disk_before_the_manifest_names_them(store, monkeypatch):
    steps, replace = [], os.replace
    monkeypatch.setattr(os, "fsync", lambda file: steps.append(str(Path(f"/proc/self/fd/{file}").readlink())))
    monkeypatch.setattr(os, "replace", lambda *paths: (steps.append("commit"), replace(*paths)))
    with store.write() as transaction:
        transaction.append("sources", sources("g"))
    endings = [step.rpartition("/")[2].rpartition(".")[2] for step in steps]
    assert endings == ["staged", "json", "_staging", "commit", "warehouse"]


def test_only_the_deepest_check_sees_a_changed_bit(store):
    file = store.read(lambda snapshot: snapshot.files("sources"))[1]
    data = bytearray(file.read_bytes())
    data[20] ^= 1
    file.write_bytes(data)
    found = [
        store.read(lambda s, depth=depth: [p.name for _, p in damaged_parts(s, depth)]) for depth in Depth
    ]
    assert found == [[], [], [file.name]]


def test_a_part_that_cannot_be_read_for_now_is_not_called_damaged(store, monkeypatch):
    def failing(_):
        raise OSError(errno.EIO, os.strerror(errno.EIO))

    monkeypatch.setattr("pyarrow.parquet.read_metadata", failing)
    with pytest.raises(PipelineError, match=r"cannot be read.*Input/output error"):
        store.read(lambda snapshot: list(damaged_parts(snapshot, Depth.FOOTER)))


@pytest.mark.parametrize(
    ("harm", "message"), [(Path.unlink, "but missing"), (lambda file: file.write_text("x"), "cannot be read")]
)
def test_a_reader_names_the_part_that_it_lacks(store, harm, message):
    harm(file := store.read(lambda snapshot: snapshot.files("sources"))[0])
    with pytest.raises(PipelineError, match=f"{file.name}.*{message}.*pipeline repair"):
        store.read(paths_in)


def test_a_reader_starts_again_if_a_staged_part_moves_into_place(store):
    live = store.read(lambda snapshot: snapshot.files("sources"))[0]
    staged = live.rename(store.root / "_staging" / f"sources.{live.name}.staged")

    def reader(snapshot):
        file = snapshot.files("sources")[0]
        with store.write():  # which finishes the interrupted write
            pass
        if not file.exists():
            raise PipelineError("It has moved.")
        return file

    assert (store.read(reader), staged.exists()) == (live, False)


@pytest.mark.parametrize("where", [None, ("status", ["ok"])])
def test_only_the_columns_that_are_asked_for_are_given(store, where):
    assert store.read(lambda snapshot: next(snapshot.rows("sources", ["path"], where))) == {"path": "a"}


def naming_a_part(name):
    return json.dumps({"format_version": 2, "tables": {"runs": [{"name": name, "rows": 1, "size_bytes": 1}]}})


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        (None, "has table folders but no manifest.json"),
        ("", "is not a warehouse manifest"),
        ("[]", "is not a warehouse manifest"),
        ("{}", "is not a warehouse manifest"),
        (naming_a_part("../../0.parquet"), "is not a warehouse manifest"),
    ],
)
def test_without_a_sound_manifest_nothing_is_touched(store, manifest, message):
    (store.root / "manifest.json").unlink()
    if manifest is not None:
        (store.root / "manifest.json").write_text(manifest)
    (store.root / "_staging").rmdir()
    before = set(store.root.rglob("*"))
    with pytest.raises(PipelineError, match=message), store.write():
        pass
    assert set(store.root.rglob("*")) == before


def test_a_file_is_no_warehouse(store, tmp_path):
    with pytest.raises(PipelineError, match="is a file, not a warehouse folder"):
        Store(shutil.copy(store.root / "manifest.json", tmp_path / "file")).read(paths_in)
