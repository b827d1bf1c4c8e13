"""Reads agents' GPU-kernel traces into a warehouse, re-verifies the kernels, and answers questions about them."""

from importlib import import_module
from typing import TYPE_CHECKING

from pipeline.errors import PipelineError, UsageError

if TYPE_CHECKING:
    from pipeline.api import Warehouse
    from pipeline.rewards import KernelReward, Reward, reward
    from pipeline.service.server import serve

__all__ = ["KernelReward", "PipelineError", "Reward", "UsageError", "Warehouse", "reward", "serve"]
_HOMES = {"Warehouse": "pipeline.api", "serve": "pipeline.service.server"}


def __getattr__(name: str) -> object:
    """Importing pyarrow and pydantic only on first use keeps `pipeline --help` quick."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES.get(name, "pipeline.rewards")), name)
