"""Loading a kernel where there is no GPU: to learn what it builds, whether it imports, and to compile ahead."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from reverify.build.client import BuildClient
from reverify.contracts import Case, Sizes, contract_of
from reverify.languages import languages_of
from reverify.messages import PREPARED, Heartbeat, Rehearse
from reverify.runner.loading import load
from reverify.runtime.blame import blame
from reverify.runtime.models import build_model, init_arguments, placed
from reverify.sandbox.channel import Channel, Done
from schemas import Reason

_CPU, _META = torch.device("cpu"), torch.device("meta")
# An H100's. A kernel that builds them into its source is built again on another GPU.
_TYPICAL_PROPERTIES = {
    "multi_processor_count": 132,
    "total_memory": 80 * 2**30,
    "L2_cache_size": 50 * 2**20,
    "shared_memory_per_block_optin": 232_448,
    "warp_size": 32,
}


def rehearse(caller: Channel) -> None:
    request = caller.receive(Rehearse)
    if request.architecture:
        _pretend_gpu(request.device_name, request.architecture)
    (_discover if request.discover else _import)(caller, request)


def _discover(caller: Channel, request: Rehearse) -> None:
    """Name every build at once, without waiting for any, so that they run side by side."""
    with suppress(BaseException), _META:
        model_class = load(request.cases[0], request.solution, BuildClient(caller, waits=False), _CPU)
        for case in request.cases:
            if case.problem:
                model_class(*contract_of(case).open_problem(case, _CPU).init_inputs())
    caller.send(Done())


def _import(caller: Channel, request: Rehearse) -> None:
    try:
        model_class = load(request.cases[0], request.solution, BuildClient(caller), _CPU)
    except BaseException as error:
        caller.send(blame(error, Reason.IMPORT_ERROR, has_gpu=False).as_message(Reason.IMPORT_ERROR))
        return
    if request.compile_ahead:
        (folder := Path.home() / ".ahead").mkdir()
        call = partial(_call_without_data, model_class, request.cases, caller)
        for language in languages_of([request.solution]):
            with suppress(BaseException):
                language.prepare_ahead(call, folder / language.name)
        shutil.make_archive(str(Path.home() / PREPARED.removesuffix(".zip")), "zip", folder)
    caller.ask(Done(), Done)  # the scratch folder lasts only as long as this process


def _call_without_data(model_class: Callable[..., Any], cases: Sequence[Case], caller: Channel) -> None:
    """Calls the model once for each workload. It spoils this process for anything else."""
    torch.Tensor.is_cuda = property(lambda _: True)  # type: ignore[assignment]
    vars(torch.cuda).update(device=lambda _: nullcontext(), synchronize=lambda *_: None)
    for case in cases:
        caller.send(Heartbeat())  # each workload has the whole timeout
        with suppress(Exception), _META, _NoGpu(), torch.no_grad():
            definition = contract_of(case).open_problem(case, _META)
            model = build_model(model_class, init_arguments(definition, _META, case.precision), _META, case)
            model(*placed(definition.inputs(Sizes.BASE), _META, case.precision))


class _NoGpu(TorchFunctionMode):
    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        def moved(value: Any) -> Any:
            return _META if isinstance(value, str | torch.device) and str(value).startswith("cuda") else value

        if function is torch.Tensor.cuda:
            return args[0].to(_META)
        return function(*map(moved, args), **{name: moved(value) for name, value in (kwargs or {}).items()})


def _pretend_gpu(name: str, architecture: str) -> None:
    """Kernels ask about the GPU to choose their flags, or whether to build at all."""
    major, minor = map(int, architecture.split("."))
    properties = SimpleNamespace(name=name, major=major, minor=minor, **_TYPICAL_PROPERTIES)
    vars(torch.cuda).update(
        is_available=lambda: True,
        device_count=lambda: 1,
        current_device=lambda: 0,
        get_device_name=lambda *_: name,
        get_device_capability=lambda *_: (major, minor),
        get_device_properties=lambda *_: properties,
    )
