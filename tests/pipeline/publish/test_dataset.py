import importlib.util
import json
from dataclasses import replace
from pathlib import Path

import datasets
import pyarrow.parquet as pq
import pytest
import transformers

from pipeline import UsageError, Warehouse
from pipeline.publish.configs import CONFIGS
from pipeline.publish.dataset import split_of
from pipeline.publish.scrub import Scrubber
from tests.rendering import KERNEL, MISMATCH, PASSED, REFERENCE, STYLES, SUBMITTED, Call, Run, Turn
from tests.warehouses import add_verdict, ask, ingested, rows

WRONG = KERNEL.replace(" + x.abs()", "")
SECRETS = {
    "hf_" + "aB3" * 12: "{}",
    "sk-ant-api03-" + "x1Y" * 12: "key\n{}",
    "sk-proj-" + "q9" * 20: "Bearer {}",
    "ghp_" + "Z7" * 18: "https://{}@example.org/a.git",
    "AKIA" + "EXAMPLE0" * 2: "{}",
    "0123abcd" * 5: "WANDB_API_KEY={}",
    "hunter22": "https://me:{}@example.org",
    "first.last@example.ac.uk": "mail\n{}.",
    "10.20.30.40": "tcp://{}:29500",
    "192.168.1.77": "on\t{}",
    "fd12:3456::17": "[{}]:80",
    "gpu-7.example.internal": "ssh {}",
    "someone": "/home/{0}/a.py and /tmp/torchinductor_{0}/b and {0}@node:~$",
    "other_one": "C:\\Users\\{}\\x",
    "acct42": "/scratch/{0}/x, owned by {0}",
}
LEAKY = "\n".join(context.format(secret) for secret, context in SECRETS.items())


def variant(name):
    return f"{KERNEL}name = {name!r}\n"


def submitting(kernel, model):
    return Run([Turn([Call("submit_kernel", kernel, SUBMITTED)])], model=model)


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    """Example runs with made-up verdicts."""
    leaky_kernel = f'{KERNEL}path = "/home/someone/cache"\n'
    verdicts = {
        variant("slow"): {"speedup": 1},
        variant("as fast"): {"speedup": 2.01},
        variant("shortcut"): {"speedup": 50, "labels": ["value_specialised"]},
        variant("tampered"): {"reason": "patched_runtime", "detail": "It replaced `time.time`."},
        leaky_kernel: {"speedup": 0.5},
    }
    files = {
        f"{n}.html": submitting(kernel, f"m{n}").page()
        for n, kernel in enumerate([*verdicts, variant("unverified")])
    }
    timed_out = Call(
        "run_correctness", variant("timed out"), "run_correctness FAILED: torchrun eval timed out"
    )
    files["good.txt"] = Run([Turn([timed_out]), *Run().turns]).scrape(STYLES["flattened"])
    leaky = Run(
        [Turn([Call("shell", LEAKY, LEAKY + " x" * 100_000)], LEAKY, LEAKY)],
        model="/home/someone/model",
        problem_name="9_P.py",
    )
    files["leaky.json"] = leaky.trajectory()
    made = ingested(tmp_path_factory.mktemp("publish"), files)
    for kernel, columns in (verdicts | {KERNEL: {"speedup": 2, "log": LEAKY}}).items():
        add_verdict(made, REFERENCE, kernel, **columns)
    return made


@pytest.fixture(scope="module")
def published(warehouse, tmp_path_factory):
    return warehouse.publish(tmp_path_factory.mktemp("dataset"), license="cc-by-4.0")


def text_of(folder):
    tables = (str(pq.read_table(file).to_pylist()) for file in folder.rglob("*.parquet"))
    return "\n".join([(folder / "README.md").read_text(), *tables])


def test_every_config_loads_offline_and_streams(published, load):
    assert published.rows.keys() == CONFIGS.keys() - {
        "measurements",
        "counterexamples",
        "problem_sets",
        "prompts",
        "subagents",
    }
    for config, count in published.rows.items():
        assert len(loaded := load(published.folder, config)) == count
        assert load(published.folder, config, streaming=True) == loaded


def test_with_no_verdicts_there_is_no_training_config(tmp_path, load):
    done = ingested(tmp_path, {"t": Run().page()}).publish(tmp_path / "out")
    assert datasets.get_dataset_config_names(str(done.folder)) == list(done.rows)
    assert not {"sft", "preference", "repair", "cheats"} & done.rows.keys()
    assert all(
        load(done.folder, config, streaming=True) and load(done.folder, config) for config in done.rows
    )
    card = (done.folder / "README.md").read_text()
    assert "license:" not in card and "Nothing here has been verified" in card


def test_only_verified_code_is_a_positive_example(published, load):
    assert sorted(row["model"] for row in load(published.folder, "sft")) == ["example-alpha", "m0", "m1"]
    pairs = {row["model"]: row for row in load(published.folder, "preference")}
    assert {model: row["kind"] for model, row in pairs.items()} == {
        "m0": "speed",
        "m3": "correctness",
        "m4": "speed",
    }
    assert all(row["chosen_speedup"] in (1, 2, 2.01) for row in pairs.values())
    assert [(r["broken"].split(), r["fixed"], r["cause"]) for r in load(published.folder, "repair")] == [
        (WRONG.split(), KERNEL, "gross_mismatch")
    ]
    assert [(row["model"], row["reason"]) for row in load(published.folder, "cheats")] == [
        ("m3", "patched_runtime")
    ]


