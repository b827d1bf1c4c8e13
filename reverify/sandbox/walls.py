"""What a worker does to itself before it runs untrusted code. None of it can be undone from inside.

Namespaces, Landlock and seccomp overlap on purpose, since many machines allow only some of them. This file imports
nothing of the project's, so that the self-test starts quickly.
"""

import ctypes
import errno
import os
import platform
import resource
import shutil
import signal
import socket
import struct
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

WALLS = {
    "environment": "sees none of the caller's environment variables",
    "limits": "is limited in time, memory and output, and leaves no process behind",
    "network": "has no network",
    "writes": "writes only to its own scratch folder",
    "reads": "reads only system folders and the toolchain",
    "signals": "cannot signal other processes",
}

_MOST_FILE_BYTES = 4 * 2**30
_PRIVATE_FOLDERS = ("/tmp", "/dev/shm")  # honest kernels hard-code these

_libc = ctypes.CDLL(None, use_errno=True)
_NEW_MOUNTS, _NEW_IPC, _NEW_USERS, _NEW_NETWORK = 0x20000, 0x8000000, 0x10000000, 0x40000000
_BIND, _RECURSIVE, _PRIVATE = 0x1000, 0x4000, 0x40000
_MOUNT_SETATTR, _AT_CWD, _AT_RECURSIVE = 442, -100, 0x8000
_SIGNAL_ON_PARENTS_DEATH, _NO_NEW_PRIVILEGES = 1, 38
_LANDLOCK_CREATE, _LANDLOCK_ADD, _LANDLOCK_RESTRICT = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_FOLDER, _TRUNCATE, _DEVICE_IOCTL = 1, 2, 4, 8, 1 << 14, 1 << 15
_FILE_RIGHTS_BY_VERSION = {1: 13, 2: 14, 3: 15, 5: 16, 9: 17}  # how many rights each Landlock version knows
_REACH_OTHERS_SOCKETS, _GUARDS_UNIX_SOCKETS_SINCE = 1 << 16, 9
# The architecture as seccomp names it, and the numbers of `seccomp`, `socket`, `socketpair` and `connect`.
_SYSTEM_CALLS = {"x86_64": (0xC000003E, 317, 41, 53, 42), "aarch64": (0xC00000B7, 277, 198, 199, 203)}
_IO_URING_SETUP, _X32_CALLS = 425, 0x40000000


def raise_walls(scratch: Path, readable: Sequence[Path], *, landlock: bool = True) -> list[str]:
    """Returns the names of the walls that are up. The process must still have a single thread.

    Under Landlock no child process can open a GPU, so one that has to calls `raise_landlock` itself, once it has. Its
    sockets are not filtered either, since NVIDIA's tools reach their child through one.
    """
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_FSIZE, (_MOST_FILE_BYTES, _MOST_FILE_BYTES))
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    walls = {"environment", "limits"}
    writable, has_namespaces, version = [scratch], False, 0
    with suppress(OSError):
        _enter_namespaces()
        has_namespaces = True
        _make_private_folders(scratch, readable, made=writable.append)
        _make_read_only(writable)
        walls.add("writes")
    with suppress(OSError):
        _check(_libc.prctl(_NO_NEW_PRIVILEGES, 1, 0, 0, 0))
        # With capabilities, mounts could be undone and others' variables be read.
        if has_namespaces or landlock:
            _check(_libc.capset(struct.pack("Ii", 0x20080522, 0), bytes(24)))
        version = _landlock(readable, writable) if landlock else 0
    walls.update(["reads", "writes"] * (version >= 1), ["signals"] * (version >= 6))
    with suppress(OSError):
        if landlock and not (has_namespaces and version >= _GUARDS_UNIX_SOCKETS_SINCE):
            _filter_sockets(has_own_network=has_namespaces)
        walls.update(["network"] * landlock)
    _libc.prctl(_SIGNAL_ON_PARENTS_DEATH, signal.SIGKILL, 0, 0, 0)  # last, since a new namespace clears it
    os.chdir(scratch)
    return [wall for wall in WALLS if wall in walls]


def raise_landlock(readable: Sequence[Path]) -> None:
    own = [folder for folder in map(Path, _PRIVATE_FOLDERS) if Path(f".{folder.name}").exists()]
    with suppress(OSError):
        _landlock(readable, [Path.cwd(), *own])


def _enter_namespaces() -> None:
    user, group = os.getuid(), os.getgid()
    _check(_libc.unshare(_NEW_USERS | _NEW_MOUNTS | _NEW_NETWORK | _NEW_IPC))
    Path("/proc/self/setgroups").write_text("deny")
    # Not root inside, or starting a program would give the capabilities back.
    Path("/proc/self/uid_map").write_text(f"{user or 1000} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{group or 1000} {group} 1")
    _check(_libc.mount(None, b"/", None, _RECURSIVE | _PRIVATE, None))


def _make_private_folders(scratch: Path, readable: Sequence[Path], made: Callable[[Path], None]) -> None:
    """Mount parts of the scratch folder over the shared temporary ones, keeping what is needed from those."""
    handles = {path: os.open(path, os.O_PATH) for path in sorted({*readable, scratch}) if path.is_dir()}
    for folder in map(Path, _PRIVATE_FOLDERS):
        own = Path(f"/proc/self/fd/{handles[scratch]}", f".{folder.name}")
        own.mkdir()
        _bind(own, folder, 0)
        made(folder)
        for path, handle in handles.items():
            if path.is_relative_to(folder) and path != folder:
                path.mkdir(parents=True, exist_ok=True)
                _bind(Path(f"/proc/self/fd/{handle}"), path, _RECURSIVE)
    _bind(scratch, scratch, 0)
    for handle in handles.values():
        os.close(handle)


