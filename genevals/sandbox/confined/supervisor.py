"""Holds one job to its limits, and leaves nothing of it running.

The job is traced, so every process and thread stops here before it first runs. That count is exact for any user,
which RLIMIT_NPROC is not, and the kernel kills them all if the supervisor dies.
"""

import ctypes
import os
import select
import signal
import time
from contextlib import suppress
from pathlib import Path

from .job import Ending, Limits, Overrun
from .linux import call
from .seccomp import mediate

TRACEME, CONTINUE, SET_OPTIONS, GET_EVENT_MESSAGE = 0, 7, 0x4200, 0x4201
FORK, VFORK, CLONE, EXEC, SECCOMP, EXITKILL = 1, 2, 3, 4, 7, 20
OPTIONS = sum(1 << bit for bit in (FORK, VFORK, CLONE, EXEC, SECCOMP, EXITKILL))
WAIT_FOR_ALL = 0x40000000
# Fields of /proc/PID/stat, counted from the one after the program's name.
STATE, CPU_TIMES, RESIDENT_PAGES, EXIT_SIGNAL = 0, slice(11, 15), 21, 35

INTERVAL = 0.02
MOST_STARTS = 10_000  # A process that has ended and is never waited for still holds its number.
MOST_FILES = 10_000
TICKS, PAGE = os.sysconf("SC_CLK_TCK"), os.sysconf("SC_PAGE_SIZE")


def submit() -> None:
    """Called by the job: waits until the supervisor has taken hold."""
    call("ptrace", TRACEME)
    os.kill(os.getpid(), signal.SIGSTOP)


def _event_message(task: int) -> int:
    message = ctypes.c_ulong()
    call("ptrace", GET_EVENT_MESSAGE, task, 0, ctypes.byref(message))
    return message.value


class Supervisor:
    """The tracer of one job. `leader` is its first process, and `tasks` all its living processes and threads."""

    def __init__(self, leader: int, limits: Limits, scratch: str, streams: list[int], host: int) -> None:
        self.leader, self.limits, self.scratch, self.streams, self.host = leader, limits, scratch, streams, host
        self.tasks = {leader}
        self.ended: set[int] = set()
        self.held = False
        self.starts = self.rounds = self.peak_memory = 0
        self.computed = self.slept = 0.0
        self.status: int | None = None

    def run(self) -> Ending:
        """Watches the job until it ends or passes a limit, then kills what is left. SIGCHLD must be blocked."""
        try:
            overrun = self._watch()
        finally:
            self._kill_all()
        assert self.status is not None
        return Ending(self.status, overrun or self._size_overrun())

    def _watch(self) -> Overrun | None:
        started = time.monotonic()
        due = started + INTERVAL
        while True:
            # All that have stopped are counted before any goes on, so a busy parent cannot outrun the count.
            stopped = []
            while self.status is None and (event := self._wait(os.WNOHANG)):
                stopped.append(event)
            if len(self.tasks) > self.limits.tasks or self.starts > MOST_STARTS:
                return "processes"
            if self.status is not None:
                return None
            for task, status in stopped:
                with suppress(ProcessLookupError):  # Another thread has ended its process meanwhile.
                    self._resume(task, status)
            if (now := time.monotonic()) < due:
                signal.sigtimedwait([signal.SIGCHLD], due - now)
                continue
            if select.select([self.host], [], [], 0)[0]:
                raise SystemExit  # The host has hung up.
            if overrun := self._measure():
                return overrun
            if now - started > 120 + 50 * self.limits.seconds:
                return "starved"
            due = time.monotonic() + INTERVAL

    def _wait(self, flags: int) -> tuple[int, int] | None:
        """Notes the next stop or end of a task."""
        task, status, usage = os.wait4(-1, flags | WAIT_FOR_ALL)
        if not task:
            return None
        if os.WIFSTOPPED(status):
            self._admit(task)
        else:
            self.tasks.discard(task)
            self.ended.add(task)
            self.peak_memory = max(self.peak_memory, usage.ru_maxrss * 1024)
            if task == self.leader:
                self.status = os.waitstatus_to_exitcode(status)
        return task, status

    def _admit(self, task: int) -> None:
        if task not in self.tasks:
            self.starts += 1
            self.tasks.add(task)

    def _resume(self, task: int, status: int) -> None:
        """Deals with the reason for which a task has stopped, and lets it go on."""
        if not os.WIFSTOPPED(status):
            return
        event, number = status >> 16, os.WSTOPSIG(status)
        if not self.held:
            call("ptrace", SET_OPTIONS, task, 0, OPTIONS)
            self.held = True
        elif event == SECCOMP:
            mediate(task, self.tasks, self.scratch)
        elif event in (FORK, VFORK, CLONE):
            # The parent may signal its child before that has first stopped.
            if (child := _event_message(task)) not in self.ended:
                self._admit(child)
        elif event == EXEC and (former := _event_message(task)) != task:
            # A thread that starts a program takes over the number of its process.
            self.tasks.discard(former)
        call("ptrace", CONTINUE, task, 0, 0 if event or number == signal.SIGSTOP else number)

    def _measure(self) -> Overrun | None:
        """Adds up the job's time and memory from /proc. Returns the limit that it has passed, if any."""
        ticks = pages = 0
        awake = False
        for task in self.tasks:
            with suppress(FileNotFoundError, ProcessLookupError):
                fields = Path(f"/proc/{task}/stat").read_bytes().rpartition(b")")[2].split()
                awake |= fields[STATE] in b"RDt"
                if fields[EXIT_SIGNAL] != b"-1":  # Every thread repeats the totals of its process.
                    ticks += sum(map(int, fields[CPU_TIMES]))
                    pages += int(fields[RESIDENT_PAGES])
        self.computed = max(self.computed, ticks / TICKS)
        if not awake:  # Sleep is sampled, since the clock also runs while the job or the supervisor waits for a core.
            self.slept += INTERVAL
        self.peak_memory = max(self.peak_memory, pages * PAGE)
        self.rounds += 1
        if self.computed + self.slept > self.limits.seconds:
            return "timeout"
        return self._size_overrun() if self.rounds % 5 == 0 or self.peak_memory > self.limits.memory else None

    def _size_overrun(self) -> Overrun | None:
        if self.peak_memory > self.limits.memory:
            return "memory"
        if any(os.fstat(stream).st_size > self.limits.output for stream in self.streams):
            return "output"
        files = size = 0
        folders = [self.scratch]
        while folders:
            with suppress(OSError), os.scandir(folders.pop()) as entries:
                for entry in entries:
                    files, size = files + 1, size + entry.stat(follow_symlinks=False).st_size
                    if files > MOST_FILES or size > self.limits.disk:
                        return "disk"
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
        return None

    def _kill_all(self) -> None:
        killed: set[int] = set()
        with suppress(ChildProcessError):
            while True:
                for task in self.tasks - killed:
                    with suppress(ProcessLookupError):
                        os.kill(task, signal.SIGKILL)
                killed |= self.tasks
                self._wait(0)