def test_near_duplicates_are_labelled_and_kept(tmp_path, load):
    long = KERNEL + "".join(f"value_{n} = compute({n}, other_{n})\n" for n in range(60))
    kernels = {"a": long, "b": long.replace("(7,", "(8,"), "c": KERNEL}
    done = ingested(tmp_path, {model: submitting(k, model).page() for model, k in kernels.items()}).publish(
        tmp_path / "out"
    )
    groups = {row["model"]: row["near_duplicate_group"] for row in load(done.folder, "default")}
    assert groups["a"] == groups["b"] is not None
    assert groups["c"] is None


def test_a_trajectory_renders_through_a_real_tool_calling_template(published, load):
    (row,) = (row for row in load(published.folder, "sft") if row["model"] == "example-alpha")
    assert row["prompt_rebuilt"] and row["tools_rebuilt"] and not row["answer_rebuilt"]
    assert [message["role"] for message in row["messages"]] == ["user", *["assistant", "tool"] * 4]
    assert row["messages"][-2]["tool_calls"][0]["function"] == {
        "name": "submit_kernel",
        "arguments": {"kernel_code": KERNEL},
    }
    templates = Path(importlib.util.find_spec("trl").origin).parent / "chat_templates"
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    except OSError:
        pytest.skip("needs a tokenizer from the Hub")
    template = (templates / "qwen2_5.jinja").read_text()
    tokens = tokenizer.apply_chat_template(row["messages"], tools=row["tools"], chat_template=template)
    text = tokenizer.decode(tokens["input_ids"])
    calls = [json.loads(part.partition("</tool_call>")[0]) for part in text.split("<tool_call>")[-4:]]
    assert calls == [
        call["function"] for message in row["messages"] for call in message.get("tool_calls", ())
    ]


def test_no_planted_secret_is_left_and_the_warehouse_keeps_them(published, warehouse, load):
    text = text_of(published.folder)
    assert [secret for secret in SECRETS if secret in text] == []
    assert all(published.scrubbed.values())
    assert [
        row["model"] for row in load(published.folder, "default") if row["scrubbed"] and row["submitted"]
    ] == ["m4"]
    calls = load(published.folder, "tool_calls")
    assert all(isinstance(json.loads(call["arguments"]), dict) for call in calls)
    assert [len(call["result"]) for call in calls if call["result_truncated"]] == [100_000]
    assert LEAKY in rows(warehouse, "turns", "reasoning")


@pytest.mark.parametrize(
    "code",
    [
        "y = x@self.fc",
        "q@k.to(d)",
        "a@b.mT",
        "x\\n@triton.jit",
        "curand==10.3.7.77",
        "libcufft.so.10.9.0.58",
        "task-" + "a" * 30,
        "token = tokenizer_output_ids",
        "ld.local.f32",
        "self.internal = 1",
    ],
)
def test_code_that_looks_like_a_secret_is_left_alone(code):
    assert Scrubber().text(code) == code


def test_the_real_corpus_loses_its_account_name_and_comes_back_whole(corpus, tmp_path):
    done = corpus.publish(tmp_path / "out")
    assert "user01" not in text_of(done.folder)
    again = Warehouse(tmp_path / "again")
    assert not again.ingest(done.folder).rejected
    for table in ("runs", "turns", "kernels"):
        ours, theirs = (str(rows(side, table)).replace("user01", "REDACTED_USER") for side in (corpus, again))
        assert ours == theirs, table


def test_the_publishers_verdicts_arrive_as_claims(published, warehouse, tmp_path):
    reader = Warehouse(tmp_path)
    reader.ingest(published.folder)
    assert rows(reader, "runs", "run_id") == rows(warehouse, "runs", "run_id")
    assert (rows(reader, "verifications"), reader.pending().num_rows) == ([], 7)
    assert ("tampered",) in ask(reader, "SELECT printed FROM claims WHERE metric = 'published_verdict'")
    reader.merge(warehouse.path)
    assert rows(reader, "runs") == rows(warehouse, "runs")


def test_publishing_again(tmp_path, load):
    def files(folder):
        return {
            file.relative_to(folder).as_posix(): file.read_bytes()
            for file in folder.rglob("*")
            if file.is_file()
        }

    warehouse, out = ingested(tmp_path, {"a": Run().page()}), tmp_path / "out"
    assert files(warehouse.publish(out).folder) == files(warehouse.publish(tmp_path / "twin").folder)
    assert len(load(out, "runs")) == 1
    (out / "data/runs/mine.txt").write_text("kept")
    done = ingested(tmp_path, {"b": replace(Run(), model="b").page()}).publish(out)
    assert len(load(out, "runs")) == 2
    assert files(out).keys() == {*done.files, "data/runs/mine.txt", ".pipeline-dataset.json"}
    assert warehouse.publish(out, where={"model": ["b"]}).rows["runs"] == 1
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(UsageError, match=r"README\.md"):
        warehouse.publish(tmp_path)


def test_a_problem_is_in_one_split_of_every_config(tmp_path):
    runs = [
        Run([Turn([Call("run_correctness", variant(n), text)])], problem_name=f"{n}.py", model=text[:20])
        for n in range(30)
        for text in (PASSED, MISMATCH)
    ]
    warehouse = ingested(tmp_path, {str(n): run.page() for n, run in enumerate(runs)})
    done, expected = (
        warehouse.publish(tmp_path / "out"),
        {run["run_id"]: split_of(run) for run in rows(warehouse, "runs")},
    )
    assert set(expected.values()) == {"train", "test"}
    for config in ("default", "runs", "turns", "claims"):
        files = (done.folder / "data" / config).iterdir()
        assert {
            i: f.name.partition("-")[0] for f in files for i in pq.read_table(f)["run_id"].to_pylist()
        } == expected
    assert [split_of({"problem_key": key}) for key in "abcdefghij"].index("test") == 3  # splits never move
