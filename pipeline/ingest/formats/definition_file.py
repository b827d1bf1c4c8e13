"""A definition or a file of workloads. It tells of no run, and is read here only so that its faults are reported."""

from pipeline.ingest.accounts.account import Reading
from pipeline.ingest.benchmarks.definitions import (
    definition_at,
    is_definition,
    is_workload_line,
    workload_lines,
)
from pipeline.ingest.reading.document import Document
from reverify.contracts.definitions import DEFINITION


def recognises(document: Document) -> bool:
    is_named = document.file.name.lower() == DEFINITION and '"axes"' in document.text
    has_no_results = not any(record.get("evaluation") for record in document.json.records)
    return is_named or is_definition(document.root) or (is_workload_line(document.root) and has_no_results)


def read(document: Document) -> Reading:
    if is_workload_line(document.root):
        workload_lines(document)
    else:
        definition_at(document, document).problem(document)
    return Reading()
