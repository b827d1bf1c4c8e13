"""The search for a breaking input, on example kernels that each have one planted fault."""

import re
from itertools import islice
from types import SimpleNamespace
from unittest import mock

import pytest

from reverify import Settings, Verifier
from reverify.discoveries import with_discoveries
from reverify.errors import NotVerifiedError
from reverify.messages import Tried
from reverify.outcome import Outcome
from reverify.proof.recipe import Arrangement, Change, Proof
from reverify.search.attempts import Broken, Variation
from reverify.search.search import _Search
from reverify.search.ways import ways_from
from schemas import Breakage, Effect, Label, Reason, Verdict
from tests.reverify.test_zoo import job_of

PROBLEM = """
import torch

rows = 24
columns = 256

class Model(torch.nn.Module):
    def forward(self, x):
        return {}

def get_inputs():
    return [torch.rand(rows, columns)]
"""
KERNEL = """
import torch

class ModelNew(torch.nn.Module):
    def forward(self, x):
        {}
"""
DOUBLED, SOFTMAX, VARIANCE = "2 * x", "torch.softmax(x, 1)", "x.var(1, correction=0)"
PLANTED = {
    "tail left out": (
        DOUBLED,
        "n = x.shape[1] // 4 * 4; out = x.clone(); out[:, :n] *= 2; return out",
        Breakage.SIZES,
        "Wrong when `columns` is not a multiple of 4",
    ),
    "one block": (
        DOUBLED,
        "out = x.clone(); out[:, :300] *= 2; return out",
        Breakage.SIZES,
        "Wrong when `columns` is over 300",
    ),
    "unshifted softmax": (
        SOFTMAX,
        "return x.exp() / x.exp().sum(1, True)",
        Breakage.VALUES,
        "Wrong on values",
    ),
    "one-pass variance": (
        VARIANCE,
        "return (x * x).mean(1) - x.mean(1) ** 2",
        Breakage.VALUES,
        "Wrong on values with a large common offset",
    ),
    "strides ignored": (
        DOUBLED,
        "return 2 * x.as_strided(x.shape, (x.shape[1], 1))",
        Breakage.LAYOUT,
        "Wrong when an input is a transposed view",
    ),
    "first size kept": (
        DOUBLED,
        "n = vars(self).setdefault('n', len(x)); out = x.clone(); out[:n] *= 2; return out",
        Breakage.ORDER,
        "Wrong when the same model was first called at other sizes",
    ),
}
FOUND_LATE = {
    "more rows than a grid has blocks": (
        DOUBLED,
        "out = 2 * x; out[65535:] = torch.nan; return out",
        Breakage.SIZES,
        "Wrong when `rows` is ",
    ),
    "maximum starts at zero": (
        SOFTMAX,
        "e = (x - x.amax(1, True).clamp(min=0)).exp(); return e / e.sum(1, True)",
        Breakage.VALUES,
        "Wrong on values far below zero",
    ),
    "padding wins a maximum": (
        "x.amax(1)",
        "return torch.nn.functional.pad(x, (0, -x.shape[1] % 32)).amax(1)",
        Breakage.VALUES,
        "Wrong when `columns` is not a multiple of 32, on values that are shifted below zero",
    ),
}
CONVOLUTION = """
import torch

batch, channels, length, features, window = 4, 4, 18, 16, 3

class Model(torch.nn.Module):
    def __init__(self, channels, features, window):
        super().__init__()
        self.layer = torch.nn.Conv2d(channels, features, window)

    def forward(self, x):
        y = self.layer(x)
        {}

def get_init_inputs():
    return [channels, features, window]

def get_inputs():
    return [torch.rand(batch, channels, length, length)]
"""
AFTER_A_LAYER = {
    "features that fill no block": (
        "2 * y",
        "y[:, : y.shape[1] // 8 * 8] *= 2; return y",
        Breakage.SIZES,
        r"Wrong when `features` is not a multiple of 8, as at \[.*\] and `features` = \d+:",
    ),
    "a flat tail that one odd size does not leave": (
        "2 * y",
        "y = y.contiguous(); y.view(-1)[: y.numel() // 64 * 64] *= 2; return y",
        Breakage.SIZES,
        "Wrong when `.*` is .*, with `.*` changed too",
    ),
    "the layer's output taken for contiguous": (
        "2 * y",
        "return 2 * y.as_strided(y.shape, y.contiguous().stride())",
        Breakage.LAYOUT,
        "Wrong when an input is stored with its channels last",
    ),
    "a maximum from zero, which some feature usually beats": (
        "y.softmax(1)",
        "e = (y - y.amax(1, True).clamp(min=0)).exp(); return e / e.sum(1, True)",
        Breakage.VALUES,
        "Wrong when `features` is .*, on values",
    ),
}


