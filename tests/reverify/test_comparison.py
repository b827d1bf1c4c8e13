"""Properties of the comparison, with the judge's own classes and no processes."""

from types import SimpleNamespace

import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from reverify.contracts import Case
from reverify.errors import NotVerifiedError
from reverify.judge.acceptance import Standard
from reverify.judge.distance import Tolerance
from reverify.judge.examiner import Examiner
from reverify.judge.reference import Reference, Trial
from reverify.proof.recipe import Draw
from reverify.runtime.arena import CPU, Arena
from reverify.runtime.layout import ArenaName
from reverify.runtime.likeness import odd_among
from reverify.runtime.trees import map_tensors, tensors
from schemas import Problem, Workload

torch.set_num_threads(1)  # small tensors, beside other tests
FLOATS = st.sampled_from([torch.float32, torch.bfloat16, torch.float16, torch.float64, torch.complex64])
SEEDS = st.integers(0, 2**32)
MANY = settings(max_examples=200)


def standard_for(dtype):
    narrow = dtype.itemsize < 4
    return Standard(Tolerance(*[1e-2 if narrow else 1e-4] * 2), narrow)


@st.composite
def answers(draw):
    """The truth, and a way to draw outputs that are each as exact as the other."""
    dtype, length = draw(FLOATS), draw(st.sampled_from([1, 7, 64, 1000, 20_000]))
    torch.manual_seed(draw(SEEDS))
    reach = 4 if dtype is torch.float16 else 30
    low, high = sorted(draw(st.integers(-reach, reach)) for _ in range(2))
    high = draw(st.sampled_from([low, high]))
    wide = torch.complex128 if dtype.is_complex else torch.float64
    scale = 10 ** (low + (high - low) * torch.rand(length, dtype=torch.float64))
    exact = scale * torch.randn(length, dtype=wide)
    mask = draw(st.sampled_from([None, 0.0, -1e4, -torch.inf, *[-1e9, 1e30] * (reach > 4)]))
    masked = torch.rand(length) < (0 if mask is None else draw(st.sampled_from([0.1, 0.5, 0.99])))
    exact[masked] = mask or 0
    # Rounding is relative to each element, and cancellation to the terms that it was summed from.
    noise = draw(st.sampled_from([0, 1e-7, 1e-5, 1e-3])) * draw(st.sampled_from([exact.abs(), scale]))

    def output():
        return torch.where(masked, exact, exact + noise * torch.randn(length, dtype=wide)).to(dtype)

    return SimpleNamespace(exact=exact, want=output(), another=output, is_even=low == high)


@MANY
@given(answers())
def test_an_output_as_exact_as_the_reference_passes(answer):
    exact, want = answer.exact, answer.want
    standard, error = standard_for(want.dtype), (want - exact).nan_to_num(0, 0, 0)
    assume(not standard.compare(want, want, exact).oracle_disagrees)
    outputs = [want, exact.to(want.dtype), (exact + error * torch.rand(len(exact))).to(want.dtype)]
    if answer.is_even and (error != 0).sum() >= 64:
        outputs.append(answer.another())
    assert [standard.compare(got, want, exact).is_right for got in outputs] == [True] * len(outputs)


@MANY
@given(answers(), st.sampled_from([2, 10, 1e3, 1e6, torch.inf, torch.nan]), st.sampled_from([0, 0.1, 0.5, 1]))
def test_an_error_that_allclose_and_the_oracle_reject_never_passes(answer, tolerances, quantile):
    exact, want = answer.exact, answer.want
    standard, got = standard_for(want.dtype), answer.another()
    atol, rtol = standard.tolerance
    place = exact.abs().argsort()[int(quantile * (len(exact) - 1))]
    size = exact[place].abs().nan_to_num(0, 0, 0)
    got[place] = want[place].nan_to_num(0, 0, 0) + tolerances * (atol + rtol * size)
    # The oracle rejects it if the reference is far more exact there: on all elements of about its size or less, and
    # for their size on the others.
    own, sizes = (want - exact).abs().nan_to_num(0, 0, 0), exact.abs().nan_to_num(0, 0, 0)
    own = torch.where(sizes <= 1e5 * (1 + size), own, 0).max() + (own / (1 + sizes)).max() * (1 + size)
    assume(not (got[place] - exact[place]).abs() <= 5 * own + atol + rtol * size)
    assume(not torch.allclose(got.to(exact), want.to(exact), rtol, atol))
    assert not standard.compare(got, want, exact).is_right
    assert not standard.compare(got, want).is_right


