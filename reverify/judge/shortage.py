"""Running out of memory excuses a kernel only if this machine was really short of a plausible amount."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from reverify.errors import NotVerifiedError
from reverify.judge.evaluation import Evaluation
from reverify.resources import free_memory_bytes, memory_bytes
from reverify.runtime.blame import OUT_OF_MEMORY
from schemas import Reason

_LEAST_BYTES, _MOST_BYTES = 2**32, 80 * 2**30  # the latter is what the GPUs of most benchmarks have
_PROBLEM_MULTIPLE = 32  # unfolding a 3x3x3 convolution takes 27 times its input
_LEAST_REQUEST_BYTES = 2**28


def plausible_bytes(evaluation: Evaluation) -> int:
    """The most that an honest kernel could need for this problem."""
    needed = _PROBLEM_MULTIPLE * evaluation.problem.total_bytes + 2 * (
        evaluation.reference.peak_memory_bytes or 0
    )
    return min(max(needed, _LEAST_BYTES), max(_MOST_BYTES, _free_and_total(evaluation)[1]))


def confirm_shortage(evaluation: Evaluation, failure: NotVerifiedError) -> None:
    """If the kernel says that it ran out, see whether its request was plausible and could not be met."""
    if failure.reason is Reason.OUT_OF_MEMORY and failure.unless_confirmed:
        asked = failure.asked_bytes or max(evaluation.problem.total_bytes, _LEAST_REQUEST_BYTES)
        free, held = _free_and_held(evaluation)
        if asked + _LEAST_REQUEST_BYTES > free and held + asked <= plausible_bytes(evaluation):
            failure.unless_confirmed = None
        elif asked <= plausible_bytes(evaluation):
            evaluation.rests_on_free_memory = True


@contextmanager
def hoarding_blamed(evaluation: Evaluation) -> Iterator[None]:
    """Blames the kernel if the judge runs out of memory because the kernel has taken it all."""
    try:
        yield
    except Exception as error:
        if _is_the_judges(error) and (held := _free_and_held(evaluation)[1]) > plausible_bytes(evaluation):
            evaluation.rests_on_free_memory = True
            detail = f"It holds {held / 2**30:.1f} GiB of memory, which leaves none to check it with."
            raise NotVerifiedError(Reason.EXCEPTION, detail) from None
        raise


def _is_the_judges(error: Exception) -> bool:
    if isinstance(error, NotVerifiedError):
        return error.reason is Reason.OUT_OF_MEMORY and not error.unless_confirmed
    return OUT_OF_MEMORY.search(str(error)) is not None


def _free_and_held(evaluation: Evaluation) -> tuple[int, int]:
    """The free memory, and how much the kernel holds. It ends the kernel's runner to find that out."""
    free = _free_and_total(evaluation)[0]
    evaluation.dismiss()
    evaluation.caller.await_quiet(alone=True)
    return free, max(_free_and_total(evaluation)[0] - free, 0)


def _free_and_total(evaluation: Evaluation) -> tuple[int, int]:
    if evaluation.reference.device.torch.type == "cuda":
        return torch.cuda.mem_get_info()
    return free_memory_bytes(), memory_bytes()
