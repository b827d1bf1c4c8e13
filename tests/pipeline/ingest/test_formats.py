"""Transcripts, tables and archives, each as a small example."""

import gzip
import io
import json
import tarfile
import unicodedata
import zipfile

import polars as pl
import pytest

from pipeline import Warehouse
from pipeline.ingest.reading.decoding import decode
from tests.rendering import KERNEL, REFERENCE, Run
from tests.warehouses import ask, contents, ingested, rows, write

FINAL = "SELECT source, fidelity FROM runs JOIN kernels ON kernel_id = final_kernel_id"


def chat(*calls, text=None):
    made = [
        {"id": str(n), "function": {"name": name, "arguments": json.dumps(a)}}
        for n, (name, a) in enumerate(calls)
    ]
    prompt = {"role": "user", "content": f"Speed this up:\n```python\n{REFERENCE}```"}
    return {"messages": [prompt, {"role": "assistant", "content": text, "tool_calls": made}]}


TYPED = ("bash", {"command": f"cat > solution.py <<'EOF'\n{KERNEL}EOF\n"})
WRITTEN = ("write_file", {"path": "solution.py", "content": KERNEL})
EDITED = KERNEL.replace("abs", "neg")


@pytest.mark.parametrize(
    ("conversation", "expected"),
    [
        (chat(text=f"Here:\n```python\n{KERNEL}```"), (KERNEL, "exact")),
        (chat(("submit_kernel", {"kernel_code": KERNEL})), (KERNEL, "exact")),
        (chat(TYPED), (KERNEL, "exact")),
        (chat(TYPED, ("bash", {"command": "sed -i 's/abs/neg/' solution.py"})), (EDITED, "exact")),
        (
            chat(WRITTEN, ("edit", {"path": "solution.py", "old_str": "abs", "new_str": "neg"})),
            (EDITED, "exact"),
        ),
        (chat(WRITTEN, ("bash", {"command": "patch solution.py < change.diff"})), (KERNEL, "damaged")),
    ],
)
def test_the_kernel_is_recovered_from_a_chat(conversation, expected, tmp_path):
    warehouse = ingested(tmp_path, {"chat.jsonl": json.dumps(conversation)})
    ((source, fidelity),) = ask(warehouse, FINAL)
    assert (source.strip(), fidelity) == (expected[0].strip(), expected[1])
    assert [source.strip() for source in rows(warehouse, "problems", "source")] == [REFERENCE.strip()]


@pytest.mark.parametrize("typed", [str.upper, " {} ".format], ids=["upper case", "padded"])
def test_a_chat_s_keywords_may_be_typed_another_way(typed, tmp_path):
    use = {"type": typed("tool_use"), "id": "a", "name": "submit_kernel", "input": {"kernel_code": KERNEL}}
    answer = {"type": typed("tool_result"), "tool_use_id": "a", "content": "wrong", "is_error": True}
    messages = [{"role": typed("assistant"), "content": [use]}, {"role": typed("user"), "content": [answer]}]
    warehouse = ingested(tmp_path, {"chat.json": json.dumps({"messages": messages})})
    assert rows(warehouse, "tool_calls", "tool", "ok") == [("submit_kernel", False)]


def atif(source):
    call = {
        "tool_call_id": "a",
        "function_name": "bash_command",
        "arguments": {"keystrokes": TYPED[1]["command"]},
    }
    step = {"source": source, "tool_calls": [call], "metrics": {"prompt_tokens": 7, "completion_tokens": 3}}
    trajectory = {"schema_version": "ATIF-v1.7", "agent": {"model_name": "example-alpha"}, "steps": [step]}
    return json.dumps(trajectory)


def test_an_atif_step_from_nobody_known_is_not_dropped_in_silence(tmp_path):
    file = write(tmp_path, {"trajectory.json": atif("robot")}) / "trajectory.json"
    assert (
        "step 1 has the source 'robot'" in Warehouse(tmp_path / "warehouse").ingest(file).rejected[0].message
    )


def test_atif_cut_off_within_a_source_is_partial(tmp_path):
    whole = atif("agent").removesuffix("]}") + ', {"step_id": 2, "source": "ag'
    warehouse = ingested(tmp_path, {"trajectory.json": whole})
    assert rows(warehouse, "sources", "status") == ["partial"]
    assert rows(warehouse, "tool_calls", "tool") == ["bash_command"]


@pytest.mark.parametrize("source", ["agent", "AGENT", " agent ", "agent.", "\uff41gent"])
def test_atif_takes_the_reward_beside_it(source, tmp_path):
    warehouse = ingested(
        tmp_path, {"relu/trajectory.json": atif(source), "relu/reward.json": '{"reward": 1}'}
    )
    assert rows(warehouse, "runs", "model", "reward", "claimed_outcome", "tokens_total") == [
        ("example-alpha", 1, "correct", 10)
    ]
    assert ask(warehouse, FINAL) == [(KERNEL, "exact")]


