"""Deciding which accounts tell of the same run. The answer depends on the set of accounts, not their order."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from pipeline.ingest.accounts.account import Account, Exactness
from pipeline.ingest.accounts.code import squashed
from pipeline.problem_files import problem_stem
from schemas import CallKind
from schemas.ids import content_id, text_id

_DIGEST_LENGTH = 8


class Subject(NamedTuple):
    """Who attempted what. Two accounts that differ in any part that both know are different runs."""

    model: str | None
    level: int | None
    problem_id: int | None
    problem_name: str | None
    sample_id: int | None


class Identity(NamedTuple):
    account_id: str
    subject: Subject
    sweeps: list[str]
    variant: str | None
    started: str | None
    tokens: int | None
    wall_s: float | None
    wall_slack_s: float
    trail: str
    """A digest for each timed turn, which covers the turns before it too."""
    kernel: str | None
    """A digest of the submitted kernel that ignores whitespace."""
    setting: Sequence[str | None] = (None, None, None)
    """For a row of a table: its hardware, mode and baseline. One kernel can have a row for each."""


class Entry(NamedTuple):
    """An account as the ledger keeps it in memory."""

    entry_id: str
    path: str
    former_ids: list[str]
    identity: Identity

    @property
    def ids(self) -> list[str]:
        return [self.identity.account_id, *self.former_ids]


def identity_of(account: Account, occurrence: int = 0) -> Identity:
    """`occurrence` tells apart the rows of one file that say exactly the same."""
    run = account.run
    digests = {k.kernel_id: text_id(squashed(k.source)) for k in account.kernels}
    model, name = run.model and run.model.casefold(), run.problem_name and problem_stem(run.problem_name)
    subject = Subject(model, run.level, run.problem_id, name, run.sample_id)
    started = run.started_at.isoformat(timespec="seconds") if run.started_at else None
    trail = _trail(account, digests)
    kernel = digests.get(run.final_kernel_id or "") if not account.partial else None
    story = trail or [
        *(squashed(t.message or "") for t in account.turns),
        *(c.arguments for c in account.calls if c.kind is not CallKind.ANSWER),
    ]
    reference = account.problem and squashed(account.problem.source)
    facts = (subject, run.sweep, run.variant, started, run.tokens_total, run.wall_s, story, kernel, reference)
    stated = (
        getattr(run, column) or account.defaults.get(column) for column in ("hardware", "mode", "baseline")
    )
    is_row = account.exactness is Exactness.RESULTS_TABLE
    published_id = run.run_id if not occurrence and re.fullmatch("[0-9a-f]{16}", run.run_id) else None
    return Identity(
        account_id=published_id or content_id(*facts, account.defaults | account.constants, occurrence),
        subject=subject,
        sweeps=sorted({sweep for sweep in (run.sweep, *account.other_sweep_names) if sweep}),
        variant=run.variant,
        started=started,
        tokens=run.tokens_total,
        wall_s=run.wall_s,
        wall_slack_s=account.wall_slack_s,
        trail=trail,
        kernel=kernel,
        setting=[name.casefold() if name and is_row else None for name in stated],
    )


def link_keys(entry: Entry) -> list[Hashable]:
    """Two accounts can be joined only if they share one of these."""
    identity = entry.identity
    keys: list[Hashable] = [*entry.ids, *_run_keys(identity)]
    if identity.tokens:
        keys.append(identity.tokens)
    if identity.trail:
        keys.append(identity.trail[:_DIGEST_LENGTH])
    return keys


def group(entries: Iterable[Entry]) -> list[frozenset[str]]:
    """The entry ids, in one set per run."""
    by_id = {entry.entry_id: entry for entry in entries}
    partners: defaultdict[str, set[str]] = defaultdict(set)
    for links in (_same_id, _same_usage, _same_turns, _same_name):
        for a, b in links(list(by_id.values())):
            if a.path != b.path and _agree(a.identity.subject, b.identity.subject):
                partners[a.entry_id].add(b.entry_id)
                partners[b.entry_id].add(a.entry_id)
    # An account that fits two different runs is firm evidence for neither.
    firm = {key for key, others in partners.items() if _could_be_one([by_id[other] for other in others])}
    # Copies are one run whatever else holds, or two runs would share an id.
    copies: defaultdict[str, set[str]] = defaultdict(set)
    for key, entry in by_id.items():
        copies[entry.identity.account_id].add(key)
    groups = {key: members for members in map(frozenset, copies.values()) for key in members}
    for key in sorted(firm):
        for other in sorted(partners[key] & firm):
            joined = groups[key] | groups[other]
            if other not in groups[key] and _could_be_one([by_id[member] for member in joined]):
                groups.update(dict.fromkeys(joined, joined))
    return sorted(set(groups.values()), key=min)


def continues(old: Identity, new: Identity) -> bool:
    """Is `new`, from a later version of the same file, the run that `old` was?"""
    same_start = old.started is None or new.started is None or old.started == new.started
    same_opening = not old.trail or not new.trail or old.trail[:_DIGEST_LENGTH] == new.trail[:_DIGEST_LENGTH]
    return _agree(old.subject, new.subject) and same_start and same_opening


def _trail(account: Account, digests: dict[str, str]) -> str:
    calls: defaultdict[int, list[object]] = defaultdict(list)
    for call in account.calls:
        calls[call.turn_index].append(
            (call.tool, digests.get(call.kernel_id or "") if call.arguments else None)
        )
    trail = ""
    for turn in account.turns[:-1] if account.partial else account.turns:
        if turn.llm_s is None:
            break
        facts = (trail[-_DIGEST_LENGTH:], f"{turn.llm_s:.1f}", turn.tokens_total, calls[turn.turn_index])
        trail += content_id(*facts)[:_DIGEST_LENGTH]
    # A latency alone is too easily shared by chance.
    telling = any(t.tokens_total for t in account.turns[:1]) or len(trail) >= 3 * _DIGEST_LENGTH
    return trail if telling or any(c.kernel_id for c in account.calls if c.turn_index == 0) else ""


def _same_id(entries: list[Entry]) -> Iterator[tuple[Entry, Entry]]:
    first: dict[str, Entry] = {}
    for entry in sorted(entries, key=lambda entry: entry.entry_id):
        for key in entry.ids:
            yield first.setdefault(key, entry), entry


def _same_usage(entries: list[Entry]) -> Iterator[tuple[Entry, Entry]]:
    """Equal token totals, and wall times that differ by no more than rounding."""
    timed = [entry for entry in entries if entry.identity.tokens and entry.identity.wall_s]
    timed.sort(key=lambda entry: (entry.identity.tokens, entry.identity.wall_s, entry.entry_id))
    widest = max((entry.identity.wall_slack_s for entry in timed), default=0.0)
    for position, a in enumerate(timed):
        for other in range(position + 1, len(timed)):
            b = timed[other]
            gap = (b.identity.wall_s or 0) - (a.identity.wall_s or 0) - a.identity.wall_slack_s - 1e-3
            if a.identity.tokens != b.identity.tokens or gap > widest:
                break
            if gap <= b.identity.wall_slack_s:
                yield a, b


def _same_turns(entries: list[Entry]) -> Iterator[tuple[Entry, Entry]]:
    """One account's turns are the first turns of the other, to the token and the tenth of a second."""
    by_last_turn: defaultdict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        if entry.identity.trail:
            by_last_turn[entry.identity.trail[-_DIGEST_LENGTH:]].append(entry)
    for entry in entries:
        trail = entry.identity.trail
        for start in range(0, len(trail), _DIGEST_LENGTH):
            for other in by_last_turn.get(trail[start : start + _DIGEST_LENGTH], ()):
                if continues(other.identity, entry.identity) and not _usage_differs(
                    other.identity, entry.identity
                ):
                    yield other, entry


