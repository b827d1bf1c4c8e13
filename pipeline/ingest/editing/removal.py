"""Taking runs out. Their verifications stay."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from pipeline.errors import UsageError
from pipeline.ingest.assembling.ledger import INDEX_COLUMNS, Ledger, entry_of
from pipeline.ingest.benchmarks.baselines import is_baseline_name
from pipeline.ingest.reading.walk import MEMBER_MARK
from pipeline.runs import Filters, matching, resolve
from pipeline.store import Snapshot, Transaction
from pipeline.store.layout import ACCOUNTS, STAMPS


class Removal(NamedTuple):
    run_ids: set[str]
    """The runs that go. One that other files tell of too loses only what the removed files said."""
    entry_ids: set[str]
    paths: set[str]
    """The files that are forgotten, if nothing of them is left."""

    @property
    def has_baselines(self) -> bool:
        return any(map(is_baseline_name, self.paths))


def plan_removal(snapshot: Snapshot, runs: Sequence[str], filters: Filters, source: Path | None) -> Removal:
    """The named runs, and those that meet every one of the other conditions."""
    if not (runs or filters or source):
        raise UsageError("Name the runs to remove, or a sweep, a model or a source.")
    for column, values in filters.items():
        if not next(matching(snapshot, {column: values}, ["run_id"]), None):
            raise UsageError(f"No run is of the {column} {values[0]!r}.")
    named = set(resolve(snapshot, runs))
    chosen = (
        {row["run_id"] for row in matching(snapshot, filters, ["run_id"])} if filters or source else set()
    )
    under = _sources_under(snapshot, source) if source else None
    run_of = {row["alias"]: row["run_id"] for row in snapshot.rows("run_aliases")}
    goes: defaultdict[str, list[bool]] = defaultdict(list)
    entry_ids, paths = set(), set() if filters else set(under or ())
    for entry in map(entry_of, snapshot.rows(ACCOUNTS, INDEX_COLUMNS)):
        run_id = run_of[entry.identity.account_id]
        goes[run_id].append(run_id in named or (run_id in chosen and (under is None or entry.path in under)))
        if goes[run_id][-1]:
            entry_ids.add(entry.entry_id)
            paths.add(entry.path)
    return Removal({run_id for run_id, entries in goes.items() if all(entries)}, entry_ids, paths)


def remove(transaction: Transaction, removal: Removal) -> None:
    """Removes the runs. Their files' stamps are dropped too, so that ingesting those again brings the runs back."""
    ledger = Ledger(transaction)
    ledger.change(removal.entry_ids, [])
    transaction.delete(STAMPS, ("path", {path.partition(MEMBER_MARK)[0] for path in removal.paths}))
    transaction.delete("sources", ("path", {path for path in removal.paths if not ledger.at(path)}))


def _sources_under(snapshot: Snapshot, source: Path) -> Collection[str]:
    """The sources at this path: one file, or all in a folder or an archive. The path need not exist any more."""
    names = {str(source.resolve()), str(source.parent.resolve() / source.name)}
    folders = tuple(name.rstrip("/") + mark for name in names for mark in ("/", MEMBER_MARK))
    paths = (row["path"] for row in snapshot.rows("sources", ["path"]))
    if not (under := {path for path in paths if path in names or path.startswith(folders)}):
        raise UsageError(
            f"Nothing was ingested from {source}. `pipeline sql 'FROM sources'` lists the files."
        )
    return under
