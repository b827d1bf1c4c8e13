"""Work shared among processes or threads."""

import gc
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import TypeVar

from reverify.resources import usable_cores

Task = TypeVar("Task")
Result = TypeVar("Result")
_MOST_WORKERS = 8


def in_order(work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
    """Each task's result. The workers are never far ahead of the consumer, so that memory stays flat."""
    import loky  # unlike multiprocessing, it needs no `__main__` guard in the caller's script

    workers = min(loky.cpu_count(), _MOST_WORKERS)
    with loky.ProcessPoolExecutor(workers, initializer=_follow, initargs=(os.getpid(),)) as pool:
        yield from _mapped(pool, work, tasks, ahead=8 * workers)


def in_threads(work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
    """The same, for work that Arrow does, which frees Python's lock meanwhile."""
    workers = min(usable_cores(), _MOST_WORKERS)
    with ThreadPoolExecutor(workers) as pool:
        yield from _mapped(pool, work, tasks, ahead=workers)


def _mapped(
    pool: Executor, work: Callable[[Task], Result], tasks: Iterable[Task], ahead: int
) -> Iterator[Result]:
    waiting: deque[Future[Result]] = deque()
    for task in tasks:
        waiting.append(pool.submit(work, task))
        if len(waiting) > ahead:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, however it ends."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    gc.freeze()
    gc.set_threshold(50_000)  # parsing makes many objects and few cycles
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
