"""Rebuilding damaged parts: the parsed tables from the stored accounts, and the accounts from their files."""

from collections import Counter
from dataclasses import dataclass, field

from pipeline.ingest.assembling.assembly import RUN_TABLES
from pipeline.ingest.assembling.ledger import Ledger
from pipeline.ingest.ingestion import read_again
from pipeline.store import Store, Transaction
from pipeline.store.damage import Depth, damaged_parts
from pipeline.store.layout import ACCOUNTS

_DERIVED = {*RUN_TABLES, "kernels", "problems", "problem_sets"}


@dataclass
class RepairReport:
    damaged: list[str] = field(default_factory=list)
    """The parts that were damaged or missing, by their paths in the warehouse."""
    lost: dict[str, int] = field(default_factory=dict)
    """By table, how many rows could not be rebuilt."""


def repair(store: Store) -> RepairReport:
    report, before, tables = RepairReport(), Counter[str](), set[str]()

    def set_aside(transaction: Transaction) -> None:
        for table, part in transaction.parts():
            before[table] += part.rows
        for table, part in list(damaged_parts(transaction, Depth.CONTENT)):
            report.damaged.append(f"{table}/{part.name}")
            tables.add(table)
            transaction.set_aside(table, part)
        if (
            ACCOUNTS in tables
        ):  # no run may outlive its account, and these parts may be all that is left of one
            for table, part in transaction.parts():
                if table in RUN_TABLES:
                    transaction.set_aside(table, part)

    with store.write(set_aside) as transaction:
        if tables & {*_DERIVED, ACCOUNTS}:
            Ledger(transaction).rebuild()
        if tables & {ACCOUNTS, "sources"}:
            read_again(transaction)
        report.lost = {
            t: rows - transaction.count(t) for t, rows in before.items() if rows > transaction.count(t)
        }
    return report
