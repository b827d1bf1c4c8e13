"""The logs of coding agents, each as a made-up session."""

import json
import re
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline import Warehouse
from pipeline.ingest.accounts.account import Account
from pipeline.ingest.reader import read_file
from pipeline.ingest.reading.options import Options
from pipeline.ingest.reading.walk import walk
from tests import agent_logs as logs
from tests.agent_logs import SESSION, TASK, TURN_CACHED, TURN_TOKENS, edited, lines, ran, written
from tests.rendering import KERNEL, REFERENCE
from tests.warehouses import add_verdict, ask, ingested, rows, write

FINAL = "SELECT source, fidelity FROM runs JOIN kernels ON kernel_id = final_kernel_id"
DRAFT, EDIT = written("solution.py", KERNEL), edited("solution.py", KERNEL, "abs", "neg")
each_format = pytest.mark.parametrize("render", logs.FORMATS, ids=lambda render: render.__name__)

FIRST_TEXTS = {
    "solution.py": f'import helper\nSOURCES = ["ops/kernel.cu"]\n{KERNEL}',
    "helper.py": "# line 0\n",
    "ops/kernel.cu": "__global__ void example() {}\n",
    "scratch/solution.py": KERNEL,
}
LINES = st.text(" \t'\"\\$`*@+-#(){}<>|&;xμ", max_size=12)


@st.composite
def histories(draw):
    """Every line is numbered, so that each edit has one place. Returns the steps and the files that they leave."""
    files = dict(FIRST_TEXTS)
    steps = [written(path, text) for path, text in files.items()]
    for number in range(1, draw(st.integers(1, 10))):
        path, line = draw(st.sampled_from(list(files))), f"# line {number} {draw(LINES)}.\n"
        own = [text for text in files[path].splitlines(keepends=True) if text.startswith("# line")]
        kind = draw(st.sampled_from(["write", "edit", "edit", "fail", "run"]))
        if kind == "run":
            steps.append(ran("python check.py"))
        elif kind == "write" or not own:
            steps.append(written(path, files[path] + line))
        else:
            old = draw(st.sampled_from(own))
            steps.append(
                edited(
                    path,
                    files[path],
                    old,
                    draw(st.sampled_from([line, old + line, line + old])),
                    ok=kind == "edit",
                )
            )
        files |= {path: steps[-1].after} if steps[-1].path and steps[-1].ok else {}
    return steps, files


@each_format
@given(history=histories())
def test_any_history_of_edits_gives_the_final_files(render, history, tmp_path_factory):
    steps, files = history
    found = walk([write(tmp_path_factory.mktemp("log"), render(steps))])
    (stored,) = (stored for file in found for stored in read_file(file, Options()).accounts)
    account = Account.model_validate_json(stored.payload)
    (final,) = (kernel for kernel in account.kernels if kernel.kernel_id == account.run.final_kernel_id)
    del files["scratch/solution.py"]
    assert {"solution.py": final.source} | {file.path: file.source for file in final.files} == files
    assert final.fidelity == "exact"
    assert (account.run.n_turns, account.run.n_tool_calls) == (
        len(steps),
        len(steps),
    ) or render is logs.codex_exec
    assert (account.run.tokens_total, account.run.tokens_cached) == (
        TURN_TOKENS * len(steps),
        TURN_CACHED * len(steps),
    )


@pytest.mark.parametrize(
    "render",
    [render for render in logs.FORMATS if render is not logs.codex_exec],
    ids=lambda render: render.__name__,
)
def test_an_edit_that_cannot_be_replayed_leaves_no_exact_kernel(render, tmp_path):
    warehouse = ingested(tmp_path, render([DRAFT, ran("cd /app && git checkout HEAD~1 -- solution.py")]))
    assert [fidelity for _, fidelity in ask(warehouse, FINAL)] == ["damaged"]


@pytest.mark.parametrize("render", [logs.claude_code, logs.codex, logs.gemini_lines, logs.opencode])
def test_a_log_as_an_array_with_its_keywords_in_capitals(render, tmp_path):
    (text,) = render([DRAFT, EDIT]).values()
    shouted = re.sub(r'("(?:type|role|status)": )("\w+")', lambda match: match[1] + match[2].upper(), text)
    warehouse = ingested(tmp_path, {"log.json": f"[{','.join(shouted.splitlines())}]"})
    assert rows(warehouse, "runs", "n_turns", "tokens_total") == [(2, 2 * TURN_TOKENS)]
    assert ask(warehouse, FINAL) == [(EDIT.after, "exact")]


