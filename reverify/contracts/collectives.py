"""PopcornBench's helper module for several GPUs, as it behaves in a single process."""

import sys
from types import ModuleType

import torch


def supply_collectives(device: torch.device) -> None:
    package, helpers = ModuleType("kernelbench"), ModuleType("kernelbench.distributed_collectives")
    vars(helpers).update(
        default_device=lambda: device,
        is_distributed_run=lambda: False,
        maybe_init_process_group=lambda *_, **__: None,
        get_rank=lambda: 0,
        get_world_size=lambda: 1,
    )
    vars(package).update(__path__=[], distributed_collectives=helpers)
    sys.modules.update({package.__name__: package, helpers.__name__: helpers})
