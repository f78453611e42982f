"""System calls that are right inside the job and wrong outside it, which a seccomp filter cannot tell apart."""

import ctypes
import errno
import os
from collections.abc import Container
from pathlib import Path
from typing import Any

from .linux import CALLS, X86, call

ON_PROCESSES = (
    *("kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo", "prlimit64"),
    *("sched_setaffinity", "sched_setparam", "sched_setscheduler", "sched_setattr"),
)
"""The calls whose first argument is a process."""
ON_FILES = ("chmod", "fchmod", "fchmodat", "utimensat", "truncate")
"""The calls that change a file in ways that Landlock or a read-only mount may let through."""

NAMES = {number: name for name, number in CALLS.items()}
GETREGSET, SETREGSET, GENERAL_REGISTERS, ARM_SYSTEM_CALL = 0x4204, 0x4205, 1, 0x404
NUMBER, ARGUMENTS, RESULT = (15, (14, 13, 12, 7), 10) if X86 else (8, (0, 1, 2, 3), 0)
AT_FDCWD, AT_SYMLINK_NOFOLLOW, PATH_MAX = -100, 0x100, 4096


def mediate(task: int, tasks: Container[int], scratch: str) -> None:
    """Decides on the call at which `task` has stopped."""
    registers = (ctypes.c_int64 * 34)()
    _transfer(GETREGSET, task, GENERAL_REGISTERS, registers)
    name = NAMES.get(_int(registers[NUMBER]))
    arguments = [registers[at] for at in ARGUMENTS]
    if name in ON_PROCESSES:
        # A negative number is the group that this process leads, and -1 is everyone.
        if abs(_int(arguments[0])) in tasks:
            return
        result = -errno.ESRCH
    else:
        try:
            _change_file(task, name, arguments, scratch)
            result = 0
        except OSError as error:
            result = -(error.errno or errno.EPERM)
        except (OverflowError, ValueError):
            result = -errno.EINVAL
    if X86:
        registers[NUMBER] = -1
    else:
        _transfer(SETREGSET, task, ARM_SYSTEM_CALL, (ctypes.c_int32 * 1)(-1))
    registers[RESULT] = result
    _transfer(SETREGSET, task, GENERAL_REGISTERS, registers)


def _change_file(task: int, name: str | None, arguments: list[int], scratch: str) -> None:
    """Makes the call on the job's behalf: a path that was only checked could change before the kernel reads it."""
    flags = os.O_PATH
    if name in ("chmod", "truncate"):
        folder, address, value = AT_FDCWD, *arguments[:2]
    elif name == "fchmod":
        folder, address, value = arguments[0], 0, arguments[1]
    elif name in ("fchmodat", "utimensat"):
        folder, address, value = arguments[:3]
        if name == "utimensat" and arguments[3] & AT_SYMLINK_NOFOLLOW:
            flags |= os.O_NOFOLLOW
    else:
        raise PermissionError
    path = f"/proc/{task}/cwd" if _int(folder) == AT_FDCWD else f"/proc/{task}/fd/{_int(folder)}"
    if address:
        given = os.fsdecode(_read(task, address, PATH_MAX).partition(b"\0")[0])
        path = given.replace("/proc/self/", f"/proc/{task}/") if given.startswith("/") else f"{path}/{given}"
    fd = os.open(path, flags)
    try:
        file = Path(f"/proc/self/fd/{fd}")
        if not file.readlink().is_relative_to(scratch):
            raise PermissionError
        if name == "truncate":
            os.truncate(file, value)
        elif name == "utimensat":
            call("utimensat", AT_FDCWD, bytes(file), _read(task, value, 32).ljust(32, b"\0") if value else 0)
        else:
            file.chmod(value & 0o777)
    finally:
        os.close(fd)


def _read(task: int, address: int, size: int) -> bytes:
    with Path(f"/proc/{task}/mem").open("rb", buffering=0) as memory:
        return os.pread(memory.fileno(), size, address)


def _int(register: int) -> int:
    return ctypes.c_int32(register).value


def _transfer(request: int, task: int, kind: int, buffer: "ctypes.Array[Any]") -> None:
    call("ptrace", request, task, kind, (ctypes.c_size_t * 2)(ctypes.addressof(buffer), ctypes.sizeof(buffer)))
