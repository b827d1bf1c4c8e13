"""The stored accounts, and keeping the public tables equal to what follows from them."""

import json
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any

from pydantic import TypeAdapter

from pipeline.ingest.accounts.account import Account
from pipeline.ingest.assembling.assembly import RUN_TABLES, Row, code_quality, run_rows
from pipeline.ingest.assembling.identity import (
    Entry,
    Identity,
    Subject,
    continues,
    group,
    identity_of,
    link_keys,
)
from pipeline.store import Transaction
from pipeline.store.layout import ACCOUNTS, RENAMES, StoredAccount
from schemas import Kernel, Problem
from schemas.code import Code
from schemas.ids import content_id

_CODE_TABLES: dict[str, tuple[str, type[Code]]] = {
    "kernels": ("kernel_id", Kernel),
    "problems": ("reference_id", Problem),
}
_RUNS_AT_ONCE = 250
_AS_JSON = TypeAdapter(Account)  # it gives bytes, where `model_dump_json` would decode them
INDEX_COLUMNS = ("entry_id", "path", "former_ids", "identity")


def pack(path: str, accounts: Iterable[Account]) -> list[StoredAccount]:
    stored = []
    occurrences: defaultdict[str, int] = defaultdict(int)
    for account in accounts:
        identity = identity_of(account)
        occurrences[identity.account_id] += 1
        if repeats := occurrences[identity.account_id] - 1:
            identity = identity_of(account, repeats)
        stored.append(
            StoredAccount(
                entry_id=content_id(path, identity.account_id),
                path=path,
                former_ids=[],
                identity=json.dumps(identity),
                code_ids=sorted({code_id for _, code_id in _code_in([account])}),
                payload=_AS_JSON.dump_json(account, exclude_defaults=True),
            )
        )
    return stored


