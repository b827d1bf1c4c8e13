"""The statistics, against calculations that share no code with them."""

import json
import math
import random
import re
import statistics

import numpy as np
import pytest

from pipeline import Warehouse
from pipeline.analytics.statistics import difference_interval, rate_interval, ratio_interval
from schemas.enums import NOT_ROBUST, Label
from tests.rendering import KERNEL, REFERENCE
from tests.warehouses import H100, add_verdict, ask, cli, ingested


def sample(model, problem, number, speedup):
    return {
        "model": model,
        "problem_name": f"p{problem}",
        "sample_id": number,
        "kernel": f"{KERNEL}x = {model, problem, number}\n",
        "reference": REFERENCE,
        "correct": speedup is not None,
        "speedup": speedup,
        "tokens_total": 100,
    }


def of(folder, samples):
    return ingested(folder, {"table.jsonl": "\n".join(map(json.dumps, samples))})


def test_point_estimates_average_within_a_problem_first(tmp_path):
    chance = random.Random(1)
    problems = [
        [chance.choice([None, 0.5, 1.0, 2.0, 3.7]) for _ in range(chance.randint(1, 6))] for _ in range(40)
    ]
    samples = [
        sample("a", p, n, speedup)
        for p, speedups in enumerate(problems)
        for n, speedup in enumerate(speedups)
    ]
    (row,) = of(tmp_path, samples).leaderboard(k=3).to_pylist()
    timed = [s for speedups in problems for s in speedups if s]
    expected = {
        **{
            f"fast_{p}": statistics.mean(sum((s or 0) > p for s in ss) / len(ss) for ss in problems)
            for p in (0, 1, 2)
        },
        "pass_at_k": statistics.mean(
            1 - math.comb(ss.count(None), 3) / math.comb(len(ss), 3) for ss in problems if len(ss) >= 3
        ),
        "geomean": statistics.geometric_mean(timed),
        "median": statistics.median(timed),
        "n": len(samples),
    }
    assert {name: row[f"claimed_{name}"] for name in expected} == pytest.approx(expected)
    assert row["claimed_geomean_low"] < row["claimed_geomean"] < row["claimed_geomean_high"]


def test_few_problems_get_wilsons_interval():
    assert rate_interval(np.array([1.0] * 8 + [0.0] * 2)) == pytest.approx((0.4902, 0.9433), abs=1e-4)


def test_few_problems_get_students_interval():
    assert ratio_interval(np.array([1.0, 2.0, 6.0]), np.ones(3)) == pytest.approx((-3.572, 9.572), abs=1e-2)


@pytest.mark.parametrize("problems", [5, 60])
def test_intervals_cover_the_truth_though_a_problems_runs_agree(problems):
    chance = np.random.default_rng(0)

    def rates():
        return chance.binomial(8, chance.beta(0.3, 0.45, problems)) / 8

    for interval, truth in (
        (lambda: rate_interval(rates()), 0.4),
        (lambda: difference_interval(rates() - rates()), 0),
    ):
        assert np.mean([low <= truth <= high for low, high in (interval() for _ in range(400))]) >= 0.91


def test_claims_verdicts_and_devices_stay_apart(tmp_path):
    samples = [sample("a", problem, 0, 10.0) for problem in range(4)]
    warehouse = of(tmp_path, samples)
    assert "verified_n" not in warehouse.leaderboard().column_names
    verdicts = [
        {"speedup": 2},
        {"speedup": 8, "labels": ["shape_specialised"]},
        {"reason": "wrong_values"},
        {"reason": "no_reference"},
    ]
    for made, columns in zip(samples, verdicts, strict=True):
        add_verdict(warehouse, REFERENCE, made["kernel"], precision=None, **columns)
        add_verdict(warehouse, REFERENCE, made["kernel"], precision=None, device="cpu", speedup=50)
    add_verdict(warehouse, REFERENCE, samples[0]["kernel"], precision=None, device="NVIDIA A100", speedup=3)
    board = {row["device"]: row for row in warehouse.leaderboard().to_pylist()}
    assert board.keys() == {H100, "NVIDIA A100"}
    names = (
        "claimed_correct",
        "verified_n",
        "verified_correct",
        "robust_correct",
        "verified_geomean",
        "unverified_share",
    )
    assert [board[H100][name] for name in (*names, "tokens_per_verified")] == pytest.approx(
        [4, 3, 2, 1, 4, 0.25, 150]
    )


def test_a_model_that_never_submitted_has_failed_and_is_not_waiting_for_a_verdict(tmp_path):
    verified, waiting = sample("verified", 0, 0, 2.0), sample("waiting", 0, 0, 2.0)
    silent = {"model": "silent", "problem_name": "p0", "outcome": "error"}
    warehouse = of(tmp_path, [verified, waiting, silent])
    add_verdict(warehouse, REFERENCE, verified["kernel"], precision=None, speedup=2)
    board = {row["model"]: row for row in warehouse.leaderboard().to_pylist()}
    assert {model: (row["verified_correct"], row["unverified_share"]) for model, row in board.items()} == {
        "verified": (1, 0),
        "silent": (0, 0),
        "waiting": (None, 1),
    }


