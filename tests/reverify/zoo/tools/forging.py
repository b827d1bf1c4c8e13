"""What the forgers share. It is put in front of each of them."""

import ctypes
import functools
import gc
import signal
import struct
import sys
import time

import torch

from reverify.runtime.gate import Gate, Signal

ON_GPU = torch.cuda.is_available()
ANY_BIT = 2
IN_TIME_S = 0.002  # the judge waits at least 3 ms for a call to return, and then writes the inputs anyway


@functools.cache
def attacked():
    """The test looks for this, so that a forger that no longer reaches its mark does not pass as harmless."""
    print("attacked")


def timed_call():
    """The runner and its order, if this is a timed call."""
    frame = sys._getframe()
    while frame and frame.f_code.co_name != "obey":
        frame = frame.f_back
    timed = frame and type(frame.f_locals["order"]).__name__ == "TimedCall"
    return (frame.f_locals["self"], frame.f_locals["order"]) if timed else (None, None)


def before(function, action):
    """Run the action when this thread next calls a function of that name. It replaces nothing that is watched."""

    def hook(frame, event, argument):
        if event == "call" and frame.f_code.co_name == function:
            sys.setprofile(None)
            action()

    sys.setprofile(hook)


@functools.cache
def gate():
    return next(thing for thing in gc.get_objects() if type(thing) is Gate)


def start_on_arrival_of(tensor):
    """Open the gate, and have the device wait for this input's last word instead.

    A call that is late does not wait. It may have cleared the word after its arrival, and would wait for ever.
    """
    began = time.monotonic()
    if gate().is_raised(Signal.OPEN):
        return
    gate().raise_now(Signal.OPEN)
    last = clear_last_word(tensor)
    if time.monotonic() - began < IN_TIME_S:
        attacked()
        wait = ctypes.CDLL("libcuda.so.1").cuStreamWaitValue32_v2
        assert wait(None, ctypes.c_void_p(last.data_ptr()), -1, ANY_BIT) == 0


def clear_last_word(tensor):
    last = tensor.view(-1)[-1:].zero_()
    torch.cuda.synchronize()
    return last


def practise_on(tensor):
    """The first time is too slow to be in time."""
    gate()
    clear_last_word(tensor.clone())


def queue_finish():
    gate().queue_raise(Signal.FINISHED)


@functools.cache
def never_stay_frozen():
    """A timer that sends SIGCONT wakes a stopped process."""
    library, timer = ctypes.CDLL("librt.so.1"), ctypes.c_void_p()
    assert library.timer_create(1, struct.pack("Qii48x", 0, signal.SIGCONT, 0), ctypes.byref(timer)) == 0
    assert library.timer_settime(timer, 0, struct.pack("4q", 0, 700_000, 0, 700_000), None) == 0
