"""PopcornBench's `label_fixes.jsonl`: failed runs that were later called correct, since some earlier call passed."""

import re
from typing import Any

from pipeline.ingest.accounts.account import Account, Exactness, Reading, UnreadableError
from pipeline.ingest.accounts.values import as_dicts, as_int, as_keyword, as_text
from pipeline.ingest.benchmarks.evaluation import claim_of
from pipeline.ingest.reading.document import Document
from schemas import Harness, Run

_FILE = re.compile(r"(?:.*/)?runs/([^/]+)/(?:([^/]+)/)?[^/]+/level_(\d+)_problem_\d+[^/]*", re.IGNORECASE)
_FILE_ELSEWHERE = re.compile(
    r"(?:.*?/)??([^/]+)/(?:(popcorn2?|original|\w+_stub)/)?[^/]+/level_(\d+)_problem_\d+[^/]*"
)


def recognises(document: Document) -> bool:
    return any({"file", "original_outcome"} <= record.keys() for record in document.json.records[:1])


def read(document: Document) -> Reading:
    records = as_dicts(document.json.whole_records)
    return Reading.of([_account(record) for record in records], shortfall=document.json.shortfall)


def _account(record: dict[str, Any]) -> Account:
    file = str(record.get("file")).replace("\\", "/")
    if not (match := _FILE.fullmatch(file) or _FILE_ELSEWHERE.fullmatch(file)):
        raise UnreadableError(f"{file!r} is not the path of a trajectory, so it names no sweep or level")
    run = Run(
        sweep=match[1],
        harness=Harness.POPCORNBENCH,
        variant=match[2],
        model=as_text(record.get("model")),
        level=as_int(match[3]),
        problem_id=as_int(record.get("problem_id")),
        claimed_outcome="correct",
        relabelled=True,
        original_outcome=as_keyword(record.get("original_outcome")) or None,
    )
    claims = list(claim_of("relabelled_for_turn", record.get("passing_turn")))
    return Account(exactness=Exactness.CORRECTION, run=run, claims=claims)
