"""The view of the file system where there is no bubblewrap."""

import os
import stat
import struct
from collections.abc import Iterable

from .linux import call

EXECUTE, WRITE_FILE, READ_FILE, READ_DIR = 1, 2, 4, 8
MAKE_DEVICE = 1 << 6 | 1 << 11
DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
# Language runtimes size themselves by these. The rest of /proc would show other processes.
HARDWARE = ("/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/sys/devices/system/cpu")


def ruleset(readable: Iterable[str], scratch: str) -> int:
    """The descriptor of the rules that a job takes on: read `readable`, and write `scratch`.

    They use only the rights of Landlock's first two versions. The supervisor covers what later ones add, on any kernel.
    """
    version = call("landlock_create_ruleset", 0, 0, 1)
    everything = (1 << (13 if version == 1 else 14)) - 1
    rules = call("landlock_create_ruleset", struct.pack("Q", everything), 8)
    rights = dict.fromkeys((*readable, *HARDWARE), EXECUTE | READ_FILE | READ_DIR)
    rights |= dict.fromkeys(DEVICES, READ_FILE | WRITE_FILE)
    rights[scratch] = everything & ~MAKE_DEVICE
    for path, allowed in rights.items():
        try:
            fd = os.open(path, os.O_PATH)
        except FileNotFoundError:
            continue
        if not stat.S_ISDIR(os.fstat(fd).st_mode):
            allowed &= ~READ_DIR
        call("landlock_add_rule", rules, 1, struct.pack("=Qi", allowed, fd))
        os.close(fd)
    return rules
