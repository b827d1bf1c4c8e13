"""Verifiers with equal surroundings share one warm parent, since importing torch anew takes seconds each time."""

import copy
import os
import weakref

from reverify.sandbox.launcher import Launcher


class SharedLauncher(Launcher):
    def close(self):
        self._closed = True
        with self._lock:
            for worker in list(self._workers):
                worker.dismiss()


class Launchers:
    def __init__(self):
        self._first = {}

    def __call__(self, *arguments):
        if (key := repr((arguments, os.environ.get("PYTHONPATH")))) not in self._first:
            self._first[key] = SharedLauncher(*arguments)
            self._first[key]._warm_zygote()
        launcher = copy.copy(self._first[key])
        launcher._workers = weakref.WeakSet()
        return launcher

    def close(self):
        for launcher in self._first.values():
            Launcher.close(launcher)
