"""One kernel of a KernelBench run folder. Only the file's name says which problem and sample it is."""

from pipeline.ingest.accounts.account import Reading
from pipeline.ingest.benchmarks.run_folder import KERNEL_FILE, RESULTS_FILE, RunFolder
from pipeline.ingest.reading.document import Document


def recognises(document: Document) -> bool:
    return KERNEL_FILE.fullmatch(document.file.name) is not None and document.is_text


def read(document: Document) -> Reading:
    match = KERNEL_FILE.fullmatch(document.file.name)
    assert match
    level, problem_id, sample_id = map(int, match.groups())
    folder = RunFolder(document)
    account = folder.account(level, problem_id, sample_id, document.text)
    # The results speak for the whole folder. Without them, its first kernel does.
    unevaluated = document.look_for(document.file.parent, RESULTS_FILE) is None
    speaks = unevaluated and folder.first_kernel == document.file.name.lower()
    return Reading.of([account], note=folder.version_warning() if speaks else None)
