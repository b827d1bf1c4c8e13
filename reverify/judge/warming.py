"""A judge's first use of its own tools, while the job before its own is still being probed."""

from contextlib import suppress

import torch

from reverify.judge.distance import distance
from reverify.proof.recipe import Change
from reverify.runtime.bits import checksum, sample
from reverify.runtime.device import Gpu, OpenDevice
from reverify.runtime.variations import change_values
from reverify.timing.rig import rig_on


def warm_up(device: OpenDevice) -> None:
    """CUDA loads each kernel on first use, and the judge's checks use dozens."""
    with suppress(RuntimeError):  # the other job may leave no memory for it
        values = torch.rand(4096, device=device.torch) + torch.randn(4096, device=device.torch)
        for change in (Change.SIGNED, Change.SCALED, Change.SHIFTED):
            change_values(values, change)
        for exact in (values.clone(), values.double()):
            distance(sample(values, 1, 1024), sample(exact, 1, 1024))
        checksum(values)
        values.isnan().float().mean()
        values.isfinite().all()
        if isinstance(device, Gpu) and device.can_queue:
            rig_on(device)
        device.synchronize()