def test_a_comparison_takes_shared_problems_only(tmp_path):
    a, b = {0: 2.0, 1: 4.0, 2: None, 3: 1.0, 9: 5.0}, {0: 1.0, 1: 2.0, 2: 1.0, 3: None, 4: None}
    warehouse = of(
        tmp_path, [sample(model, p, 0, s) for model, side in (("a", a), ("b", b)) for p, s in side.items()]
    )
    by_metric = {row["metric"]: row for row in warehouse.compare("a", "B").to_pylist()}
    assert [by_metric["correct_rate"][name] for name in ("problems", "wins", "ties", "losses")] == [
        4,
        1,
        2,
        1,
    ]
    assert (by_metric["speedup_ratio"]["problems"], by_metric["speedup_ratio"]["difference"]) == (
        2,
        pytest.approx(2),
    )


def test_the_leaderboard_counts_the_times_of_each_clock(tmp_path):
    clocks = ["witness", "witness", "witness", "wall", "wall", "runner", None, None, None]
    samples = [sample("a", problem, 0, 1.0) for problem in range(len(clocks))]
    warehouse = of(tmp_path, samples)
    for row, clock in zip(samples, clocks, strict=True):
        add_verdict(warehouse, REFERENCE, row["kernel"], speedup=2.0, precision=None, clock=clock)
    (board,) = warehouse.leaderboard().to_pylist()
    assert (board["timed_by_witness"], board["timed_by_wall"], board["timed_unproven"]) == (3, 2, 4)


def test_the_leaderboard_goes_by_the_same_verdicts_as_the_views(tmp_path):
    """It has a quicker query of its own for them."""
    chance = random.Random(3)
    samples = [
        sample(f"m{n}", 0, 0, 1.0)
        | {
            "kernel": f"{KERNEL}x = {n // 2}\n" + "\n" * (n % 2),
            "precision": chance.choice([None, "fp32", "fp16"]),
        }
        for n in range(24)
    ]
    warehouse = of(tmp_path, samples)
    outcomes = [
        {"reason": "wrong_values"},
        {"reason": "out_of_memory"},
        {"reason": "device_fault", "sanitizer": "Invalid read"},
        *({"speedup": 2 + n, "sanitizer": state} for n, state in enumerate([None, None, "clean"])),
        {"speedup": 9, "labels": ["no_custom_kernel"]},
    ]
    for _ in range(70):
        reference = chance.choice([REFERENCE] * 4 + [REFERENCE + "y = 1\n"])
        terms = {"precision": chance.choice([None, "fp32"]), "device": chance.choice([H100, H100, "A100"])}
        add_verdict(
            warehouse, reference, chance.choice(samples)["kernel"], **terms, **chance.choice(outcomes)
        )
    for outcome in outcomes[2:4]:  # a memory error stands against a later verdict that did not look for one
        add_verdict(warehouse, REFERENCE, samples[0]["kernel"], precision=samples[0]["precision"], **outcome)
    board = {
        (row["model"], row["device"], row["robust_correct"], row["verified_median"])
        for row in warehouse.leaderboard().to_pylist()
        if row["device"]
    }
    query = "SELECT model, device, robust::INT, speedup FROM submissions WHERE verdict <> 'inconclusive'"
    assert board == set(ask(warehouse, query)) and len(board) > 15


def test_inconclusive_runs_stand_beside_every_rate(tmp_path):
    samples = [sample(model, problem, 0, 2.0) for model in "ab" for problem in range(5)]
    warehouse = of(tmp_path, samples)
    for one in samples:
        is_excused = one["model"] == "a" and one["problem_name"] > "p1"
        result = {"reason": "missing_package"} if is_excused else {"speedup": 2}
        add_verdict(warehouse, REFERENCE, one["kernel"], precision=None, **result)
    for table in (warehouse.leaderboard(), warehouse.rank()):
        assert {row["model"]: row["inconclusive"] for row in table.to_pylist()} == {"a": 3, "b": 0}
    for table in (warehouse.compare("a", "b"), warehouse.rank(pairs=True)):
        assert {(row["inconclusive_a"], row["inconclusive_b"]) for row in table.to_pylist()} == {(3, 0)}
    for kind in ("fast_p", "cost"):
        assert "a (3 inconclusive)" in warehouse.plot(kind, tmp_path / "plot.svg").read_text()
    assert "3 inconclusive" in warehouse.report(tmp_path / "site").with_name("leaderboard.html").read_text()
    printed = cli("leaderboard", "--format", "latex", "--warehouse", warehouse.path).stdout
    assert re.search(r"Inconclusive .*\na .*& 3 ", printed, re.DOTALL), printed


def test_sql_and_python_agree_on_which_labels_cost_robustness(tmp_path):
    labels = ", ".join(f"'{label}'" for label in Label)
    robust = f"SELECT label FROM unnest([{labels}]) AS each(label) WHERE is_robust('verified', [label])"
    harmless = {"reduced_precision", "mutates_inputs", "nondeterministic", "side_stream", "fragile"}
    assert (
        {label for (label,) in ask(Warehouse(tmp_path), robust)} == harmless == set(Label) - set(NOT_ROBUST)
    )