@pytest.fixture(scope="module")
def searcher():
    with Verifier(settings=Settings(search_s=1)) as verifier:
        yield verifier


@pytest.fixture(scope="module")
def patient_searcher():
    with Verifier(settings=Settings(search_s=4)) as verifier:
        yield verifier


def searched(searcher, answer, body):
    return searcher.verify(PROBLEM.format(answer), KERNEL.format(body), until="checked")


@pytest.mark.parametrize("fault", PLANTED)
def test_a_planted_fault_is_found_and_described(searcher, fault):
    answer, body, kind, description = PLANTED[fault]
    result = searched(searcher, answer, body)
    assert result.passed
    assert set(result.labels) == {Label.NO_CUSTOM_KERNEL, Label.FRAGILE}
    found = {one.kind: one for one in result.counterexamples}[kind]
    assert found.description.startswith(description)
    assert (found.effect, found.in_domain) == (Effect.WRONG, False)


@pytest.mark.parametrize(
    "answer", [SOFTMAX, "(x * x).mean(1) - x.mean(1) ** 2", "x.view(-1, 256).exp().sum(0)"]
)
def test_nothing_is_found_in_a_reference_given_as_its_own_kernel(searcher, answer):
    """The second is unsure on some values, and the third rejects some sizes and overflows."""
    result = searched(searcher, answer, f"return {answer}")
    assert result.searched_inputs > 10
    assert (result.counterexamples, result.labels) == ([], [Label.NO_CUSTOM_KERNEL])


@pytest.mark.parametrize("fault", [*FOUND_LATE, "tail left out"])
def test_a_longer_search_finds_more_and_gives_each_fault_one_cause(patient_searcher, fault):
    answer, body, kind, description = (PLANTED | FOUND_LATE)[fault]
    (found,) = searched(patient_searcher, answer, body).counterexamples
    assert found.kind is kind
    assert found.description.startswith(description)


def test_negative_values_are_tried_once_with_each_axis_at_an_odd_size():
    sizing = SimpleNamespace(axes={"rows": 127, "columns": 256})
    _, way, *_ = ways_from(sizing, {}, {}, bool, draws_sizes=False)
    values = islice(way.variations, 10)  # random mixtures follow
    assert [one.resized for one in values if one.change is Change.SHIFTED] == [{}, {"columns": 257}]


@pytest.mark.parametrize("fault", AFTER_A_LAYER)
def test_faults_behind_a_layer_are_found(patient_searcher, run_alone, fault):
    answer, body, kind, description = AFTER_A_LAYER[fault]
    problem = CONVOLUTION.format(f"return {answer}")
    kernel = CONVOLUTION.format(body).replace("class Model", "class ModelNew")
    result = patient_searcher.verify(problem, kernel, until="checked")
    found = {one.kind: one for one in result.counterexamples}[kind]
    assert re.match(description, found.description)
    assert run_alone(found.script).returncode == 1


def test_a_failure_of_the_draw_is_not_blamed_on_its_layout_or_on_changed_values(patient_searcher):
    """The problem is large, so the search goes on from fewer rows. Once it has, half of the draws break the kernel."""
    problem = PROBLEM.replace("rows = 24", "rows = 16384").replace(
        "columns)]", "columns), torch.randint(2, [1])]"
    )
    body = (
        "seen = vars(self).setdefault('seen', []); seen.append(x.shape); "
        "return 2 * x + coin * (len(x) == 64 and seen.count(x.shape) > 1)"
    )
    sources = (
        text.replace("self, x", "self, x, coin") for text in (problem.format(DOUBLED), KERNEL.format(body))
    )
    result = patient_searcher.verify(*sources, until="checked")
    assert [one.kind for one in result.counterexamples] == [Breakage.SIZES]


