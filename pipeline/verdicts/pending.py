"""Which kernels still lack a verdict."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.runs import Filters, matching
from pipeline.store import Snapshot
from reverify import Settings, blobs
from reverify.dependencies import is_here
from reverify.toolchain import Toolchain
from schemas import Damage, Fidelity, Harness, Kernel, Precision, Problem, Reason, Solution, Verdict

_MOST_TRIES = 3
_PASSING_TROUBLES = (Reason.OUT_OF_MEMORY, Reason.VERIFIER_ERROR)


class CodeSummary(NamedTuple):
    """A kernel or a reference, without its text."""

    id: str
    hash: str
    fidelity: Fidelity
    ambiguous: bool
    damage: Damage | None

    @property
    def doubt(self) -> tuple[int, bool]:
        return list(Fidelity).index(self.fidelity), self.ambiguous


@dataclass
class Task:
    """One verification to make, for however many runs share the code."""

    kernel: CodeSummary
    reference: CodeSummary | None
    precision: Precision | None
    harness: Harness
    """The runs' own."""
    run_ids: list[str] = field(default_factory=list)

    @property
    def key(self) -> tuple[str, str | None, str | None, str]:
        return self.kernel.hash, self.reference and self.reference.hash, self.precision, self.harness


def tasks_for(snapshot: Snapshot, filters: Filters, *, all_attempts: bool) -> list[Task]:
    """Submitted kernels come first, and a problem's kernels together."""
    runs = {
        r["run_id"]: r
        for r in matching(
            snapshot, filters, ["run_id", "final_kernel_id", "reference_id", "precision", "harness"]
        )
    }
    tried = [(run_id, run["final_kernel_id"]) for run_id, run in runs.items()]
    tried.sort(key=lambda pair: (runs[pair[0]]["reference_id"] or "", pair[0]))
    if all_attempts:
        calls = snapshot.rows("tool_calls", ["run_id", "kernel_id"], ("run_id", runs.keys()))
        tried += sorted((call["run_id"], call["kernel_id"]) for call in calls if call["kernel_id"])
    kernels = _described(snapshot, "kernels", "kernel_id", {kernel_id for _, kernel_id in tried if kernel_id})
    references = _described(
        snapshot, "problems", "reference_id", {r["reference_id"] for r in runs.values()} - {None}
    )
    tasks: dict[object, Task] = {}
    for run_id, kernel_id in dict.fromkeys(tried):
        if kernel_id:
            stated = runs[run_id]["precision"]
            precision = Precision(stated) if stated in list(Precision) else None
            harness = Harness(runs[run_id]["harness"] or Harness.KERNELBENCH)
            task = Task(kernels[kernel_id], references.get(runs[run_id]["reference_id"]), precision, harness)
            known = tasks.setdefault((task.key, task.kernel.damage is Damage.EDITS_LOST), task)
            known.kernel = min(known.kernel, task.kernel, key=lambda code: code.doubt)
            known.run_ids.append(run_id)
    return list(tasks.values())


def still_pending(
    snapshot: Snapshot, tasks: list[Task], settings: Settings, devices: Collection[str]
) -> list[Task]:
    key = ("kernel_hash", "reference_hash", "requested_precision", "harness")
    columns = [*key, "requested_harness", "settings_id", "verdict", "reason", "missing", "search_s"]
    earlier: defaultdict[object, list[dict[str, Any]]] = defaultdict(list)
    for row in snapshot.rows("verifications", columns, ("device", devices)):
        if row["settings_id"] == settings.settings_id:
            earlier[tuple(row[column] for column in key)].append(row)

    is_here_now = cache(lambda missing: is_here(missing, Toolchain()))

    def blob_is_here(reference_id: str | None, path: str) -> bool:
        rows = snapshot.rows("problems", ["blob_folder"], ("reference_id", [reference_id or ""]))
        return bool(
            blobs.find(path, [*settings.blobs, *(Path(r["blob_folder"]) for r in rows if r["blob_folder"])])
        )

    def is_unsearched(rows: list[dict[str, Any]]) -> bool:
        decided = [row for row in rows if row["verdict"] != Verdict.INCONCLUSIVE]
        lacks = (
            r["verdict"] == Verdict.VERIFIED and (r["search_s"] or 0) < settings.search_s for r in decided
        )
        return bool(decided) and all(lacks)

    def is_pending(task: Task) -> bool:
        on_these_terms = earlier[*task.key[:-1], settings.harness or task.harness]
        rows = [row for row in on_these_terms if row["requested_harness"] in (None, task.harness)]
        if is_unsearched(rows):
            return True
        return all(_cause_is_gone(row, task, len(rows), is_here_now, blob_is_here) for row in rows)

    return list(filter(is_pending, tasks))


def _cause_is_gone(
    row: dict[str, Any],
    task: Task,
    tries: int,
    is_here_now: Callable[[str], bool],
    blob_is_here: Callable[[str | None, str], bool],
) -> bool:
    """Whether what made a verdict inconclusive is gone.

    Another reference, text or device makes another task, so those need no check here.
    """
    if row["verdict"] != Verdict.INCONCLUSIVE:
        return False
    if row["reason"] in (Reason.BUILT_ONLY, Reason.CHECKED_ONLY):
        return True
    if row["reason"] == Reason.MISSING_BLOB:
        return blob_is_here(task.reference and task.reference.id, row["missing"])
    if missing := row["missing"]:
        return tries < _MOST_TRIES and is_here_now(missing)
    if row["reason"] in (Reason.UNCERTAIN_RESTORATION, Reason.DAMAGED_SOURCE):
        return tries == 1 and all(
            code.fidelity is Fidelity.EXACT for code in (task.kernel, task.reference) if code
        )
    return row["reason"] in _PASSING_TROUBLES and tries < _MOST_TRIES


def _described(snapshot: Snapshot, table: str, column: str, ids: set[str]) -> dict[str, CodeSummary]:
    """Summaries of the code. Exact code's hash is its id, so only the other code has to be read."""
    rows = list(snapshot.rows(table, [column, "fidelity", "ambiguous", "damage"], (column, ids)))
    inexact = {row[column] for row in rows if row["fidelity"] != Fidelity.EXACT}
    hashes = {
        row[column]: solution_in(row).kernel_id
        if table == "kernels"
        else Problem(**row).id_with(row["source"])
        for row in snapshot.rows(table, where=(column, inexact))
    }
    return {
        row[column]: CodeSummary(
            row[column],
            hashes.get(row[column], row[column]),
            Fidelity(row["fidelity"]),
            row["ambiguous"],
            row["damage"] and Damage(row["damage"]),
        )
        for row in rows
    }


def solution_in(row: dict[str, Any]) -> Solution:
    kernel = Kernel(**row)
    return Solution.of(kernel.source, kernel.files or (), kernel.spec)
