"""Coding agents' logs: python benchmarks/agent_logs.py FOLDER [--harbor PYTHON] [--inspect PYTHON]

It times `ingest` on the folder, and on half of it. It counts how often a replay agreed with what a log later shows of a
file. Given an interpreter that has harbor or inspect-ai, it compares turns and tokens with theirs (other_readers.py),
and has harbor's models check our ATIF.
"""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from measuring import cost_of, pipeline

from pipeline import Warehouse
from pipeline.ingest.agents import claude_code, codex
from pipeline.ingest.reading.document import Document
from pipeline.ingest.reading.options import Options
from pipeline.ingest.reading.walk import Found
from pipeline.ingest.transcripts.accounts import Telling
from pipeline.ingest.transcripts.usage import Usage

PLAIN_JSON = """
import json, pathlib, sys
for log in pathlib.Path(sys.argv[1]).rglob("*.jsonl"):
    list(map(json.loads, log.read_bytes().splitlines()))
"""


def theirs(python: str, task: str, paths: list[Path]) -> dict:
    command = [python, Path(__file__).with_name("other_readers.py"), task]
    answer = subprocess.run(
        command, input="\n".join(map(str, paths)), text=True, stdout=subprocess.PIPE, check=True
    )
    return json.loads(answer.stdout.splitlines()[-1])


def speed(folder: Path, logs: list[Path], scratch: Path) -> Warehouse:
    half = shutil.copytree(folder, scratch / "half", copy_function=os.symlink)
    for log in logs[::2]:
        (half / log.relative_to(folder)).unlink()
    for name, source, files in (("half", half, logs[1::2]), ("all", folder, logs)):
        megabytes = sum(file.stat().st_size for file in files) / 1e6
        cost = pipeline("ingest", source, "--warehouse", scratch / f"of {name}")
        print(f"{len(files)} logs of {megabytes:.0f} MB: {cost}, {megabytes / cost.seconds:.1f} MB a second")
    print(f"  Only parsing their JSON, on one core: {cost_of('-c', PLAIN_JSON, folder)}")
    warehouse = Warehouse(scratch / "of all")
    for query in (
        "SELECT format, status, count(*) FROM sources WHERE format IN ('claude-code', 'codex') OR status = 'rejected'",
        "SELECT 'final kernels', damage, count(*) FROM runs JOIN kernels ON kernel_id = final_kernel_id",
        "SELECT 'all kernels', damage, count(*) FROM kernels",
    ):
        print(
            " ",
            [tuple(row.values()) for row in warehouse.sql(f"{query} GROUP BY ALL ORDER BY ALL").to_pylist()],
        )
    return warehouse


def replay(logs: list[Path], harbor: str | None) -> None:
    checks, ours = Counter(), {claude_code: {}, codex: {}}
    for log in logs:
        document = Document(Found(log, str(log)), Options())
        for reader in (reader for reader in ours if reader.recognises(document)):
            conversation = reader.conversation_of(document.json.whole_records)
            checks += (seen := Telling(conversation).recovery.workspace.checks)
            if any(check.name == "CONTRADICTED" and count for check, count in seen.items()):
                print("  contradicted:", log)
            of_turns = sum((exchange.usage for exchange in conversation.exchanges), Usage())
            ours[reader][str(log)] = [
                figure or 0
                for usage in (conversation.usage, of_turns)
                for figure in (len(conversation.exchanges), usage.tokens_in, usage.tokens_out)
            ]
    print("A changed file was shown again:", {check.name.lower(): count for check, count in checks.items()})
    for reader, figures in ours.items() if harbor else ():
        others = theirs(harbor, reader.AGENT, list(figures))
        equal = sum(figures[path][:3] == others[path][:3] for path in figures)
        print(f"{reader.AGENT}, against harbor's totals: {equal} of {len(figures)} are equal")
        by_turn = ({path: row[3:] for path, row in side.items()} for side in (figures, others))
        compare(f"{reader.AGENT}, summed over the turns that a model took", *by_turn)


def compare(name: str, ours: dict, others: dict) -> None:
    differing = [path for path in ours if ours[path] != others[path]]
    print(f"{name}: {len(ours) - len(differing)} of {len(ours)} are equal")
    for path in differing:
        print(f"  {Path(path).name}: ours {ours[path]}, theirs {others[path]}")


def evals(files: list[Path], python: str, scratch: Path) -> None:
    ours = {}
    for number, file in enumerate(files):
        (warehouse := Warehouse(scratch / f"eval {number}")).ingest(file)
        (row,) = warehouse.sql("SELECT count(*), sum(tokens_total)::BIGINT FROM runs").to_pylist()
        ours[str(file)] = list(row.values())
    compare("Inspect's samples and tokens", ours, theirs(python, "inspect", files))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--harbor", metavar="PYTHON")
    parser.add_argument("--inspect", metavar="PYTHON")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.inspect:
            evals(sorted(folder.rglob("*.eval")), arguments.inspect, Path(scratch))
            return
        logs = sorted(folder.rglob("*.jsonl"))
        warehouse = speed(folder, logs, Path(scratch))
        replay(logs, arguments.harbor)
        if arguments.harbor:
            warehouse.publish(dataset := Path(scratch, "dataset"), atif=True)
            verdicts = theirs(arguments.harbor, "atif", sorted(dataset.glob("atif/*.json")))
            print("harbor's models on our ATIF:", dict(Counter(verdicts.values())))


if __name__ == "__main__":
    main()
