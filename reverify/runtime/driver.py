"""The CUDA driver, called directly. A kernel can patch `torch.cuda`, and that changes nothing here.

Addresses and streams are plain integers. Stream 0 is the default one.
"""

import ctypes
from collections.abc import Callable
from ctypes import byref, c_char_p, c_float, c_int, c_size_t, c_ubyte, c_uint32, c_void_p
from functools import cache

_PORTABLE_AND_MAPPED = 3
_NON_BLOCKING = 1
_EQUAL = 1
_BUFFER_ID = 7


class _IpcHandle(ctypes.Structure):
    _fields_ = (("data", c_ubyte * 64),)


@cache
def _library() -> ctypes.PyDLL:
    # PyDLL keeps the interpreter lock, so no Python thread can slip work in between two of these calls.
    return ctypes.PyDLL("libcuda.so.1")


def call(function: str, *arguments: object) -> None:
    if status := getattr(_library(), function)(*arguments):
        text = c_char_p()
        _library().cuGetErrorString(status, byref(text))
        raise RuntimeError(f"CUDA error: {(text.value or b'unknown').decode()}")


def works(attempt: Callable[[], object]) -> bool:
    """Whether this driver and device support what `attempt` does."""
    try:
        attempt()
    except (AttributeError, RuntimeError):
        return False
    return True


def handle(function: str, *arguments: object) -> c_void_p:
    """Call a function whose first argument receives a pointer."""
    result = c_void_p()
    call(function, byref(result), *arguments)
    return result


def device_attribute(attribute: int) -> int:
    """An attribute of the one device that a worker sees."""
    value = c_int()
    call("cuDeviceGetAttribute", byref(value), attribute, 0)
    return value.value


def allocate(size: int) -> int:
    return handle("cuMemAlloc_v2", c_size_t(size)).value or 0


def free(address: int) -> None:
    call("cuMemFree_v2", c_void_p(address))


def allocate_pinned(size: int) -> int:
    """Host memory that the device reaches at the same address."""
    return handle("cuMemHostAlloc", c_size_t(size), _PORTABLE_AND_MAPPED).value or 0


def pin(address: int, size: int) -> int:
    """Let the device reach this host memory. Returns the address by which it does."""
    call("cuMemHostRegister_v2", c_void_p(address), c_size_t(size), _PORTABLE_AND_MAPPED)
    return handle("cuMemHostGetDevicePointer_v2", c_void_p(address), 0).value or 0


def unpin(address: int) -> None:
    call("cuMemHostUnregister", c_void_p(address))


def allocation_around(address: int) -> range:
    base, size = c_void_p(), c_size_t()
    call("cuMemGetAddressRange_v2", byref(base), byref(size), c_void_p(address))
    return range(base.value or 0, (base.value or 0) + size.value)


def buffer_id(address: int) -> int:
    return handle("cuPointerGetAttribute", _BUFFER_ID, c_void_p(address)).value or 0


def export(address: int) -> str | None:
    """A handle by which another process can map this allocation. None if it cannot be shared."""
    ipc = _IpcHandle()
    shared = works(lambda: call("cuIpcGetMemHandle", byref(ipc), c_void_p(address)))
    return bytes(ipc).hex() if shared else None


def open_exported(exported: str) -> int:
    return handle("cuIpcOpenMemHandle_v2", _IpcHandle.from_buffer_copy(bytes.fromhex(exported)), 1).value or 0


def close_exported(address: int) -> None:
    call("cuIpcCloseMemHandle", c_void_p(address))


def new_stream() -> int:
    """Makes a stream that does not wait for the default stream."""
    return handle("cuStreamCreate", _NON_BLOCKING).value or 0


def synchronize() -> None:
    call("cuCtxSynchronize")


def synchronize_stream(stream: int) -> None:
    call("cuStreamSynchronize", c_void_p(stream))


def fill(address: int, size: int, byte: int, stream: int = 0) -> None:
    call("cuMemsetD8Async", c_void_p(address), c_ubyte(byte), c_size_t(size), c_void_p(stream))


def copy(target: int, source: int, size: int, stream: int = 0) -> None:
    call("cuMemcpyDtoDAsync_v2", c_void_p(target), c_void_p(source), c_size_t(size), c_void_p(stream))


def queue_wait(address: int, value: int, stream: int = 0) -> None:
    """The stream goes on once the 32-bit word has this value. Meanwhile it takes no turn on the device."""
    call("cuStreamWaitValue32_v2", c_void_p(stream), c_void_p(address), c_uint32(value), _EQUAL)


def queue_write(address: int, value: int, stream: int = 0) -> None:
    call("cuStreamWriteValue32_v2", c_void_p(stream), c_void_p(address), c_uint32(value), 0)


def elapsed_us(start: c_void_p, stop: c_void_p) -> float:
    milliseconds = c_float()
    call("cuEventElapsedTime", byref(milliseconds), start, stop)
    return milliseconds.value * 1000
