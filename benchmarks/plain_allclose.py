"""The baseline of mutations.py: five trials of `allclose`, in one process, as KernelBench makes them.

python plain_allclose.py FOLDER DESCRIPTOR. The kernel is untrusted, so this process puts up the verifier's walls first.
Over the descriptor it gets a `Verify`, and asks for its builds. Its exit status is a `Trials`.
"""

import json
import os
import runpy
import sys
from enum import IntEnum
from pathlib import Path

TRIALS = 5


class Trials(IntEnum):
    CLOSE = 0
    UNFINISHED = 1
    """It raised an error, crashed or hung. The cause can be the kernel, or a neighbour that took the memory."""
    NOT_CLOSE = 3


def try_out(descriptor: int) -> Trials:
    import torch

    from reverify.build.client import BuildClient
    from reverify.contracts import Sizes, contract_of
    from reverify.messages import Verify
    from reverify.runner.loading import load
    from reverify.runtime.models import build_model, init_arguments, placed
    from reverify.sandbox.channel import Channel

    request = (channel := Channel(descriptor)).receive(Verify)
    case, device = request.cases[0], torch.device("cuda" if os.environ["CUDA_VISIBLE_DEVICES"] else "cpu")
    kernel = load(case, request.solution, BuildClient(channel), device)
    problem = contract_of(case).open_problem(case, device)
    arguments = init_arguments(problem, device, case.precision)
    models = [build_model(one, arguments, device, case) for one in (problem.model_class, kernel)]
    tolerance = request.settings.tolerance
    with torch.no_grad():
        for _ in range(TRIALS):
            with device:
                inputs = placed(problem.inputs(Sizes.BASE), device, case.precision)
            want, got = (model(*inputs) for model in models)
            if want.shape != got.shape or not torch.allclose(want, got, tolerance, tolerance):
                return Trials.NOT_CLOSE
    return Trials.CLOSE


if __name__ == "__main__":
    walls = runpy.run_path(str(Path(__file__).resolve().parents[1] / "reverify/sandbox/walls.py"))
    walls["raise_walls"](Path(sys.argv[1]), [Path(folder) for folder in json.loads(os.environ["READABLE"])])
    sys.exit(try_out(int(sys.argv[2])))
