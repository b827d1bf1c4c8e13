"""Which accounts are one run, on identities that are written out."""

import pytest

from pipeline.ingest.assembling.identity import Entry, Identity, Subject, continues, group, link_keys

ONE_TURN, TWO_TURNS, OTHER_TURNS = "a" * 8, "a" * 8 + "b" * 8, "a" * 8 + "c" * 8
USAGE = {"tokens": 1000, "wall_s": 60.0}
NAMED = {"model": "m", "level": 1, "problem_id": 7, "sweeps": ["s"]}


def entry(name, *, path=None, former_ids=(), account_id=None, **facts):
    subject = Subject(*(facts.pop(field, None) for field in Subject._fields))
    blank = Identity(account_id or name, subject, [], None, None, None, None, 0.0, "", None)
    return Entry(name, path or name, list(former_ids), blank._replace(**facts))


def runs_among(*entries):
    forwards, backwards = (
        ["".join(sorted(run)) for run in group(order)] for order in (entries, entries[::-1])
    )
    assert forwards == backwards
    return forwards


@pytest.mark.parametrize(
    ("first", "second", "are_one"),
    [
        ({}, {}, False),
        ({}, {"account_id": "a"}, True),
        ({}, {"former_ids": ["a"]}, True),
        (USAGE, USAGE, True),
        (USAGE, USAGE | {"path": "a"}, False),
        (USAGE, USAGE | {"tokens": 1001}, False),
        (USAGE, USAGE | {"wall_s": 60.4}, False),
        (USAGE | {"wall_slack_s": 0.5}, USAGE | {"wall_s": 60.4}, True),
        (USAGE, USAGE | {"wall_s": 60.4, "wall_slack_s": 0.5}, True),
        (USAGE | {"wall_slack_s": 0.5}, USAGE | {"wall_s": 60.6}, False),
        (USAGE | {"model": "m"}, USAGE | {"model": "n"}, False),
        ({"tokens": 1000}, {"tokens": 1000}, False),
        ({"wall_s": 60.0}, {"wall_s": 60.0}, False),
        ({"trail": ONE_TURN, "tokens": 5}, {"trail": TWO_TURNS, "tokens": 9}, True),
        ({"trail": TWO_TURNS}, {"trail": TWO_TURNS}, True),
        ({"trail": TWO_TURNS}, {"trail": OTHER_TURNS}, False),
        ({"trail": TWO_TURNS, "kernel": "k"}, {"trail": TWO_TURNS, "kernel": "l"}, False),
        ({"trail": ONE_TURN, "started": "1"}, {"trail": TWO_TURNS, "started": "2"}, False),
        (
            {"trail": ONE_TURN, "tokens": 5, "kernel": "k"},
            {"trail": TWO_TURNS, "tokens": 9, "kernel": "k"},
            False,
        ),
        (NAMED, NAMED | USAGE, True),
        (NAMED, NAMED | {"sample_id": 0}, True),
        (NAMED, NAMED | {"sample_id": 1}, False),
        (NAMED, NAMED | {"sweeps": ["t"]}, False),
        (NAMED | {"kernel": "k"}, NAMED | {"kernel": "l"}, False),
        (NAMED | {"setting": ["h100", None, None]}, NAMED | {"setting": ["a100", None, None]}, False),
        (NAMED | {"wall_s": 1.0}, NAMED | {"trail": ONE_TURN}, False),
        *(
            (NAMED | {unknown: None}, NAMED | {unknown: None}, False)
            for unknown in ("model", "level", "problem_id")
        ),
    ],
)
def test_two_accounts(first, second, are_one):
    a, b = entry("a", **first), entry("b", **second)
    assert runs_among(a, b) == (["ab"] if are_one else ["a", "b"])
    assert not are_one or set(link_keys(a)) & set(link_keys(b))


def test_an_account_that_fits_two_runs_joins_neither():
    runs = [entry(name, problem_id=number, **USAGE) for number, name in enumerate("ab")]
    assert runs_among(*runs, entry("c", **USAGE)) == ["a", "b", "c"]
    assert runs_among(runs[0], entry("c", **USAGE)) == ["ac"]


def test_a_chain_of_accounts_does_not_join_two_that_conflict():
    chain = [
        entry("a", model="m", **USAGE),
        entry("b", trail=ONE_TURN, **USAGE),
        entry("c", trail=TWO_TURNS),
        entry("d", model="n", former_ids=["c"]),
    ]
    assert runs_among(*chain) == ["abc", "d"]


@pytest.mark.parametrize(
    ("later", "is_the_same"),
    [
        ({}, True),
        ({"trail": TWO_TURNS, "started": "1"}, True),
        ({"trail": "z" * 8}, False),
        ({"started": "2"}, False),
        ({"model": "n"}, False),
    ],
)
def test_a_run_in_a_later_version_of_its_file(later, is_the_same):
    earlier = entry("a", model="m", trail=ONE_TURN, started="1").identity
    assert continues(earlier, entry("b", **later).identity) is is_the_same


def test_an_account_that_fits_two_rows_of_one_file_joins_neither():
    rows = [entry(name, path="table", **USAGE) for name in "ab"]
    assert runs_among(*rows, entry("c", **USAGE)) == ["a", "b", "c"]


def test_each_pair_among_several_is_found():
    early, late = USAGE | {"kernel": "k"}, USAGE | {"tokens": 2000}
    entries = [entry("a", **late), entry("b", **early), entry("c", **late), entry("d", **early)]
    assert runs_among(*entries) == ["ac", "bd"]
