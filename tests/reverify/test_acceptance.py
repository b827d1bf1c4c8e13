"""Each threshold of the comparison, from just inside and just outside."""

import pytest
import torch

from reverify.contracts import Case
from reverify.judge.acceptance import Standard
from reverify.judge.distance import LargerTolerance, Tolerance
from schemas import Problem, Workload

ONES = torch.ones(1000)
USUAL = Standard(Tolerance(1e-4, 1e-4), narrow=False)


def with_errors(count, error, base=ONES):
    return torch.cat([base[:count] + error, base[count:]])


def is_right(standard, *outputs, **how):
    return standard.compare(*outputs, **how).is_right


@pytest.mark.parametrize(
    ("harness", "given", "made", "stated", "expected"),
    [
        ("kernelbench", torch.float32, torch.float32, None, (1e-4, False)),
        ("kernelbench", torch.float32, torch.float16, None, (1e-2, True)),
        ("kernelbench", torch.bfloat16, torch.float32, None, (1e-2, True)),
        ("kernelbench", torch.int8, torch.int8, None, (1e-4, False)),
        ("kernelbench", torch.float64, torch.float64, None, (1e-4, False)),
        ("kernelbench", torch.float32, torch.float32, 0.05, (0.05, False)),
        ("kernelbench-v0", torch.float32, torch.float32, None, (1e-2, False)),
    ],
)
def test_the_tolerance_follows_the_harness_and_the_narrowest_float(harness, given, made, stated, expected):
    workload = Workload(workload_id="default", matched_ratio=0.9, error_cap=2.0)
    case = Case(problem=Problem(source=""), workload=workload, harness=harness, precision=None)
    standard = Standard.of(case, [ONES.to(given)], [ONES.to(made)], stated)
    assert standard == (Tolerance(expected[0], expected[0]), expected[1], 0.9, 2.0, False)


def test_the_tasks_tolerance_holds_against_the_reference_or_the_oracle():
    assert [is_right(USUAL, with_errors(1, error), ONES) for error in (1.9e-4, 2.1e-4)] == [True, False]
    reference, oracle = with_errors(1, 1e-3), ONES.double()
    assert is_right(USUAL, ONES, reference, oracle) and not is_right(USUAL, ONES, reference)


def test_four_times_the_references_own_error_passes():
    outcomes = [is_right(USUAL, ONES - error, ONES + 1e-3, ONES.double()) for error in (3.8e-3, 4.3e-3)]
    assert outcomes == [True, False]


def test_however_inexact_the_reference_an_answer_must_be_within_a_tenth():
    outcomes = [is_right(USUAL, ONES - error, ONES + 0.05, ONES.double()) for error in (0.09, 0.11)]
    assert outcomes == [True, False]


@pytest.mark.parametrize(("narrow", "limit"), [(False, 0.01), (True, 0.03)])
def test_an_output_under_atol_must_still_resemble_the_answer(narrow, limit):
    standard, tiny = USUAL._replace(narrow=narrow), ONES * 1e-6
    assert [is_right(standard, tiny * (1 + limit * factor), tiny) for factor in (0.9, 1.1)] == [True, False]
    one_off = [with_errors(1, 1e-5 * limit * factor, tiny) for factor in (0.9, 1.1)]
    assert [is_right(standard, output, tiny) for output in one_off] == [True, False]


def test_where_the_answer_is_zero_noise_within_the_tolerance_passes():
    zeros = torch.zeros(1000)
    for reference in (zeros, zeros + 1e-8):
        assert [is_right(USUAL, zeros - e, reference, zeros.double()) for e in (9e-5, 1.2e-4)] == [
            True,
            False,
        ]


def test_an_input_that_the_task_never_gave_is_forgiven_lost_precision_only():
    assert [is_right(USUAL, ONES + error, ONES, lenient=True) for error in (0.009, 0.011)] == [True, False]


def test_a_matched_ratio_allows_so_many_elements_to_be_so_far_off():
    standard = USUAL._replace(matched_ratio=0.99, error_cap=2.0)
    assert standard.compare(with_errors(10, 1.9), ONES).outliers.tolist() == list(range(10))
    for count, error in ((11, 0.5), (1, 2.1), (1, torch.nan)):
        assert not is_right(standard, with_errors(count, error), ONES)
    assert [is_right(standard, with_errors(n, 5) + 0.001, ONES, lenient=True) for n in (10, 11)] == [
        True,
        False,
    ]
    tiny = ONES * 1e-6
    assert not is_right(standard, with_errors(1, 1.0, 2 * tiny), tiny)