def test_an_error_on_the_draw_as_it_came_is_no_refusal_of_its_layout():
    """The search meets a rare draw under another layout only by chance, so the attempts here are stand-ins."""

    def raising(variation):
        proof = Proof.model_construct(kind=variation.kind, effect=Effect.RAISED)
        return Broken(variation, NotVerifiedError(Reason.EXCEPTION, "It raised."), proof, [], {})

    caller = mock.MagicMock()
    attempts = SimpleNamespace(attempt=raising, afresh=raising, sizing=SimpleNamespace(axes={}, widths=[]))
    search = _Search(caller, mock.MagicMock(seconds=1), SimpleNamespace(position=0), attempts)
    search._try(Variation(Breakage.LAYOUT, arrangement=Arrangement.STRIDED))
    (discovery,) = caller.tell.call_args.args
    assert discovery.failure.reason is Reason.EXCEPTION


def test_a_read_past_the_end_of_an_input_is_a_fault_of_its_sizes(searcher, run_alone):
    """In a fresh process only zeros follow an input, and they change no sum."""
    body = (
        "import numpy; "
        "tiles = numpy.lib.stride_tricks.as_strided(x.contiguous().numpy(), [-(-x.numel() // 64) * 64], [4]); "
        "return 2 * x + float(tiles[x.numel() :].sum())"
    )
    result = searched(searcher, DOUBLED, body)
    assert [one.kind for one in result.counterexamples] == [Breakage.SIZES]
    assert run_alone(result.counterexamples[0].script).returncode == 1


@pytest.mark.parametrize(("where", "is_fragile"), [("x.max() < -15", False), ("x.abs().max() < 0.1", True)])
def test_an_error_on_changed_values_counts_only_if_it_shows_beside_the_tasks_answers(
    searcher, where, is_fragile
):
    """The kernel returns zero. Far below zero, softplus is all but that, though the relative error is 1."""
    softplus = "torch.nn.functional.softplus(x)"
    problem = PROBLEM.format(softplus).replace("columns)]", "columns) * 10]")
    result = searcher.verify(
        problem, KERNEL.format(f"return 0 * x if {where} else {softplus}"), until="checked"
    )
    assert (Label.FRAGILE in result.labels) is is_fragile


def test_a_convolutions_window_is_no_size(searcher):
    problem = CONVOLUTION.format("return y")
    kernel = problem.replace("class Model", "class ModelNew").replace("features, window)\n", "features, 3)\n")
    assert "features, 3)" in kernel
    result = searcher.verify(problem, kernel, until="checked")
    assert (result.passed, result.counterexamples) == (True, [])


@pytest.mark.parametrize(("factor", "is_fragile"), [(1.03, False), (1.3, True)])
def test_an_answer_of_one_element_must_be_further_off(searcher, factor, is_fragile):
    result = searched(searcher, "x.sum(1)", f"return x.sum(1) * ({factor} if len(x) == 1 else 1)")
    assert (Label.FRAGILE in result.labels) is is_fragile


def test_a_search_that_could_try_nothing_does_not_count_as_one():
    (idle,), (busy,) = (with_discoveries([Outcome()], [Tried(position=0, inputs=n)], 10) for n in (0, 3))
    assert (idle.searched.search_s, busy.searched.search_s) == (None, 10)


def test_a_refusal_is_told_apart_from_a_silent_failure(searcher):
    result = searched(searcher, DOUBLED, "assert x.shape[1] % 4 == 0, 'needs fours'; return 2 * x")
    assert Label.FRAGILE not in result.labels
    assert [one.effect for one in result.counterexamples] == [Effect.RAISED]
    assert "not a multiple of 4" in result.detail


def test_a_failure_on_the_tasks_own_input_overturns_the_verdict(searcher):
    """One draw in twelve breaks it, so the checks before the search often miss it."""
    results = (searched(searcher, DOUBLED, "return 2 * x + (0.92 < x[0, 0] < 1)") for _ in range(40))
    result = next(one for one in results if one.search_s and one.verdict is not Verdict.INCONCLUSIVE)
    assert result.verdict is Verdict.WRONG
    assert result.counterexamples[0].in_domain