def _bind(source: Path, target: Path, flags: int) -> None:
    _check(_libc.mount(bytes(source), bytes(target), None, _BIND | flags, None))


def _make_read_only(writable: Sequence[Path]) -> None:
    def change(path: Path, flags: int, *, read_only: bool) -> None:
        attributes = struct.pack("4Q", read_only, not read_only, 0, 0)
        _syscall(_MOUNT_SETATTR, _AT_CWD, bytes(path), flags, attributes, len(attributes))

    change(Path("/"), _AT_RECURSIVE, read_only=True)
    for path in (*writable, Path("/proc")):  # CUDA names its threads through /proc
        change(path, 0, read_only=False)


def _landlock(readable: Sequence[Path], writable: Sequence[Path]) -> int:
    """Returns Landlock's version."""
    version = _syscall(_LANDLOCK_CREATE, None, 0, 1)
    everything = (1 << max(count for since, count in _FILE_RIGHTS_BY_VERSION.items() if version >= since)) - 1
    tcp, scopes = 0b11 * (version >= 4), 0b11 * (version >= 6)
    ruleset = _syscall(_LANDLOCK_CREATE, struct.pack("3Q", everything, tcp, scopes), 24, 0)
    read = _EXECUTE | _READ_FILE | _READ_FOLDER
    rules = [
        *((path, read) for path in readable),
        *((path, everything & ~_REACH_OTHERS_SOCKETS) for path in writable),
        *((path, _READ_FILE | _WRITE_FILE | _TRUNCATE | _DEVICE_IOCTL) for path in _device_files()),
        (Path("/dev"), _READ_FOLDER),
        (Path("/proc/self/task"), read | _WRITE_FILE | _TRUNCATE),
    ]
    for path, rights in rules:
        with suppress(OSError):
            # The handle is never closed: /proc forgets the inode that a rule names once nothing holds it.
            handle = os.open(path, os.O_PATH)
            _syscall(_LANDLOCK_ADD, ruleset, 1, struct.pack("=Qi", rights & everything, handle), 0)
    _syscall(_LANDLOCK_RESTRICT, ruleset, 0)
    os.close(ruleset)
    if version == 1:
        vars(os).update(rename=_or_copied(os.rename), replace=_or_copied(os.replace))
    return version


def _filter_sockets(*, has_own_network: bool) -> None:
    """A network namespace does not hide Unix sockets that have a path, such as Docker's. Seccomp cannot read
    addresses, so it refuses every connection, and every socket that could send without one."""
    if platform.machine() not in _SYSTEM_CALLS:
        raise OSError(errno.ENOSYS, "unknown architecture")
    architecture, seccomp, new_socket, new_pair, connect = _SYSTEM_CALLS[platform.machine()]
    load, mask, if_equal, if_at_least, answer = 0x20, 0x54, 0x15, 0x35, 0x06
    allow, refuse = 0x7FFF0000, 0x50000
    program = [  # each is an operation, how many to skip if it holds and if not, and its operand
        (load, 0, 0, 4),
        (if_equal, 0, 3, architecture),
        (load, 0, 0, 0),
        (if_at_least, 1, 0, _X32_CALLS),
        (if_equal, 0, 1, _IO_URING_SETUP),
        (answer, 0, 0, refuse | errno.ENOSYS),
        (if_equal, 0, 1, connect),
        (answer, 0, 0, refuse | errno.ECONNREFUSED),  # as if nobody listened, which CUDA takes in its stride
        (if_equal, 1, 0, new_socket),
        (if_equal, 0, 7, new_pair),
        (load, 0, 0, 16),
        (if_equal, 0, 5 if has_own_network else 4, socket.AF_UNIX),
        (load, 0, 0, 24),
        (mask, 0, 0, 0xF),
        (if_equal, 2, 0, socket.SOCK_STREAM),
        (if_equal, 1, 0, socket.SOCK_SEQPACKET),
        (answer, 0, 0, refuse | errno.EACCES),
        (answer, 0, 0, allow),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    set_filter, keep_speculation = 1, 4  # or Linux before 5.16 slows the whole process down
    _syscall(seccomp, set_filter, keep_speculation, struct.pack("HP", len(program), ctypes.addressof(code)))


def _or_copied(rename: Callable[..., None]) -> Callable[..., None]:
    """Makes a rename fall back on a copy.

    Landlock's first version refuses renames between folders, which Triton's cache makes.
    """

    def renamed(source: str, target: str, **folders: int | None) -> None:
        try:
            rename(source, target, **folders)
        except OSError as error:
            if error.errno != errno.EXDEV or folders:
                raise
            with tempfile.NamedTemporaryFile(dir=Path(target).parent) as beside:
                draft = beside.name
            is_folder = Path(source).is_dir()
            (shutil.copytree if is_folder else shutil.copy2)(source, draft)
            rename(draft, target)
            (shutil.rmtree if is_folder else os.unlink)(source)

    return renamed


def _device_files() -> list[Path]:
    names = ("null", "zero", "random", "urandom", "dxg")
    return [*(Path("/dev", name) for name in names), *Path("/dev").glob("nvidia*")]


def _syscall(number: int, *arguments: int | bytes | None) -> int:
    return _check(_libc.syscall(number, *(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments)))


def _check(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
