"""A kernel need not draw the reference's random numbers, but its output must look like one of the reference's draws.

Nothing is assumed about the distribution, so passing proves little: such a kernel is `inconclusive`.
"""

from reverify.judge.evaluation import Evaluation
from reverify.judge.reference import shapes_of
from reverify.runtime.likeness import DRAWS, unlike_the_draws, views_of
from reverify.runtime.trees import tensors

_CALLS = 3  # an honest draw can be a rare one, but not so many times in a row


def oddity(evaluation: Evaluation) -> str | None:
    """What sets the kernel's outputs apart from the reference's draws, if something does on every call."""
    found = None
    for _ in range(_CALLS):
        if not (found := _on_one_call(evaluation)):
            break
    return found


def _on_one_call(evaluation: Evaluation) -> str | None:
    reference, standard = evaluation.reference, evaluation.problem.standard
    if reference.stateful:
        evaluation.construct()
    trial, outputs = evaluation.play_anew()
    pairs = evaluation.examiner.pairs(outputs, trial)
    draws = []
    for number in range(DRAWS):
        again = reference.replayed(trial.reseeded(trial.call_seed // 2 + number))
        if shapes_of(again.expected) != shapes_of(trial.expected):
            return None
        draws.append(list(map(views_of, tensors(again.expected))))
    for index, pair in enumerate(pairs):
        theirs = [draw[index] for draw in draws]
        if found := unlike_the_draws(pair.got, theirs, standard.gross, standard.tolerance.atol):
            return f"{pair.name} {found}"
    return None
