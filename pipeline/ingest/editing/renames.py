"""Stored aliases for the names of models, sweeps and hardware."""

from pipeline.errors import UsageError
from pipeline.ingest.assembling.ledger import Ledger
from pipeline.runs import matching
from pipeline.store import Snapshot, Transaction
from pipeline.store.layout import RENAMES, Rename

COLUMNS = ("model", "sweep", "hardware")


def renames_in(snapshot: Snapshot) -> list[Rename]:
    return sorted(
        (Rename(**row) for row in snapshot.rows(RENAMES)), key=lambda alias: (alias.column, alias.old)
    )


def runs_to_rename(snapshot: Snapshot, column: str, old: str, new: str) -> list[str]:
    """The runs that show the name `old`. If it has an alias already, that is the name which its runs show."""
    if column not in COLUMNS:
        raise UsageError(f"The columns that can be renamed are {', '.join(COLUMNS)}.")
    if not new.strip():
        raise UsageError("The new name is empty.")
    aliases = [
        alias.new for alias in renames_in(snapshot) if (alias.column, alias.old) == (column, old.lower())
    ]
    run_ids = [row["run_id"] for row in matching(snapshot, {column: [old, *aliases]}, ["run_id"])]
    if not run_ids and not aliases:
        known = sorted({row[column] for row in snapshot.rows("runs", [column])} - {None})
        raise UsageError(f"No run has the {column} {old!r}. There are: {', '.join(known[:20]) or 'none'}.")
    return run_ids


def rename(transaction: Transaction, column: str, old: str, new: str) -> int:
    """Returns how many runs changed. Renaming a name to itself drops its alias."""
    run_ids = runs_to_rename(transaction, column, old, new)
    before = _names(transaction, column, run_ids)
    aliases = {alias.old: alias.new for alias in renames_in(transaction) if alias.column == column}
    undoes = old == new and old.lower() in aliases
    aliases = {given: new if shown.lower() == old.lower() else shown for given, shown in aliases.items()}
    aliases[old.lower()] = new
    if undoes:
        del aliases[old.lower()]
    transaction.delete(RENAMES, ("column", [column]))
    transaction.append(RENAMES, (vars(Rename(column=column, old=o, new=n)) for o, n in aliases.items()))
    Ledger(transaction).derive_again(run_ids)
    return len(_names(transaction, column, run_ids) - before)


def adopt(into: Transaction, other: Snapshot) -> None:
    """Takes in another warehouse's aliases, for the names that have none here."""
    ours = {(alias.column, alias.old) for alias in renames_in(into)}
    if fresh := [alias for alias in renames_in(other) if (alias.column, alias.old) not in ours]:
        into.append(RENAMES, map(vars, fresh))
        runs = (row for alias in fresh for row in matching(into, {alias.column: [alias.old]}, ["run_id"]))
        Ledger(into).derive_again({row["run_id"] for row in runs})


def _names(snapshot: Snapshot, column: str, run_ids: list[str]) -> set[tuple[str, str]]:
    return {
        (row["run_id"], row[column]) for row in snapshot.rows("runs", ["run_id", column], ("run_id", run_ids))
    }
