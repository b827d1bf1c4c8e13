"""Files that tell of no run by themselves, and are read along with those that do."""

from pipeline.ingest.accounts.account import Reading
from pipeline.ingest.benchmarks.baselines import is_baseline_name
from pipeline.ingest.reading.document import Document

_NAMES = ("generation_config.yaml", "reward.json", "reward.txt")


def recognises(document: Document) -> bool:
    return document.file.name.lower() in _NAMES or is_baseline_name(document.file.name)


def read(document: Document) -> Reading:
    if document.file.suffix.lower() == ".json" and not document.root:
        return Reading.skipped("not valid JSON, so the runs beside it go without it")
    return Reading()
