"""GPU MODE's files: a task's task.yml, a submission, and the `key: value` lines that its evaluation prints.

A submission's results are those in a file of the same name with another suffix, or in results.txt beside submission.py.
"""

import re
from collections.abc import Mapping

from pipeline.ingest.accounts.account import Account, Exactness, Reading, UnreadableError
from pipeline.ingest.accounts.code import kernel_of
from pipeline.ingest.benchmarks import gpumode
from pipeline.ingest.reading.document import Content, Document
from schemas import Harness, Run
from schemas.ids import content_id
from schemas.traces import ExtraColumn

_LINE = re.compile(r"^(check|[\w-]+-count|(?:test|benchmark)\.\d+\.\w+): (.*)$", re.MULTILINE)
_SUFFIXES = (".txt", ".log", ".out", ".json")
_NO_SUBMISSIONS = ("template.py", "eval.py", "reference.py")
_FOLDERS = {"correct": "correct", "wrong": "incorrect"}


def recognises(document: Document) -> bool:
    name = document.file.name.lower()
    if name.endswith(".py"):
        return name not in _NO_SUBMISSIONS and gpumode.SUBMISSION.search(document.text) is not None
    return (name == gpumode.TASK and "@SUBMISSION@" in document.text) or bool(_result_in(document))


def read(document: Document) -> Reading:
    if document.file.name.lower() == gpumode.TASK:
        gpumode.task_in(document, document.file.parent)
        return Reading()
    if document.file.suffix.lower() != ".py":
        names = (f"{document.file.stem}.py", "submission.py")
        has_code = any(document.look_for(document.file.parent, name) for name in names)
        why = f"GPU MODE's results, with no {' or '.join(names)} beside them"
        return Reading() if has_code else Reading.skipped(why)
    header = gpumode.header_of(document.text)
    try:
        task, note = gpumode.task_for(document, header.get("leaderboard")), None
    except UnreadableError as error:
        task, note = None, f"it is stored without its problem: {error}"
    results = _results_beside(document)
    if not (task or note):
        note = "its task was not found; name the task's folder with --problems"
        if not (header or results):
            return Reading.skipped(f"a submission to GPU MODE, but {note}")
    result, kernel = _result_in(results) if results else {}, kernel_of(document.text)
    name = task.name if task else header.get("leaderboard")
    run = Run(
        run_id=content_id("gpumode", name, document.file.name, kernel.kernel_id, document.options.defaults),
        harness=Harness.GPUMODE,
        problem_name=name,
        hardware=header.get("gpu") if result else None,
        claimed_outcome=_FOLDERS.get(document.file.parent.name.lower()),
        reference_id=task and task.problem.reference_id,
        final_kernel_id=kernel.kernel_id,
        extra=[ExtraColumn(name="file_name", value=document.file.name)],
    )
    source_ids = [document.cite(results)] if results else []
    account = Account(
        exactness=Exactness.NATIVE,
        run=run.model_copy(update=gpumode.result_columns(result)),
        claims=[
            claim.model_copy(update={"source_id": source_ids[0]}) for claim in gpumode.result_claims(result)
        ],
        kernels=[kernel],
        problem=task and task.problem,
        source_ids=source_ids,
    )
    return Reading.of([account], note=note)


def _result_in(content: Content) -> Mapping[str, object]:
    """Empty unless the file is an evaluation's output, and no more than a little else."""
    if content.root or content.file.suffix.lower() not in _SUFFIXES or "-count: " not in content.text[:5000]:
        result: dict[str, object] = content.root
    else:
        result = dict(_LINE.findall(content.text))
    return result if "check" in result and result.keys() & {"test-count", "benchmark-count"} else {}


def _results_beside(document: Document) -> Content | None:
    stems = [
        document.file.stem,
        *(["results", "result"] if document.file.stem.lower() == "submission" else []),
    ]
    found = (document.beside(document.file.parent, stem + suffix) for stem in stems for suffix in _SUFFIXES)
    return next((content for content in found if content and _result_in(content)), None)
