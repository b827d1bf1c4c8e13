"""Taking in another warehouse."""

from dataclasses import dataclass

from pipeline.ingest.assembling.ledger import Ledger, entry_of
from pipeline.ingest.editing.renames import adopt
from pipeline.store import Snapshot, Transaction
from pipeline.store.layout import ACCOUNTS, STAMPS, StoredAccount
from schemas.tables import OF_A_VERIFICATION


@dataclass(frozen=True)
class MergeReport:
    runs_added: int
    verifications_added: int


def merge(into: Transaction, other: Snapshot) -> MergeReport:
    runs, verifications = into.count("runs"), into.count("verifications")
    known = {row["verification_id"] for row in into.rows("verifications", ["verification_id"])}
    fresh = [row for row in other.rows("verifications") if row["verification_id"] not in known]
    into.append("verifications", fresh)
    fresh_ids = {row["verification_id"] for row in fresh}
    for table in OF_A_VERIFICATION:
        into.append(table, other.rows(table, where=("verification_id", fresh_ids)))

    adopt(into, other)
    ledger = Ledger(into)
    sources = {row["path"]: row for row in other.rows("sources")}
    ours = {row["path"]: row["source_id"] for row in into.rows("sources", ["path", "source_id"])}
    copies = set(ours.values())
    superseded = {former for entry in ledger.entries.values() for former in entry.former_ids}
    taken = {
        path: row for path, row in sources.items() if path not in ours and row["source_id"] not in copies
    }
    for chunk in other.scan(ACCOUNTS):
        added: list[StoredAccount] = []
        dropped: set[str] = set()
        for row in chunk.to_pylist():
            entry, source = entry_of(row), sources[row["path"]]
            same_file = source["source_id"] in copies and ledger.knows(entry.identity.account_id)
            known_entry = ledger.entries.get(entry.entry_id)
            # An agent's log keeps its id as it grows.
            has_grown = known_entry and (entry.identity.tokens or 0) > (known_entry.identity.tokens or 0)
            if same_file or entry.identity.account_id in superseded or (known_entry and not has_grown):
                continue
            # Their file grew from ours, or is another file that has the same path on their machine.
            older = {old.entry_id for old in ledger.at(entry.path) if old.identity.account_id in entry.ids}
            if entry.path in ours and not older and ours[entry.path] != source["source_id"]:
                row["path"] = f"{entry.path} ({source['source_id']})"
            dropped |= older
            taken[row["path"]] = {**source, "path": row["path"]}
            added.append(StoredAccount(**row))
        if added:
            ledger.change(dropped, added)
    for table in ("sources", STAMPS):
        into.delete(table, ("path", taken.keys()))
    into.append("sources", taken.values())

    # Code that was verified there comes along even if no run holds it any more.
    for table, column in (("kernels", "kernel_id"), ("problems", "reference_id")):
        ids = {row[column] for row in fresh if row[column]}
        ids -= {row[column] for row in into.rows(table, [column], (column, ids))}
        into.append(table, other.rows(table, where=(column, ids)))
    return MergeReport(into.count("runs") - runs, into.count("verifications") - verifications)
