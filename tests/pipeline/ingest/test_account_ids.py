"""What goes into an account's identity, one fact at a time."""

from datetime import UTC, datetime

import pytest

from pipeline.ingest.accounts.account import Account, Exactness
from pipeline.ingest.assembling.identity import Entry, identity_of, link_keys
from schemas import Kernel, Problem, Run, ToolCall, Turn
from tests import rendering
from tests.warehouses import ingested, rows

KERNELS = [
    Kernel.model_construct(kernel_id=name, source=source)
    for name, source in {"sum": "x + x", "spaced": "x  +  x\n", "product": "x * 2"}.items()
]


def identity(run=None, occurrence=0, exactness=Exactness.NATIVE, **parts):
    account = Account.model_construct(exactness=exactness, run=Run(**run or {}), kernels=KERNELS, **parts)
    return identity_of(account, occurrence)


def turns(*latencies, tokens=None):
    return [Turn(turn_index=n, llm_s=llm_s, tokens_total=tokens) for n, llm_s in enumerate(latencies)]


def call(kernel_id=None, turn_index=0, tool="check", arguments="{}"):
    return [
        ToolCall(turn_index=turn_index, call_index=0, tool=tool, kernel_id=kernel_id, arguments=arguments)
    ]


def test_each_fact_gives_another_id():
    of_the_run = {
        "model": "m",
        "level": 1,
        "problem_id": 1,
        "problem_name": "1_Relu.py",
        "sample_id": 1,
        "sweep": "s",
        "variant": "v",
        "started_at": datetime(2026, 6, 1, tzinfo=UTC),
        "tokens_total": 100,
        "wall_s": 60.0,
        "final_kernel_id": "sum",
    }
    identities = [
        identity(),
        *(identity({column: value}) for column, value in of_the_run.items()),
        identity({"final_kernel_id": "product"}),
        identity(occurrence=1),
        identity(defaults={"hardware": "H100"}),
        identity(constants={"correct": "true"}),
        identity(problem=Problem.model_construct(source="x")),
        identity(turns=[Turn(turn_index=0, message="One pass.")]),
        identity(turns=[Turn(turn_index=0, message="Two passes.")]),
        identity(calls=call()),
        identity(turns=turns(1.0, tokens=100)),
        *(identity(turns=turns(1.0, tokens=100), calls=call(kernel)) for kernel in ("sum", "product")),
        identity(turns=turns(1.0, tokens=100), calls=call("sum", tool="submit")),
    ]
    assert len({each.account_id for each in identities}) == len(identities)


def test_spelling_gives_no_other_id():
    first, second = (
        identity({"model": model, "problem_name": name, "final_kernel_id": kernel})
        for model, name, kernel in (("Alpha", "1_Relu.py", "sum"), ("alpha", "1_Relu", "spaced"))
    )
    assert first == second


def test_a_run_has_the_id_that_the_first_release_gave_it(tmp_path):
    warehouse = ingested(tmp_path, {"t.json": rendering.Run().trajectory()})
    assert rows(warehouse, "runs", "run_id") == ["27f7f93dd8c91ba5"]


def test_a_published_id_is_kept_for_its_first_row_only():
    given = "0123456789abcdef"
    assert [identity({"run_id": given}, n).account_id == given for n in (0, 1)] == [True, False]
    assert identity({"run_id": "run-7"}).account_id != "run-7"


def test_the_facts_that_join_accounts_are_kept():
    run = {"variant": "v", "tokens_total": 100, "wall_s": 60.0, "final_kernel_id": "sum"}
    made = identity(run | {"started_at": datetime(2026, 6, 1, tzinfo=UTC)}, turns=turns(1.0, 2.0, tokens=50))
    assert (made.variant, made.tokens, made.wall_s) == ("v", 100, 60.0)
    assert made.started == "2026-06-01T00:00:00+00:00"
    assert {100, made.trail[:8]} <= set(link_keys(Entry("a", "a", [], made)))
    assert made.kernel
    assert identity(run, partial=True).kernel is None


def test_only_a_tables_row_has_a_setting():
    row, trace = (
        identity({"hardware": "H100"}, exactness=exactness, defaults={"mode": "Eager"})
        for exactness in (Exactness.RESULTS_TABLE, Exactness.NATIVE)
    )
    assert (row.setting, trace.setting) == (["h100", "eager", None], [None] * 3)


@pytest.mark.parametrize(
    ("parts", "turns_in_trail"),
    [
        ({"turns": turns(1.0, 2.0)}, 0),
        ({"turns": turns(1.0, 2.0, 3.0)}, 3),
        ({"turns": turns(1.0, tokens=100)}, 1),
        ({"turns": turns(1.0, 2.0), "calls": call("sum")}, 2),
        ({"turns": turns(1.0, 2.0), "calls": call("sum", turn_index=1)}, 0),
        ({"turns": turns(1.0, None, 3.0, tokens=100)}, 1),
        ({"turns": turns(1.0, 2.0, 3.0, 4.0, tokens=100), "partial": True}, 3),
    ],
)
def test_a_trail_has_the_whole_timed_turns_unless_chance_could_give_them(parts, turns_in_trail):
    assert len(identity(**parts).trail) == 8 * turns_in_trail


def test_a_turns_digest_covers_the_turns_before_it():
    first, second = (identity(turns=turns(opening, 2.0, tokens=100)).trail for opening in (1.0, 1.5))
    assert first[8:] != second[8:]
