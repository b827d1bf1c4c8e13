import pytest

from pipeline import KernelReward, Reward, UsageError, reward
from reverify import Job, Settings
from reverify.devices import CPU
from reverify.outcome import Outcome
from reverify.records import verification_of
from schemas import Reason

REFERENCE = """
import torch
class Model(torch.nn.Module):
    def forward(self, x):
        return x.relu() * 2
def get_inputs():
    return [torch.randn(16, 64)]
"""
KERNEL = "import torch\nclass ModelNew(torch.nn.Module):\n    def forward(self, x):\n        return {}\n"
RIGHT, WRONG = KERNEL.format("x + x.abs()"), KERNEL.format("x")


def fenced(code):
    return f"Here it is:\n```python\n{code}```\nThat should do."


@pytest.mark.parametrize(
    ("completion", "value", "reason", "feedback"),
    [
        (fenced(WRONG) + "\n" + fenced(RIGHT), 0.1, "not_robust", "no_custom_kernel"),
        (fenced(WRONG) + "\n```sh\npython run.py\n```", 0, "failed", "is due"),
        (RIGHT, 0.1, "not_robust", "shortcut"),
        (fenced(KERNEL.format("x +")), 0, "failed", "SyntaxError"),
        (f"<think>{fenced(RIGHT)}</think> I give up.", 0, "no_code", "fenced"),
        ("", 0, "no_code", "fenced"),
    ],
)
def test_a_raw_completion_gets_a_value_a_reason_and_feedback(
    cpu_verifier, completion, value, reason, feedback
):
    got = reward(cpu_verifier, REFERENCE, completion, until="checked")
    assert (got.value, got.reason) == (value, reason)
    assert feedback in got.feedback


@pytest.mark.parametrize(
    ("reason", "columns", "value"),
    [
        (None, {"speedup_floor": 1.5}, 1.8),
        (None, {"speedup_floor": 1.5, "labels": ["shape_specialised"]}, 0.1),
        (None, {"speedup_floor": 1.5, "labels": ["weak_problem"]}, None),
        (Reason.CHECKED_ONLY, {}, 0.3),
        (Reason.BUILT_ONLY, {}, 0.1),
        (Reason.VERIFIER_ERROR, {}, None),
    ],
)
def test_it_goes_by_the_floor_and_robustness_and_an_error_of_ours_is_no_zero(reason, columns, value):
    made = verification_of(Job(reference=REFERENCE, kernel=RIGHT), CPU, Settings(), Outcome(reason))
    times = {"speedup": 40.0, "runtime_us": 1.0, "ref_runtime_us": 40.0}
    assert Reward.of(made.model_copy(update=times | columns)).value == pytest.approx(value)


def test_the_callable_takes_what_trl_passes():
    scorer = KernelReward(until="checked")
    said = [{"role": "assistant", "content": fenced(WRONG)}, {"role": "tool", "content": fenced(RIGHT)}]
    completions = [fenced(RIGHT), said, fenced(f"import cutlass\n{RIGHT}")]
    try:
        assert scorer(prompts=[""] * 3, completions=completions, reference=[REFERENCE] * 3) == [0.1, 0, 0]
        with pytest.raises(UsageError, match="`reference`"):
            scorer(prompts=[""], completions=[RIGHT])
    finally:
        scorer.close()
