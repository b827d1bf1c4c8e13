"""The other files of a problem's folder, and the blobs of its workloads. They are read along with its solutions."""

from pipeline.ingest.accounts.account import Reading
from pipeline.ingest.benchmarks import gpumode, kernelbench_com
from pipeline.ingest.reading.document import Document
from reverify.contracts.definitions import DEFINITION

_MARKS = {DEFINITION, gpumode.TASK, kernelbench_com.SETTINGS}


def recognises(document: Document) -> bool:
    is_blob = document.file.suffix.lower() == ".safetensors"
    return is_blob or not _MARKS.isdisjoint(document.glance(document.file.parent))


def read(document: Document) -> Reading:
    return Reading()