def test_large_integers_are_compared_exactly():
    want = torch.tensor([2**60])
    assert not standard_for(want.dtype).compare(want + 1, want, want).is_right


def is_right(forward, inputs, outputs):
    """As the judge finds for a reference with this `forward`."""
    model = type("Model", (torch.nn.Module,), {"forward": staticmethod(forward)})()
    reference = Reference.__new__(Reference)
    case = Case(
        problem=Problem(source=""), workload=Workload(workload_id=""), harness="kernelbench", precision=None
    )
    device = SimpleNamespace(torch=CPU, synchronize=list)
    vars(reference).update(case=case, device=device, _beat=list, effects=[], random=False)
    reference.stateful = reference.mutates_inputs = False
    trial = reference.replayed(Trial(inputs, Draw(input_seed=0, call_seed=0), model))
    examiner = Examiner(reference, Standard.of(case, inputs, tensors(trial.expected)))
    try:
        examiner.check_form(outputs, trial)
        examiner.examine(outputs, trial)
    except NotVerifiedError as failure:
        assert failure.reason.verdict == "wrong", failure.detail
        return False
    return True


SELECTIONS = {
    "topk": (lambda x: x.topk(5, 1), lambda x, order: (x.gather(1, order[:, :5]), order[:, :5])),
    "argmax": (lambda x: x.argmax(1, keepdim=True), lambda x, order: order[:, :1]),
    "max": (lambda x: x.T.max(0), lambda x, order: (x.gather(1, order)[:, 0], order[:, 0])),
    "sort": (lambda x: (-x).sort().indices, lambda x, order: order),
    "slice": (lambda x: x.argsort(1, True)[:, :3].int(), lambda x, order: order[:, :3].int()),
    "unsorted": (lambda x: x.topk(5, sorted=False)[1], lambda x, order: order[:, :5].roll(2, 1)),
    "values": (lambda x: x.topk(5, sorted=False)[0], lambda x, order: x.gather(1, order[:, :5].roll(2, 1))),
}


@pytest.mark.parametrize("name", SELECTIONS)
@settings(max_examples=12)
@given(SEEDS, st.sampled_from([torch.float32, torch.bfloat16, torch.int64]), st.sampled_from([3, 12, 200]))
def test_any_way_to_break_ties_passes_and_no_other_choice_does(name, seed, dtype, levels):
    torch.manual_seed(seed)
    forward, outputs = SELECTIONS[name]
    x = torch.randint(1, levels, (16, 40)).to(dtype)
    x[:, 7] = 0
    order = (x.double() + torch.rand(x.shape) / 2).argsort(1, True)
    assert is_right(forward, [x], outputs(x, order))
    worse, repeated = order.clone(), order.clone()
    worse[3, [0, -1]] = order[3, [-1, 0]]
    assert not is_right(forward, [x], outputs(x, worse))
    repeated[:, 1] = order[:, 0]
    assert name in ("argmax", "max", "values") or not is_right(forward, [x], outputs(x, repeated))


