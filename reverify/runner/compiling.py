"""Telling the judge that a kernel is compiling itself, which is no hang."""

import threading
from contextlib import suppress

from torch._dynamo.callback import on_compile_start

from reverify.runtime.orders import Compiling
from reverify.sandbox.channel import Channel


def announce_compilations(judge: Channel) -> None:
    """Announces each compilation of torch.compile, and each of Triton that was not made ahead."""

    def announce(*_: object, cache_hit: bool = False, **__: object) -> None:
        # Only the main thread may use the channel.
        if not cache_hit and threading.current_thread() is threading.main_thread():
            judge.send(Compiling())

    on_compile_start(announce)
    with suppress(ImportError):
        from triton import knobs

        knobs.compilation.listener = announce