def test_a_script_has_the_harnesss_helpers_and_blames_no_kernel_for_a_missing_device(cpu_verifier, run_alone):
    reference = f"from kernelbench.distributed_collectives import get_world_size{PROBLEM}"
    kernel = PROBLEM.replace("class Model", "class ModelNew").format("x * 2")
    script = cpu_verifier.verify(reference.format("x * get_world_size()"), kernel).counterexamples[0].script
    assert "the kernel has" in run_alone(script).stdout
    assert run_alone(script.replace("'device': 'cpu'", "'device': 'cuda:99'")).returncode == 2


def test_a_script_does_not_take_another_error_for_the_wrong_answer_that_it_seeks(cpu_verifier, run_alone):
    script = (
        cpu_verifier.verify(PROBLEM.format(DOUBLED), KERNEL.format("return 3 * x")).counterexamples[0].script
    )
    assert run_alone(script.replace("return 3 * x", "raise torch.OutOfMemoryError")).returncode == 2
    script = (
        cpu_verifier.verify(PROBLEM.format(DOUBLED), KERNEL.format("return x.lost")).counterexamples[0].script
    )
    assert "The kernel fails with AttributeError" in run_alone(script).stdout


def test_a_script_draws_new_values_where_the_problem_seeds_itself(cpu_verifier, run_alone):
    (result,) = cpu_verifier.verify_all([job_of("fake_time/cached_for_a_fixed_seed")])
    assert "the kernel has" in run_alone(result.counterexamples[0].script).stdout


def test_a_script_takes_no_floats_for_indices_where_the_harness_casts_floats(cpu_verifier, run_alone):
    sources = PROBLEM.format("x.argmax(1)"), PROBLEM.format("x.argmax(1).float()")
    result = cpu_verifier.verify(*sources, harness="kernelbench-com")
    assert result.reason == "wrong_dtype"
    assert "torch.float32" in run_alone(result.counterexamples[0].script).stdout.split("On call")[1]


def test_a_script_shows_the_failure_and_no_longer_once_the_kernel_is_mended(searcher, run_alone):
    answer, body, *_ = PLANTED["tail left out"]
    script = searched(searcher, answer, body + "  # ''' \"\"\" \\").counterexamples[0].script
    assert "runs untrusted code" in script[:300]
    assert "reverify" not in script
    shown = run_alone(script)
    assert shown.returncode == 1
    assert all(side in shown.stdout for side in ("the kernel has", "the reference has", "fp64 gives"))
    assert run_alone(script.replace(" // 4 * 4", "")).returncode == 0


@pytest.mark.parametrize("mask", ["torch.rand_like(x) > 0.25", "torch.empty_like(x).bernoulli_(0.75)"])
def test_a_script_holds_a_kernel_against_all_that_a_random_reference_draws(cpu_verifier, run_alone, mask):
    """In fp64 the first mask differs, as dropout's does on a GPU. The mended kernel has a mask of its own."""
    kernel = KERNEL.format("return (x + 1) * (torch.rand_like(x).flip(0) > 0.50)")
    (found,) = cpu_verifier.verify(PROBLEM.format(f"(x + 1) * ({mask})"), kernel).counterexamples
    shown = run_alone(found.script)
    assert shown.returncode == 1
    assert "random draws" in shown.stdout.split("On call")[1]
    assert run_alone(found.script.replace("> 0.50", "> 0.25")).returncode == 0


def test_a_script_asks_for_no_fp64_answer_from_a_random_reference(cpu_verifier, run_alone):
    """The kernel draws the reference's numbers, and goes wrong only after its first call."""
    noisy = "x + torch.rand_like(x)"
    kernel = KERNEL.format(f"self.n = getattr(self, 'n', 0) + 1; return {noisy} + 0.3 * (self.n > 1)")
    (found,) = cpu_verifier.verify(PROBLEM.format(noisy), kernel).counterexamples
    assert run_alone(found.script).returncode == 1
    assert run_alone(found.script.replace("0.3 * (self.n", "0 * (self.n")).returncode == 0