def test_the_order_of_json_keys_does_not_matter(tmp_path):
    written = atif("agent").replace('"arguments": {', '"arguments": {"zone": 1, ')
    assert "zone" in written
    clean, reordered = (
        contents(ingested(tmp_path / name, {"trajectory.json": text}), without=["source_id"])
        for name, text in (("clean", written), ("reordered", json.dumps(json.loads(written), sort_keys=True)))
    )
    assert reordered == clean


def test_padded_lines_are_known_though_continued_ones_were_spared():
    assert decode(b"a = \\\n  1 \nb = 2 \n") == "a = \\\n  1\nb = 2\n"


TABLE = pl.DataFrame({"Code": [KERNEL], "Task": [REFERENCE], "Time": [1.25], "Passed": [True]})
MAPPING = {"kernel": "Code", "reference": "Task", "runtime": "Time", "correct": "Passed"}


def parquet(frame):
    frame.write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        TABLE.write_csv(),
        TABLE.write_csv(separator=";", decimal_comma=True),
        "Our kernels\n\n" + TABLE.write_csv(separator="\t"),
        TABLE.write_ndjson(),
        parquet(TABLE),
    ],
    ids=["csv", "semicolons", "title row", "json lines", "parquet"],
)
def test_any_table_with_a_mapping(content, tmp_path):
    warehouse = ingested(tmp_path, {"table": content}, columns=MAPPING, units={"runtime": "ms"})
    assert rows(warehouse, "runs", "claimed_runtime_us", "claimed_outcome") == [(1250, "correct")]
    assert ask(warehouse, FINAL) == [(KERNEL, "exact")]


@pytest.mark.parametrize(
    "typed", ["Correct.", unicodedata.lookup("FULLWIDTH LATIN SMALL LETTER C") + "orrect"]
)
@pytest.mark.parametrize("more", ["kernel", "folder"], ids=["a table of kernels", "a table of results"])
def test_an_outcome_may_be_typed_another_way(typed, more, tmp_path):
    table = f'model,level,problem_id,outcome,{more}\nexample,1,1,{typed},"import torch\npass"\n'
    assert rows(ingested(tmp_path, {"table.csv": table}), "runs", "claimed_outcome") == ["correct"]


def test_a_mode_may_be_typed_another_way(tmp_path):
    table = (
        "folder,mode,model,level,problem_id,outcome\na,st,example,1,1,correct\na,ST.,example,1,2,correct\n"
    )
    assert rows(ingested(tmp_path, {"table.csv": table}), "runs", "mode") == ["st", "st"]


def test_a_time_with_no_declared_unit_is_not_guessed(tmp_path):
    file = write(tmp_path, {"table.jsonl": json.dumps({"kernel": KERNEL, "runtime": 3})}) / "table.jsonl"
    assert "--unit" in Warehouse(tmp_path / "warehouse").ingest(file).rejected[0].message


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def tarred(members):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, data in members.items():
            (member := tarfile.TarInfo(name)).size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


TRACE = Run().scrape().encode()


@pytest.mark.parametrize(
    "data",
    [
        zipped({"a/t.txt": TRACE}),
        tarred({"t.txt": TRACE}),
        gzip.compress(TRACE),
        zipped({"t.gz": gzip.compress(TRACE)}),
    ],
    ids=["zip", "tar", "gz", "nested"],
)
def test_an_archive_gives_the_run_that_its_member_does(data, tmp_path):
    plain, packed = ingested(tmp_path / "a", {"t.txt": TRACE}), ingested(tmp_path / "b", {"archive": data})
    assert rows(packed, "runs") == rows(plain, "runs") != []


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_a_members_path_never_leads_outside(pack, tmp_path):
    target = tmp_path / "escaped.txt"
    logs = write(
        tmp_path / "logs",
        {"a": pack({f"{'../' * 12}{target}": TRACE, str(target): TRACE, "fine.txt": TRACE})},
    )
    report = Warehouse(tmp_path / "warehouse").ingest(logs)
    assert not target.exists()
    assert report.runs == 1
    assert report.rejected


@pytest.mark.parametrize("kind", [tarfile.SYMTYPE, tarfile.LNKTYPE])
def test_a_link_leads_only_to_another_member(kind, tmp_path):
    (outside := tmp_path / "outside.txt").write_text(Run(model="outside").scrape())
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        (member := tarfile.TarInfo("t.txt")).size = len(TRACE)
        archive.addfile(member, io.BytesIO(TRACE))
        for name, target in {
            "fine": "t.txt",
            "absolute": str(outside),
            "above": f"{'../' * 12}{outside}",
        }.items():
            link = tarfile.TarInfo(name)
            link.type, link.linkname = kind, target
            archive.addfile(link)
    report = Warehouse(tmp_path / "warehouse").ingest(tmp_path / "a.tar")
    assert ([source.path.rpartition("/")[2] for source in report.rejected], report.runs) == (
        ["above", "absolute"],
        1,
    )


def test_expansion_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.ingest.reading.archives._LEAST_ALLOWANCE_BYTES", 2**20)
    logs = write(tmp_path / "logs", {"bomb.gz": gzip.compress(bytes(2**24)), "trace.txt": TRACE})
    report = Warehouse(tmp_path / "warehouse").ingest(logs)
    assert [source.path.endswith("bomb.gz") for source in report.rejected] == [True]
    assert report.runs == 1