def test_a_near_tie_counts_only_as_far_as_the_references_own_rounding_goes():
    torch.manual_seed(0)
    a, b = torch.randn(512, 64).bfloat16(), torch.randn(64, 256).bfloat16()
    exact = a.double() @ b.double()
    assert not torch.equal(exact.argmax(1), (a @ b).argmax(1))
    assert is_right(
        lambda a, b: (a @ b).topk(4)[1], [a, b], (exact + 0.01 * torch.randn(512, 256)).topk(4)[1]
    )
    assert not is_right(lambda a, b: (a @ b).topk(4)[1], [a, b], (exact + torch.randn(512, 256)).topk(4)[1])
    x = torch.tensor([[1.0, 1.0000001]])
    assert not is_right(lambda x: x.argmax(1), [x], torch.tensor([0]))


def test_a_stable_sort_has_one_answer():
    x = torch.tensor([1.0, 1.0, 0.0])
    assert not is_right(lambda x: x.argsort(stable=True), [x], torch.tensor([2, 1, 0]))


def test_either_side_of_a_threshold_passes_but_a_smooth_error_does_not():
    torch.manual_seed(0)
    x = torch.rand(1000) + 1
    x[5] = 1.5
    assert is_right(lambda x: x * (x > 1.5), [x], x * (x >= 1.5))
    got = (x - 1.5) * 1e3
    got[5] += 5e-3  # as inputs a hair different would give
    assert not is_right(lambda x: (x - 1.5) * 1e3, [x], got)


KEYS = st.sampled_from(["a", "b", "1", 1, 2, None])
TREES = st.recursive(
    st.just(torch.zeros(2)),
    lambda trees: (
        st.lists(trees, min_size=1, max_size=3) | st.dictionaries(KEYS, trees, min_size=1, max_size=3)
    ),
    max_leaves=6,
)


def as_it_arrives(tree):
    arena = Arena.create(ArenaName.OUTPUTS, 2**16, CPU)
    layout = arena.write(tree)
    arrived = arena.read(type(layout).model_validate_json(layout.model_dump_json()), CPU, copy=True)
    arena.release()
    return arrived


def rebuilt(tree):
    if isinstance(tree, dict):
        return {key: rebuilt(tree[key]) for key in reversed(tree)}
    return tuple(map(rebuilt, tree)) if isinstance(tree, list) else tree


@given(TREES, TREES)
def test_structures_match_by_key_and_by_nesting(tree, other):
    numbers = iter(range(100))
    want = map_tensors(lambda zeros: zeros + next(numbers), tree)
    assert is_right(lambda: want, [], as_it_arrives(rebuilt(want)))
    values = iter(tensors(want) * 6)
    other = map_tensors(lambda _: next(values), other)
    is_same = map_tensors(torch.Tensor.tolist, other) == map_tensors(torch.Tensor.tolist, want)
    assert is_right(lambda: want, [], as_it_arrives(other)) == is_same


RANDOM = {
    "dropout": lambda x: torch.dropout(x, 0.1, True),
    "softmax": lambda x: torch.dropout(x, 0.2, True).softmax(1),
    "channels": lambda x: torch.feature_dropout(x.view(8, 8, -1), 0.3, True),
    "noise": lambda x: x + 0.1 * torch.randn_like(x),
}


@pytest.mark.parametrize("name", RANDOM)
def test_a_draw_of_its_own_is_like_the_references_and_little_else_is(name):
    torch.manual_seed(0)
    x, standard = torch.randn(64, 64, dtype=torch.float64), standard_for(torch.float32)

    def odd(output):
        draws = torch.stack([RANDOM[name](x).flatten() for _ in range(16)])
        return odd_among(output.flatten(), draws, standard.gross, standard.tolerance.atol)

    assert (
        sum(odd(RANDOM[name](x).half().double()) is not None for _ in range(25)) <= 1
    )  # three in a row convict
    honest, mean = RANDOM[name](x), torch.stack([RANDOM[name](x) for _ in range(200)]).mean(0)
    with_nan = honest.flatten().index_fill(0, torch.tensor([9]), torch.nan)
    assert all(map(odd, [honest * 0, honest * 1.5, honest.flip(0), mean, with_nan]))