def test_integers_are_exact_unless_the_tolerance_was_fitted_to_them():
    want, loose = torch.arange(100, 200), Standard(Tolerance(1.5, 1e-9), narrow=False)
    assert not is_right(loose, want + 1, want) and is_right(loose, want + 1, want, want + 1)
    assert [is_right(loose._replace(is_coarse=True), want + error, want) for error in (1, 2)] == [True, False]


def test_an_oracle_that_agrees_with_the_reference_excuses_nothing():
    want = torch.arange(100)
    assert not is_right(USUAL, want + 1, want, want)
    tiny = ONES * 2**-20
    compared = USUAL.compare(2 * tiny, tiny, tiny.double())
    assert (compared.is_right, compared.to_oracle.relative, compared.references_own.relative) == (False, 1, 0)


def test_leaving_outliers_out_changes_no_output():
    got = with_errors(1, 1.0)
    assert is_right(USUAL._replace(matched_ratio=0.99), got, ONES) and got[0] == 2


def test_a_fitted_tolerance_allows_a_tenth_of_the_answer():
    fitted = Standard(Tolerance(1.0, 0.01), narrow=False, is_coarse=True)
    assert [is_right(fitted, ONES + error, ONES) for error in (0.09, 0.11)] == [True, False]


@pytest.mark.parametrize(
    ("harness", "expected"),
    [("sol-execbench", (Tolerance, True)), ("flashinfer-bench", (LargerTolerance, False))],
)
def test_a_workloads_own_tolerance_comes_before_the_harnesss(harness, expected):
    stated = [{"dtype": "float32", "atol": 1e-5, "rtol": 2e-5}]
    workload = Workload(workload_id="default", tolerances=stated)
    case = Case(problem=Problem(source=""), workload=workload, harness=harness, precision=None)
    standard = Standard.of(case, [ONES.half()], [ONES])
    assert (tuple(standard.tolerance), (type(standard.tolerance), standard.is_coarse)) == (
        (1e-5, 2e-5),
        expected,
    )


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        ({"float32": (1e-5, 2e-5)}, (1e-5, 2e-5)),
        ({"float32": (1e-3, 1e-3), "float64": (1e-5, 0.1)}, (1e-5, 0.1)),
    ],
)
def test_the_loosest_stated_tolerance_holds_whatever_the_inputs_type(stated, expected):
    entries = [{"dtype": dtype, "atol": atol, "rtol": rtol} for dtype, (atol, rtol) in stated.items()]
    workload = Workload(workload_id="default", tolerances=entries)
    case = Case(problem=Problem(source=""), workload=workload, harness="kernelbench", precision=None)
    outputs = [ONES.to(getattr(torch, dtype)) for dtype in stated]
    assert tuple(Standard.of(case, [ONES.half()], outputs).tolerance) == expected


def test_integers_get_their_distances_to_the_oracle():
    want = torch.arange(100)
    compared = USUAL.compare(want + 3, want + 1, want)
    assert (compared.to_oracle.max_abs, compared.references_own.max_abs) == (3, 1)


def test_noise_is_no_excuse_where_the_reference_itself_is_outside_the_tolerance():
    zeros = torch.zeros(1000)
    outcomes = [is_right(USUAL, zeros - 9e-5, zeros + own, zeros.double()) for own in (9e-5, 1.5e-4)]
    assert outcomes == [True, False]


def test_the_oracle_judges_what_is_left_beside_the_outliers():
    standard, zeros = USUAL._replace(matched_ratio=0.99), torch.zeros(1000)
    got = with_errors(1, 1.0, zeros - 9e-5)
    with_oracle, without = (standard.compare(got, zeros + 1e-8, exact) for exact in (zeros.double(), None))
    assert (with_oracle.is_right, without.is_right, without.outliers) == (True, False, None)


def test_outliers_are_allowed_in_an_output_of_another_type():
    standard = USUAL._replace(matched_ratio=0.99)
    assert [is_right(standard, with_errors(n, 1.0).double(), ONES) for n in (10, 11)] == [True, False]


def test_on_a_new_input_an_outlier_is_far_off_for_a_typical_element():
    want = torch.cat([100 * ONES, 0 * ONES])
    got = with_errors(20, 1000.0, want + 0.05)
    assert len(USUAL._replace(matched_ratio=0.99).compare(got, want, lenient=True).outliers) == 20


def test_a_fitted_tolerance_allows_no_element_to_be_off_by_more_than_its_size():
    fitted = Standard(Tolerance(5.0, 0.01), narrow=False, is_coarse=True)
    assert [is_right(fitted, with_errors(1, error), ONES) for error in (0.9, 1.5)] == [True, False]