def test_an_editing_tool_that_we_do_not_know_leaves_no_exact_kernel(tmp_path):
    unknown = ("mcp__ide__edit_symbol", {"where": "/app/solution.py", "body": "pass"})
    assert ask(ingested(tmp_path, logs.claude_code([DRAFT, unknown])), FINAL)[0][1] == "damaged"


def test_events_that_name_a_file_need_it_beside_them(tmp_path):
    warehouse = ingested(tmp_path, {"events.jsonl": logs.codex_exec([DRAFT])["events.jsonl"]})
    assert rows(warehouse, "kernels", "damage") == ["text_missing"]
    write(tmp_path / "logs", {"solution.py": KERNEL})
    warehouse.ingest(tmp_path / "logs")
    assert ask(warehouse, FINAL) == [(KERNEL, "exact")]


@pytest.mark.parametrize(
    ("steps", "saved", "final"),
    [
        ([DRAFT], {"workspace/solution.py": EDIT.after}, EDIT.after),
        ([DRAFT, ran("black solution.py")], {"solution.py": EDIT.after}, EDIT.after),
        ([EDIT], {"workspace/solution.py": KERNEL}, EDIT.after),
        ([EDIT], {"workspace/solution.py": EDIT.after}, EDIT.after),
        ([DRAFT], {"solution.py": EDIT.after, "another.jsonl": "{}\n"}, KERNEL),
    ],
    ids=["they win", "over a lost edit", "a base", "no base needed", "not in a folder of many logs"],
)
def test_files_beside_the_log(steps, saved, final, tmp_path):
    assert ask(ingested(tmp_path, logs.claude_code(steps) | saved), FINAL) == [(final, "exact")]


@pytest.mark.parametrize(("command", "runs"), [("make mine.py", 1), ("ls", 0)])
def test_a_kernel_beside_a_log_is_its_own_only_if_the_log_names_it(command, runs, tmp_path):
    log = lines(logs.claude_lines([ran(command)], task="Hello"))
    assert len(rows(ingested(tmp_path, {"log.jsonl": log, "mine.py": KERNEL}), "runs")) == runs


def shown(records, turn, **details):
    records[3 * turn + 3]["toolUseResult"] = details
    return records


def reading(text, first=1, last=None):
    all_lines = text.split("\n")
    return {
        "content": "\n".join(all_lines[first - 1 : last]),
        "startLine": first,
        "totalLines": len(all_lines),
    }


READ = ("Read", {"file_path": "/app/solution.py"})


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        (shown(logs.claude_lines([READ, EDIT]), 0, file=reading(KERNEL)), "exact"),
        (
            shown(
                shown(logs.claude_lines([READ, READ, EDIT]), 0, file=reading(KERNEL, 4)),
                1,
                file=reading(KERNEL, 1, 5),
            ),
            "exact",
        ),
        (shown(logs.claude_lines([EDIT]), 0, originalFile=KERNEL), "exact"),
        (shown(logs.claude_lines([ran("cat solution.py"), EDIT]), 0, stdout=KERNEL.strip()), "exact"),
        (shown(logs.claude_lines([READ, EDIT]), 0, file=reading(KERNEL, 4)), "damaged"),
        (shown(logs.claude_lines([DRAFT, EDIT, READ]), 2, file=reading(KERNEL, 6)), "damaged"),
        (logs.claude_lines([DRAFT, EDIT])[:-1], "damaged"),
    ],
    ids=[
        "read",
        "read in parts",
        "beside the edit",
        "by cat",
        "read in part",
        "contradicted",
        "no result yet",
    ],
)
def test_a_base_from_what_the_log_shows(records, expected, tmp_path):
    ((source, fidelity),) = ask(ingested(tmp_path, {"log.jsonl": lines(records)}), FINAL)
    assert fidelity == expected
    assert source == EDIT.after or expected == "damaged"


def test_a_version_is_an_attempt_if_it_was_run(tmp_path):
    second = edited("solution.py", EDIT.after, "neg", "exp")
    third = edited("solution.py", second.after, "exp", "sin")
    warehouse = ingested(
        tmp_path, logs.claude_code([DRAFT, EDIT, second, ran("ls"), ran("python check.py"), third])
    )
    attempts = ask(
        warehouse, "SELECT turn_index, source FROM attempts JOIN kernels USING (kernel_id) ORDER BY 1"
    )
    assert attempts == [(0, KERNEL), (4, second.after), (5, third.after)]


