"""One run's rows, from all the accounts of it."""

from collections.abc import Iterator, Sequence
from typing import Any

from pipeline.ingest.accounts.account import Account
from pipeline.ingest.accounts.code import squashed
from pipeline.ingest.accounts.values import as_precision
from pipeline.ingest.assembling.identity import Entry
from pipeline.problem_files import problem_key
from schemas import Fidelity, Run
from schemas.code import Code
from schemas.ids import content_id

RUN_TABLES = ("runs", "run_sources", "run_aliases", "subagents", "prompts", "turns", "tool_calls", "claims")
_FIDELITIES = list(Fidelity)

Row = dict[str, Any]


def run_rows(told: Sequence[tuple[Entry, Account]]) -> Iterator[tuple[str, Row]]:
    """Each row with its table. Every column comes from the most exact account that has it."""
    told = sorted(told, key=_precedence)
    accounts = [account for _, account in told]
    run_id = told[0][0].identity.account_id
    yield "runs", {**_run_columns(accounts), "run_id": run_id}
    for alias in sorted({alias for entry, _ in told for alias in entry.ids}):
        yield "run_aliases", {"alias": alias, "run_id": run_id}
    for rank, source_id in enumerate(dict.fromkeys(s for account in accounts for s in account.source_ids)):
        yield "run_sources", {"run_id": run_id, "source_id": source_id, "exactness_rank": rank}
    if parent := next((account.parent_run_id for account in accounts if account.parent_run_id), None):
        yield "subagents", {"run_id": run_id, "parent_run_id": parent}

    fullest = min(accounts, key=lambda account: (-len(account.turns), account.partial))
    prompts = next((account.prompts for account in accounts if account.prompts), [])
    for table, records in (("prompts", prompts), ("turns", fullest.turns), ("tool_calls", fullest.calls)):
        for record in records:
            yield table, {**vars(record), "run_id": run_id}
    for position, account in enumerate(accounts):
        if not any(_repeats(account, earlier) for earlier in accounts[:position]):
            for claim in account.claims:
                source_id = claim.source_id or account.source_ids[0]
                yield "claims", {**vars(claim), "run_id": run_id, "source_id": source_id}


def code_quality(code: Code) -> tuple[int, bool]:
    """Sorts the most trustworthy copy first."""
    return _FIDELITIES.index(code.fidelity), code.ambiguous


def _precedence(pair: tuple[Entry, Account]) -> tuple[object, ...]:
    entry, account = pair
    unfinished = account.partial or account.run.claimed_outcome == "in_progress"
    blanks = sum(value is None for value in vars(account.run).values())
    return (
        unfinished,
        account.exactness,
        -len(account.turns),
        blanks,
        entry.identity.account_id,
        account.source_ids,
    )


def _run_columns(accounts: list[Account]) -> Row:
    stated = [*(vars(account.run) for account in accounts), *(account.defaults for account in accounts)]
    row = {
        name: next((s[name] for s in stated if s.get(name) is not None), None) for name in Run.model_fields
    }
    row["precision"] = as_precision(row["precision"])
    row["extra"] = row["extra"] and list(map(vars, row["extra"]))
    finals = [
        k for account in accounts for k in account.kernels if k.kernel_id == account.run.final_kernel_id
    ]
    if finals:
        row["final_kernel_id"] = min(finals, key=code_quality).kernel_id
    problem = min((a.problem for a in accounts if a.problem), key=code_quality, default=None)
    if problem:
        row["reference_id"] = problem.reference_id

    if row["problem_name"]:
        row["problem_key"] = problem_key(row["problem_name"])
    elif problem:
        row["problem_key"] = content_id(squashed(problem.source))
    elif row["problem_id"] is not None:
        row["problem_key"] = content_id(row["variant"], row["level"], row["problem_id"])
    return row


def _repeats(account: Account, earlier: Account) -> bool:
    """A second copy of a file is provenance, but makes no second claim."""
    return account.exactness == earlier.exactness and account.claims == earlier.claims
