"""The system calls that a job may not make, and those that the supervisor decides on. Both mechanisms use it."""

import ctypes
import errno
import os
import socket
import struct

from .linux import CALLS, PR_SET_SECCOMP, X86, call
from .mediation import ON_FILES, ON_PROCESSES

TestedProgram = list[tuple[int, int, int, int]]
"""Classic BPF: operation, steps to skip if true, steps to skip if false, operand."""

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


def _always(action: int) -> TestedProgram:
    return [(RETURN, 0, 0, action)]


def _when(
    argument: int, values: list[int], then: TestedProgram, otherwise: TestedProgram, mask: int = 0xFFFFFFFF
) -> TestedProgram:
    """Branches on the low 32 bits of an argument."""
    tests = [(IF_EQUAL, len(values) - 1 - at + len(otherwise), 0, value) for at, value in enumerate(values)]
    return [(LOAD, 0, 0, 16 + 8 * argument), (AND, 0, 0, mask), *tests, *otherwise, *then]


def _rules() -> dict[str, TestedProgram]:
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


def _search(rules: list[tuple[int, TestedProgram]]) -> TestedProgram:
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