def test_a_growing_log_keeps_its_run_and_other_logs_are_set_aside(tmp_path):
    (name, text), other = (
        *logs.claude_code([DRAFT, EDIT]).items(),
        lines(logs.claude_lines([ran("ls")], task="Hello")),
    )
    warehouse = ingested(tmp_path, {name: text[:-300], "other.jsonl": other})
    assert rows(warehouse, "sources", "status") == ["partial", "skipped"]
    ((run_id, final),) = rows(warehouse, "runs", "run_id", "final_kernel_id")
    assert final is None
    warehouse.ingest(write(tmp_path / "logs", {name: text}))
    assert rows(warehouse, "runs", "run_id", "n_turns", "agent") == [(run_id, 2, "claude-code")]
    assert ask(warehouse, FINAL) == [(EDIT.after, "exact")]


def test_a_merge_takes_the_longer_copy_of_a_log(tmp_path):
    short = ingested(tmp_path, logs.claude_code([DRAFT]))
    (long := Warehouse(tmp_path / "long")).ingest(write(tmp_path / "logs", logs.claude_code([DRAFT, EDIT])))
    short.merge(long.path)
    assert ask(short, FINAL) == [(EDIT.after, "exact")]


def subagent(name, steps, start, call="call1"):
    records = logs.claude_lines(steps, start=start, task="Help.", isSidechain=True, agentId=name)
    stem = f"{SESSION}/subagents/agent-{name}"
    return {f"{stem}.jsonl": lines(records), f"{stem}.meta.json": json.dumps({"toolUseId": call})}


DELEGATING = logs.claude_code([DRAFT, ("Agent", {"prompt": "Help."})])
SESSIONS_FINAL = f"{FINAL} WHERE run_id NOT IN (SELECT run_id FROM subagents)"


def test_subagents_edit_for_their_session_and_are_counted_once(tmp_path):
    warehouse = ingested(
        tmp_path, DELEGATING | subagent("editor", [EDIT], 3) | subagent("reader", [ran("ls")], 3)
    )
    assert ask(warehouse, SESSIONS_FINAL) == [(EDIT.after, "exact")]
    assert ask(warehouse, "SELECT count(*) FROM subagents JOIN runs ON runs.run_id = parent_run_id") == [(1,)]
    assert sum(rows(warehouse, "runs", "tokens_total")) == 4 * TURN_TOKENS
    add_verdict(warehouse, REFERENCE, EDIT.after, precision=None, speedup=2)
    (board,) = warehouse.leaderboard().to_pylist()
    assert (board["runs"], board["tokens_per_verified"]) == (1, 4 * TURN_TOKENS)


@pytest.mark.parametrize(
    "subagents",
    [{}, subagent("a", [written("solution.py", EDIT.after)], 30) | subagent("b", [DRAFT], 10)],
    ids=["its log is missing", "two at once"],
)
def test_a_subagent_that_cannot_be_followed_leaves_no_exact_kernel(subagents, tmp_path):
    assert [fidelity for _, fidelity in ask(ingested(tmp_path, DELEGATING | subagents), SESSIONS_FINAL)] == [
        "damaged"
    ]


def test_summaries_and_made_up_replies_are_no_turns(tmp_path):
    records = logs.claude_lines([DRAFT])
    summary = {"type": "user", "isCompactSummary": True, "message": {"role": "user", "content": "So far..."}}
    made_up = {
        "type": "assistant",
        "message": {"role": "assistant", "model": "<synthetic>", "content": "API error"},
    }
    warehouse = ingested(tmp_path, {"log.jsonl": lines([*records, summary, made_up, *records])})
    ((feedback, started_at),) = rows(warehouse, "turns", "feedback", "started_at")
    assert (feedback, started_at.second) == (None, 1)
    assert rows(warehouse, "prompts", "content") == [TASK]


