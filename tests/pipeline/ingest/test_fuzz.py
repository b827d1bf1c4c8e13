"""Seeded mutations of our own examples. Set FUZZ_ROUNDS for a longer search."""

import os
import random
import re

import pytest

from pipeline.ingest.reader import read_file
from pipeline.ingest.reading.options import Options
from pipeline.ingest.reading.walk import Found
from tests.agent_logs import Step, claude_code, codex, edited, ran, written
from tests.pipeline.ingest.test_replay import EXACT, IN_DOUBT, OLD
from tests.rendering import KERNEL, Run
from tests.warehouses import ROOT, ingested, rows

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 120))
ODDITIES = [
    *"\"'`\\(){}[]<>|&;$#*@=,.:-+/%\n\t\x00 ²٣μ",
    *("", "9" * 30, "9" * 5000, "1e999", "nan", "-1", "..", "<<", "$(", "${", "@@", "```", "\n\n"),
]
TABLE = (
    "model,level,problem_id,problem_name,sample_id,correct,runtime (ms),speedup,tokens,started_at\n"
    'example,1,19,19_ReLU.py,0,true,1.5,2.0x,"1,200",2026-01-02 03:04\n'
    "example,2,3,3_Norm.py,1,false,250 us,0.5,30,2026-01-03T03:04:05Z\n"
)
SCRAPES = [file.read_text() for file in sorted((ROOT / "raw_logs").glob("*.txt"))]
START = re.search(r"\d{4}-\d\d-\d\d.\d\d:\d\d:\d\d", Run().scrape())[0]
EDIT = edited("solution.py", KERNEL, "x.abs()", "x.relu()")


def mutated(text, draw):
    pieces = re.findall(r"\w+|\W", text)
    for _ in range(draw.randint(1, 6)):
        start, other = (draw.randrange(len(pieces) + 1) for _ in range(2))
        replacement = draw.choice([[draw.choice(ODDITIES)], pieces[other : other + draw.randint(0, 12)]])
        pieces[start : start + draw.choice([0, 1, 1, 1, 9])] = replacement
    return "".join(pieces)


def in_a_shell(command):
    return claude_code([written("solution.py", KERNEL), written("k.py", OLD), ran(command)])


class Garbled(Step):
    def patch(self):
        return self.result


FILES = {
    "scrapes": lambda draw: mutated(draw.choice([*SCRAPES, Run().scrape()]), draw),
    "pages": lambda draw: mutated(Run().page(), draw),
    "dates": lambda draw: Run().scrape().replace(START, mutated(START, draw)),
    "tables": lambda draw: mutated(TABLE.replace(",", draw.choice(",;\t|")), draw),
}
# A log is valid whatever its agent typed, so none of these may even be rejected.
LOGS = {
    "shell lines": lambda draw: in_a_shell(mutated(draw.choice([*EXACT, *IN_DOUBT]), draw)),
    "diffs": lambda draw: in_a_shell(f"patch -p1 <<'E'\n{mutated(EDIT.diff(), draw)}\nE"),
    "patches": lambda draw: codex(
        [written("solution.py", KERNEL), Garbled(**vars(EDIT) | {"result": mutated(EDIT.patch(), draw)})]
    ),
}


@pytest.mark.parametrize("kind", [*FILES, *LOGS])
def test_no_mutation_meets_an_unforeseen_error(kind, tmp_path):
    file, faults, runs = tmp_path / ("example.csv" if kind == "tables" else "example"), {}, 0
    for seed in range(ROUNDS):
        draw = random.Random(seed)
        file.write_text(FILES[kind](draw) if kind in FILES else "".join(LOGS[kind](draw).values()))
        read = read_file(Found(file, str(file)), Options())
        runs += bool(read.accounts)
        if "not laid out as" in (read.source.message or "") or (kind in LOGS and not read.accounts):
            faults[read.source.message] = seed
    assert not faults
    assert runs > ROUNDS / 3, "most mutations should reach the parser"


def test_a_start_with_too_many_digits_costs_only_the_start(tmp_path):
    warehouse = ingested(tmp_path, {"trace": Run().scrape().replace(START, START[:14] + "9" * 40)})
    assert rows(warehouse, "runs", "started_at", "n_turns") == [(None, 3)]