class Ledger:
    def __init__(self, transaction: Transaction, *, for_new_runs: bool = False) -> None:
        """`for_new_runs` saves reading the stored accounts, if none of them can tell of a run that is to be added."""
        self._transaction = transaction
        self.entries: dict[str, Entry] = {}
        self._by_path: defaultdict[str, set[str]] = defaultdict(set)
        self._by_key: defaultdict[Hashable, list[str]] = defaultdict(list)
        for row in () if for_new_runs else transaction.rows(ACCOUNTS, INDEX_COLUMNS):
            self._index(entry_of(row))

    def at(self, path: str) -> list[Entry]:
        return [self.entries[entry_id] for entry_id in sorted(self._by_path.get(path, ()))]

    def knows(self, account_id: str) -> bool:
        return bool(self._by_key.get(account_id))

    def replace(self, paths: Collection[str], accounts: Sequence[StoredAccount]) -> None:
        """Put `accounts` in place of whatever the files at `paths` said before."""
        self.change(
            {entry.entry_id for path in paths for entry in self.at(path)}, self._with_lineage(accounts)
        )

    def change(self, dropped: Collection[str], added: Sequence[StoredAccount]) -> None:
        arriving = [entry_of(vars(stored)) for stored in added]
        affected = self._connected([*arriving, *(self.entries[entry_id] for entry_id in dropped)])
        before = group(affected)
        after = group([*(entry for entry in affected if entry.entry_id not in dropped), *arriving])
        unchanged = {members for members in set(before) & set(after) if members.isdisjoint(dropped)}
        outdated = [
            self.entries[member] for members in before if members not in unchanged for member in members
        ]
        for table in RUN_TABLES:
            self._transaction.delete(table, ("run_id", {entry.identity.account_id for entry in outdated}))

        accounts = self._load([entry.entry_id for entry in outdated])
        departed = [accounts.pop(entry_id) for entry_id in dropped]
        arrived = {stored.entry_id: _unpack(stored.payload) for stored in added}
        accounts |= arrived
        self._transaction.delete(ACCOUNTS, ("entry_id", dropped))
        self._transaction.append(ACCOUNTS, map(vars, added))
        for entry_id in dropped:
            self._unindex(entry_id)
        for entry in arriving:
            self._index(entry)

        self._derive([members for members in after if members not in unchanged], accounts)
        self._update_code(list(arrived.values()), departed)
        self._update_problem_sets(list(arrived.values()), departed)

    def derive_again(self, run_ids: Collection[str]) -> None:
        """Derives these runs' rows again, after an alias has changed."""
        wanted = set(run_ids)
        own = {key: entry for key, entry in self.entries.items() if entry.identity.account_id in wanted}
        groups = [members for members in group(self._connected(list(own.values()))) if members & own.keys()]
        for table in RUN_TABLES:
            self._transaction.delete(table, ("run_id", wanted))
        self._derive(groups, self._load([member for members in groups for member in members]))

    def rebuild(self) -> None:
        """Every public row that follows from the accounts, a batch of runs at a time."""
        groups = group(list(self.entries.values()))
        for start in range(0, len(groups), _RUNS_AT_ONCE):
            entry_ids = [member for members in groups[start : start + _RUNS_AT_ONCE] for member in members]
            for table in RUN_TABLES:
                self._transaction.delete(
                    table, ("run_id", {self.entries[e].identity.account_id for e in entry_ids})
                )
            self._derive(groups[start : start + _RUNS_AT_ONCE], accounts := self._load(entry_ids))
            self._update_code(list(accounts.values()), [])
            self._update_problem_sets(list(accounts.values()), [])

    def _derive(self, groups: list[frozenset[str]], accounts: dict[str, Account]) -> None:
        rows: defaultdict[str, list[Row]] = defaultdict(list)
        for members in groups:
            for table, row in run_rows([(self.entries[member], accounts[member]) for member in members]):
                rows[table].append(row)
        aliases = {(row["column"], row["old"]): row["new"] for row in self._transaction.rows(RENAMES)}
        for column in {column for column, _ in aliases}:
            for run in rows["runs"]:
                run[column] = aliases.get((column, (run[column] or "").lower()), run[column])
        for table, table_rows in rows.items():
            self._transaction.append(table, table_rows)

    def _update_problem_sets(self, arrived: list[Account], departed: list[Account]) -> None:
        """Keeps the problem sets that some run names, and drops the others."""
        offered = {
            a.problem_set.problem_set_id: a.problem_set for a in (*departed, *arrived) if a.problem_set
        }
        if offered:
            named = self._transaction.rows("runs", ["problem_set_id"], ("problem_set_id", offered.keys()))
            self._transaction.delete("problem_sets", ("problem_set_id", offered.keys()))
            kept = sorted({row["problem_set_id"] for row in named})
            self._transaction.append("problem_sets", (vars(offered[set_id]) for set_id in kept))

    def _with_lineage(self, accounts: Sequence[StoredAccount]) -> list[StoredAccount]:
        """Hand each run's earlier ids on to its account in the new version of the file."""
        new: defaultdict[str, list[Entry]] = defaultdict(list)
        for stored in accounts:
            new[stored.path].append(entry_of(vars(stored)))
        inherited: dict[str, list[str]] = {}
        for path, entries in new.items():
            for old, heir in _successions(self.at(path), entries):
                inherited[heir.entry_id] = sorted(set(old.ids) - {heir.identity.account_id})
        return [s.model_copy(update={"former_ids": inherited.get(s.entry_id, [])}) for s in accounts]

    def _connected(self, seeds: list[Entry]) -> list[Entry]:
        """The stored entries whose grouping the seeds can change."""
        found: set[str] = set()
        seen_keys: set[Hashable] = set()
        while seeds:
            for key in link_keys(seeds.pop()):
                if key not in seen_keys:
                    seen_keys.add(key)
                    fresh = set(self._by_key.get(key, ())) - found
                    found |= fresh
                    seeds += (self.entries[entry_id] for entry_id in fresh)
        return [self.entries[entry_id] for entry_id in found]

    def _update_code(self, arrived: list[Account], departed: list[Account]) -> None:
        """Keep the best copy of all code that an account holds, or that was verified."""
        offered = _code_in(arrived)
        withdrawn = {key for key, code in _code_in(departed).items() if offered.get(key) != code}
        if withdrawn:
            ids = {code_id for _, code_id in withdrawn}
            holders = self._transaction.rows(ACCOUNTS, ["entry_id", "code_ids"])
            remaining = self._load(
                [row["entry_id"] for row in holders if not ids.isdisjoint(row["code_ids"])]
            )
            offered |= {key: code for key, code in _code_in(remaining.values()).items() if key in withdrawn}
        for table, (column, record) in _CODE_TABLES.items():
            wanted = {code_id: code for (home, code_id), code in offered.items() if home == table}
            stale = {code_id for home, code_id in withdrawn if home == table}
            if orphans := stale - wanted.keys():
                stale -= {
                    row[column]
                    for row in self._transaction.rows("verifications", [column], (column, orphans))
                }
            for row in self._transaction.rows(table, where=(column, wanted.keys() - stale)):
                if _rank(record(**row)) <= _rank(wanted[row[column]]):
                    del wanted[row[column]]
                else:
                    stale.add(row[column])
            self._transaction.delete(table, (column, stale))
            self._transaction.append(table, (code.model_dump() for code in wanted.values()))

    def _load(self, entry_ids: Collection[str]) -> dict[str, Account]:
        rows = self._transaction.rows(ACCOUNTS, ["entry_id", "payload"], ("entry_id", entry_ids))
        return {row["entry_id"]: _unpack(row["payload"]) for row in rows}

    def _index(self, entry: Entry) -> None:
        self.entries[entry.entry_id] = entry
        self._by_path[entry.path].add(entry.entry_id)
        for key in link_keys(entry):
            self._by_key[key].append(entry.entry_id)

    def _unindex(self, entry_id: str) -> None:
        entry = self.entries.pop(entry_id)
        self._by_path[entry.path].remove(entry_id)
        for key in link_keys(entry):
            self._by_key[key].remove(entry_id)