def test_a_fork_of_codex_drops_the_history_that_it_copied(tmp_path):
    child = SESSION.replace("a", "b")
    meta, *own = logs.codex_lines(
        [written("solution.py", EDIT.after)],
        start=60,
        turns_before=2,
        id=child,
        session_id=SESSION,
        forked_from_id=SESSION,
    )
    copied = [line | {"timestamp": meta["timestamp"]} for line in logs.codex_lines([DRAFT, ran("ls")])]
    warehouse = ingested(
        tmp_path, logs.codex([DRAFT, ran("ls")]) | {f"rollout-{child}.jsonl": lines([meta, *copied, *own])}
    )
    assert rows(warehouse, "runs", "n_turns", "tokens_total", "tokens_reasoning") == [
        (1, TURN_TOKENS, 10),
        (2, 2 * TURN_TOKENS, 20),
    ]
    assert ask(warehouse, "SELECT n_turns FROM subagents JOIN runs ON runs.run_id = parent_run_id") == [(2,)]


def test_a_rewind_in_gemini_drops_turns_but_not_their_cost_or_their_edits(tmp_path):
    log = logs.gemini_lines([DRAFT, EDIT])["session.jsonl"] + lines([{"$rewindTo": "reply1"}])
    warehouse = ingested(tmp_path, {"session.jsonl": log})
    assert rows(warehouse, "runs", "n_turns", "tokens_total") == [(1, 2 * TURN_TOKENS)]
    assert ask(warehouse, FINAL)[0][1] == "damaged"


@pytest.mark.parametrize(
    ("render", "dollars"), [(logs.claude_stream, 0.25), (logs.opencode, 0.02), (logs.codex, None)]
)
def test_dollars_where_they_are_stated(render, dollars, tmp_path):
    assert rows(ingested(tmp_path, render([DRAFT, EDIT])), "runs", "cost_usd") == [dollars]


def test_an_agents_own_log_within_a_harbor_trial_is_no_second_run(tmp_path):
    files = {"agent/sessions/log.jsonl": logs.claude_code([DRAFT])[f"{SESSION}.jsonl"]}
    files["agent/trajectory.json"] = logs.atif_in_a_terminal([DRAFT])["trajectory.json"]
    warehouse = ingested(tmp_path, {f"double__example/{name}": text for name, text in files.items()})
    assert rows(warehouse, "runs", "problem_name") == ["double"]


ANSWER = f"```python\n{KERNEL}```"
ASKED, ANSWERED = {"role": "user", "content": TASK}, {"role": "assistant", "content": ANSWER}


@pytest.mark.parametrize(
    "record",
    [
        {"system": "Be brief.", "messages": [ASKED, ANSWERED]},
        {
            "conversations": [
                {"from": a, "value": b}
                for a, b in (("system", "Be brief."), ("human", TASK), ("gpt", ANSWER))
            ]
        },
        {"prompt": [{"role": "system", "content": "Be brief."}, ASKED], "completion": [ANSWERED]},
        {"system": "Be brief.", "prompt": TASK, "completion": ANSWER},
        {
            "messages": [{"role": "developer", "content": "Be brief."}, ASKED],
            "choices": [{"message": ANSWERED}],
        },
    ],
    ids=["anthropic", "sharegpt", "trl", "trl as text", "a completion"],
)
@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_the_shapes_of_training_sets(record, suffix, tmp_path):
    frame = pl.DataFrame([record])
    (frame.write_ndjson if suffix == "jsonl" else frame.write_parquet)(file := tmp_path / f"set.{suffix}")
    warehouse = ingested(tmp_path, {file.name: file.read_bytes()})
    assert rows(warehouse, "prompts", "role", "content") == [("system", "Be brief."), ("user", TASK)]
    assert ask(warehouse, FINAL) == [(KERNEL, "exact")]


def test_a_logs_solution_of_two_files_is_verified_once_its_gpumode_task_is_given(tmp_path):
    steps = [
        written("helper.py", "def order(data):\n    return data.argsort()\n"),
        written("submission.py", "import helper\ndef custom_kernel(data):\n    return helper.order(data)\n"),
    ]
    warehouse = ingested(tmp_path, {"log.jsonl": lines(logs.claude_lines(steps, task="Make it fast."))})
    assert [verification.reason for verification in warehouse.reverify()] == ["no_reference"]
    assert not warehouse.reverify()
    task = Path(__file__).parents[3] / "raw_logs" / "example_gpumode"
    warehouse.ingest(next(tmp_path.rglob("log.jsonl")), problems=task)
    assert [(one.verdict, one.harness) for one in warehouse.reverify()] == [("verified", "gpumode")]
