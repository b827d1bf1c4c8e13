"""Example runs are rendered, damaged and read back."""

import ast
import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline import Warehouse
from pipeline.ingest.formats.popcorn_scrape import parse
from pipeline.ingest.popcorn.markers import LineMarker
from pipeline.ingest.reader import read_file
from pipeline.ingest.reading.options import Options
from pipeline.ingest.reading.walk import Found
from tests.rendering import KERNEL, MISMATCH, PASSED, REFERENCE, STYLES, SUBMITTED, Call, Run, Style, Turn
from tests.warehouses import contents, ingested, rows, write

LOOKALIKES = [
    "turn 17.0s turn · 7.0s LLM · 0.0s tools",
    "result ← submit_kernel (ok)",
    "call → submit_kernel",
    "final submitted kernel (3 lines, 20 chars) — full source, untruncated",
    "Plain words, with μs and <b>tags</b>.",
]
tenths = st.integers(6, 9999).map(lambda n: n / 10)
prose = st.lists(st.sampled_from(LOOKALIKES), max_size=2).map(
    lambda lines: "\n".join(["I saw:", *lines, "So."])
)
calls = st.sampled_from(
    [
        Call("run_correctness", KERNEL, PASSED),
        Call("run_correctness", KERNEL + "# other\n", MISMATCH),
        Call("get_gpu_specs", None, "GPU specs for NVIDIA H100:\nGPU Memory: 80GB"),
    ]
)
turns = st.builds(
    Turn,
    st.lists(calls, min_size=1, max_size=2),
    reasoning=prose,
    llm_s=tenths,
    tools_s=tenths,
    tokens_in=st.integers(1, 10**6),
)
runs = st.lists(turns, max_size=13).map(
    lambda some: Run([*some, Turn([Call("submit_kernel", KERNEL, SUBMITTED)])])
)
styles = st.builds(Style, st.booleans(), st.booleans(), st.booleans())


@given(runs, styles)
def test_any_mix_of_losses_and_lookalike_markers_gives_the_run_back(run, style):
    page = parse(run.scrape(style))
    assert page.shortfall is None
    assert [(s.turn.turn_index, s.turn.llm_s, s.turn.tokens_in) for s in page.steps] == [
        (index, turn.llm_s, turn.tokens_in) for index, turn in enumerate(run.turns)
    ]
    assert [(c.tool, c.ok, c.result.split()) for s in page.steps for c in s.calls] == [
        (call.tool, call.ok, call.result.split()) for call in run.calls
    ]
    assert page.final_kernel.split() == KERNEL.split()


@pytest.mark.parametrize("render", [Run.scrape, Run.page, Run.trajectory])
@given(share=st.floats(0, 1))
def test_a_file_cut_anywhere_is_never_rejected_or_taken_for_more_than_it_holds(render, share):
    data = render(Run()).encode()
    with tempfile.TemporaryDirectory() as folder:
        file = write(Path(folder), {"trace": data[: int(len(data) * share)]}) / "trace"
        read = read_file(Found(file, str(file)), Options())
    assert read.source.status in (("ok",) if share == 1 else ("partial", "skipped", "ok"))
    assert len(read.accounts) == (read.source.status != "skipped")
    if 0.45 < share < 0.85:
        assert read.source.status == "partial"


@pytest.mark.parametrize("style", STYLES)
def test_code_comes_back_with_its_structure(style, tmp_path):
    warehouse = ingested(tmp_path, {"trace.txt": Run().scrape(STYLES[style])})
    final = dict(rows(warehouse, "kernels", "kernel_id", "source"))[
        rows(warehouse, "runs", "final_kernel_id")[0]
    ]
    for source, original in ((final, KERNEL), (rows(warehouse, "problems", "source")[0], REFERENCE)):
        assert ast.dump(ast.parse(source)) == ast.dump(ast.parse(original))
    assert rows(warehouse, "problems", "fidelity") == ["restored" if style == "stripped" else "exact"]


SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 with no mark": lambda text: text.encode("utf-16-be"),
    "cut inside a character": lambda text: (text + "μ").encode()[:-1],
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "padded lines": lambda text: text.replace("\n", " \n").encode(),
    "micro sign": lambda text: text.replace("μ", "µ").encode(),
    "cp1252": lambda text: text.replace("μ", "µ").encode("cp1252", errors="replace"),
    "no-break spaces": lambda text: text.replace(" · ", "\xa0·\xa0").replace(" μs", "\xa0μs").encode(),
}


@pytest.mark.parametrize("render", [Run.scrape, Run.page, Run.trajectory])
@pytest.mark.parametrize("way", SAVED)
def test_a_file_saved_another_way_gives_the_same_rows(render, way, tmp_path):
    clean, saved = (
        contents(ingested(tmp_path / name, {"trace": data}), without=["source_id"])
        for name, data in (("clean", render(Run())), ("saved", SAVED[way](render(Run()))))
    )
    assert len(clean["turns"]) == 3
    assert saved == clean


def test_a_stray_byte_spoils_no_other_character(tmp_path):
    data = Run().trajectory().replace("One pass", "μμ STRAY One pass").encode().replace(b"STRAY", b"\xe9")
    (reasoning, *_) = rows(ingested(tmp_path, {"t.json": data}), "turns", "reasoning")
    assert "μμ \ufffd One pass" in reasoning


def test_the_letter_case_of_a_response_type_does_not_matter(tmp_path):
    text = Run().trajectory().replace('"type": "reasoning"', '"type": " Reasoning"')
    assert rows(ingested(tmp_path, {"t.json": text}), "turns", "reasoning") == [Turn.reasoning] * 3


def test_lone_surrogates_and_nan_in_json(tmp_path):
    text = (
        Run()
        .trajectory()
        .replace('"ref_runtime": 1.0', '"ref_runtime": NaN')
        .replace("One pass", "\\ud83d One pass")
    )
    warehouse = ingested(tmp_path, {"trace.json": text})
    assert rows(warehouse, "runs", "claimed_runtime_us", "claimed_ref_runtime_us") == [(500, None)]
    assert all(
        text.endswith("One pass over the input should do.") for text in rows(warehouse, "turns", "reasoning")
    )


def test_what_is_no_trace_is_listed_with_a_reason(tmp_path):
    files = {
        "empty": "",
        "binary": bytes(range(256)) * 4,
        "notes": "Nothing here.",
        "deep": '{"a":' * 5000 + "1" + "}" * 5000,
        "ok": Run().scrape(),
    }
    report = Warehouse(tmp_path / "warehouse").ingest(write(tmp_path / "logs", files))
    said = {Path(source.path).name: (source.status, source.message) for source in report.sources}
    assert said.pop("ok") == ("ok", None)
    for name, word in {"empty": "empty", "binary": "binary", "notes": "not a trace", "deep": "200"}.items():
        assert said[name][0] in ("skipped", "rejected")
        assert word in said[name][1]
    assert report.runs == 1


def test_a_file_beyond_the_limit_is_refused_unread(tmp_path):
    with (file := tmp_path / "huge.txt").open("wb") as sparse:
        sparse.truncate(257 * 2**20)
    assert "256 MiB" in Warehouse(tmp_path / "warehouse").ingest(file).rejected[0].message


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from(["call", "\nCALL", "\n", " ", "\t", "x"]), max_size=12).map("".join),
    st.integers(0, 12),
    st.integers(0, 40),
)
def test_a_line_marker_is_found_wherever_the_plain_pattern_is(text, start, end):
    marker, plain = LineMarker(r"call\s*"), re.compile(r"^[ \t]*call\s*", re.MULTILINE | re.IGNORECASE)
    assert [m.span() for m in marker.finditer(text, start)] == [m.span() for m in plain.finditer(text, start)]
    ours, theirs = marker.search(text, start, end), plain.search(text, start, end)
    assert (ours and ours.span()) == (theirs and theirs.span())
