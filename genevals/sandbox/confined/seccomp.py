"""The system calls that a job may not make, under either mechanism.

A seccomp filter refuses most. It cannot tell whether a call reaches outside the job, so it leaves those to `mediate`.
"""

import ctypes
import errno
import os
import socket
import struct
from collections.abc import Container
from pathlib import Path
from typing import Any

from .linux import CALLS, PR_SET_SECCOMP, X86, call

Bpf = list[tuple[int, int, int, int]]
"""A program in classic BPF. Each step is: operation, steps to skip if true, steps to skip if false, operand."""

LOAD, AND, IF_EQUAL, IF_AT_LEAST, RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
ALLOW, ASK_SUPERVISOR, ERRNO, KILL = 0x7FFF0000, 0x7FF00000, 0x00050000, 0x80000000
NATIVE = 0xC000003E if X86 else 0xC00000B7
# From here on a job sees Linux 5.0, which every runtime copes with: no io_uring, clone3, openat2 or future call.
FIRST_NEW_CALL = 424
CLOSE_RANGE = 436  # But for this one: Python 3.13 starts programs with it, and would else need /proc/self.
CLONE_ESCAPES = 0x7E820000  # The CLONE_NEW* flags, and CLONE_UNTRACED.
F_SETOWN, F_SETOWN_EX, F_SETLEASE, F_NOTIFY = 8, 15, 1024, 1026

REFUSED = {
    errno.EACCES: "socket bind connect",
    errno.EPERM: """
        ptrace process_vm_readv process_vm_writev kcmp migrate_pages move_pages ioprio_set unshare setns seccomp
        add_key request_key keyctl bpf perf_event_open userfaultfd syslog name_to_handle_at open_by_handle_at
        inotify_add_watch fanotify_init chown fchown lchown fchownat utime utimes futimesat
    """,
    # Memory that no process owns, and that could outlive the job.
    errno.ENOSYS: """
        shmget shmat shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl mq_open mq_unlink memfd_create
    """,
    errno.EOPNOTSUPP: "setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr fallocate",
}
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


def _always(action: int) -> Bpf:
    return [(RETURN, 0, 0, action)]


def _when(argument: int, values: list[int], then: Bpf, otherwise: Bpf, mask: int = 0xFFFFFFFF) -> Bpf:
    """Branches on the low 32 bits of an argument."""
    tests = [(IF_EQUAL, len(values) - 1 - at + len(otherwise), 0, value) for at, value in enumerate(values)]
    return [(LOAD, 0, 0, 16 + 8 * argument), (AND, 0, 0, mask), *tests, *otherwise, *then]


def _rules() -> dict[str, Bpf]:
    """What to do with each system call that is not simply allowed."""
    allow, ask, refuse = _always(ALLOW), _always(ASK_SUPERVISOR), _always(ERRNO | errno.EPERM)
    rules = {name: _always(ERRNO | number) for number, names in REFUSED.items() for name in names.split()}
    rules |= dict.fromkeys(ON_FILES, ask)
    rules |= dict.fromkeys(ON_PROCESSES, _when(0, [0], allow, ask))
    rules["setpriority"] = _when(0, [os.PRIO_PROCESS], _when(1, [0], allow, refuse), refuse)
    rules["clone"] = _when(0, [0], allow, refuse, CLONE_ESCAPES)
    # asyncio needs a pair. A datagram pair could still send to any named socket.
    connected = _when(1, [socket.SOCK_STREAM, socket.SOCK_SEQPACKET], allow, refuse, 0xF)
    rules["socketpair"] = _when(0, [socket.AF_UNIX], connected, refuse)
    # Only the terminal and pipe family: others change a file through a descriptor that was opened to read.
    rules["ioctl"] = _when(1, [0x5400], allow, _always(ERRNO | errno.ENOTTY), 0xFFFFFF00)
    rules["fcntl"] = _when(1, [F_SETOWN, F_SETOWN_EX, F_SETLEASE, F_NOTIFY], refuse, allow)
    # O_TRUNC empties a file even if it is not opened for writing.
    for name, flags in (("open", 1), ("openat", 2)):
        rules[name] = _when(flags, [os.O_TRUNC, os.O_TRUNC | os.O_ACCMODE], refuse, allow, os.O_TRUNC | os.O_ACCMODE)
    return rules


def _search(rules: list[tuple[int, Bpf]]) -> Bpf:
    """A binary search for the call's number: the kernel runs the filter for every number as it installs it."""
    if len(rules) > 6:
        middle = len(rules) // 2
        lower = _search(rules[:middle])
        return [(IF_AT_LEAST, len(lower), 0, rules[middle][0]), *lower, *_search(rules[middle:])]
    return [step for number, rule in rules for step in ((IF_EQUAL, 0, len(rule), number), *rule)] + _always(ALLOW)


class Filter:
    """The compiled filter: built once in the server, and installed in each job."""

    def __init__(self) -> None:
        program = [
            *[(LOAD, 0, 0, 4), (IF_EQUAL, 1, 0, NATIVE), *_always(KILL)],
            *[(LOAD, 0, 0, 0), (IF_EQUAL, 0, 1, CLOSE_RANGE), *_always(ALLOW)],
            *[(IF_AT_LEAST, 0, 1, FIRST_NEW_CALL), *_always(ERRNO | errno.ENOSYS)],
            *_search(sorted((CALLS[name], rule) for name, rule in _rules().items() if name in CALLS)),
        ]
        self._code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
        self._header = struct.pack("HP", len(program), ctypes.addressof(self._code))

    def install(self) -> None:
        call("prctl", PR_SET_SECCOMP, 2, self._header)


def mediate(task: int, tasks: Container[int], scratch: str) -> None:
    """Decides on the call at which `task` has stopped: it may reach only the job's own `tasks`, and `scratch`."""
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