def _usage_differs(a: Identity, b: Identity) -> bool:
    return len(a.trail) == len(b.trail) and not _agree((a.tokens, a.kernel), (b.tokens, b.kernel))


def _same_name(entries: list[Entry]) -> Iterator[tuple[Entry, Entry]]:
    """The pairs in which an account with no times of its own names the other's run in full, and agrees with it."""
    named: defaultdict[Hashable, defaultdict[str, list[Entry]]] = defaultdict(lambda: defaultdict(list))
    for entry in entries:
        for key in _run_keys(entry.identity):
            named[key][entry.path].append(entry)
    for by_path in named.values():
        untimed = [e for es in by_path.values() for e in es if not e.identity.wall_s and not e.identity.trail]
        for a in untimed:
            for b in (entry for path, others in by_path.items() if path != a.path for entry in others):
                if _agree(*(_circumstances(entry.identity) for entry in (a, b))):
                    yield a, b


def _circumstances(identity: Identity) -> tuple[object, ...]:
    return identity.variant, identity.started, identity.tokens, identity.kernel, *identity.setting


def _run_keys(identity: Identity) -> list[Hashable]:
    model, level, problem_id, _, sample_id = identity.subject
    if model is None or level is None or problem_id is None:
        return []
    return [(sweep, model, level, problem_id, sample_id or 0) for sweep in identity.sweeps]


def _could_be_one(entries: list[Entry]) -> bool:
    """Whether the accounts could be of one run: no two of them come from one file, or contradict each other."""
    if len({entry.path for entry in entries}) < len(entries):
        return False
    identities = {entry.identity.account_id: entry.identity for entry in entries}.values()
    finished = {identity.tokens for identity in identities if identity.kernel and identity.tokens}
    return len(finished) <= 1 and all(_agree(a.subject, b.subject) for a, b in combinations(identities, 2))


def _agree(a: tuple[object, ...], b: tuple[object, ...]) -> bool:
    return all(x is None or y is None or x == y for x, y in zip(a, b, strict=True))