def entry_of(row: dict[str, Any]) -> Entry:
    account_id, subject, *rest = json.loads(row["identity"])
    return Entry(
        row["entry_id"], row["path"], row["former_ids"], Identity(account_id, Subject(*subject), *rest)
    )


def _successions(old: list[Entry], new: list[Entry]) -> Iterable[tuple[Entry, Entry]]:
    """Pair the runs of two versions of one file: those that are unchanged, then the rest by their names."""
    unclaimed = {entry.entry_id: entry for entry in new}
    changed = []
    for entry in old:
        if heir := unclaimed.pop(entry.entry_id, None):
            yield entry, heir
        else:
            changed.append(entry)
    by_name: defaultdict[str, list[Entry]] = defaultdict(list)
    for entry in unclaimed.values():
        by_name[repr((entry.identity.sweeps, entry.identity.subject))].append(entry)
    for entry in changed:
        alone = len(changed) == len(unclaimed) == 1
        heirs = (
            list(unclaimed.values())
            if alone
            else by_name[repr((entry.identity.sweeps, entry.identity.subject))]
        )
        if heirs and continues(entry.identity, heirs[0].identity):
            yield entry, heirs.pop(0)


def _unpack(payload: bytes) -> Account:
    return Account.model_validate_json(payload)


def _code_in(accounts: Iterable[Account]) -> dict[tuple[str, str], Code]:
    """The best copy of each piece of code, by table and id."""
    best: dict[tuple[str, str], Code] = {}
    for account in accounts:
        pieces: list[tuple[tuple[str, str], Code]] = [(("kernels", k.kernel_id), k) for k in account.kernels]
        if account.problem:
            pieces.append((("problems", account.problem.reference_id), account.problem))
        for key, code in pieces:
            best[key] = min(best.get(key, code), code, key=_rank)
    return best


def _rank(code: Code) -> tuple[object, ...]:
    return *code_quality(code), code.source, code.damage or ""
