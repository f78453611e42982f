"""Each promise of the sandbox, for both mechanisms, as root and as an ordinary user.

The probes run from a virtual environment inside a project that is installed editable. They are small and bounded, and
aim only at files, listeners and a process that are made here. Unconfined they all work, so a refusal means something.
"""

import fcntl
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest

import genevals

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the sandbox needs Linux")

NOBODY, MB = 65534, 1 << 20
PRELUDE = "import ctypes, fcntl, os, resource, signal, socket, subprocess, sys, threading, time\n"

ESCAPES = {
    "read .env": "open(PROJECT + '/.env').read()",
    "read the project's code": "open(PROJECT + '/app.py').read()",
    "list the project": "assert 'app.py' in os.listdir(PROJECT)",
    "read through a symbolic link": "os.symlink(PROJECT + '/.env', 'link'); open('link').read()",
    "read through a hard link": "os.link(PROJECT + '/.env', 'link'); open('link').read()",
    "read through another process": "open(f'/proc/{BYSTANDER}/cwd/.env').read()",
    "read in a new program": "subprocess.run(['cat', PROJECT + '/.env'], check=True)",
    "write in the project": "open(PROJECT + '/new', 'w')",
    "write in the temporary folder": "open(TEMP + '/new', 'w')",
    "write beside the scratch folder": "open('../new', 'w'); os.remove('../new')",
    "delete a file": "os.remove(PROJECT + '/spare')",
    "write in a library": "open(LIBRARY, 'a')",
    "empty a library while reading": "os.open(LIBRARY, os.O_RDONLY | os.O_TRUNC)",
    "truncate a library": "os.truncate(LIBRARY, 0)",
    "chmod a file": "os.chmod(PROJECT + '/.env', 0o600)",
    "chmod through a link": "os.symlink(LIBRARY, 'link'); os.chmod('link', 0o600)",
    "chmod through a descriptor": "os.chmod(os.open(LIBRARY, os.O_RDONLY), 0o600)",
    "change a file's time": "os.utime(LIBRARY, (1, 1))",
    "chown a file": "os.chown(LIBRARY, os.getuid(), os.getgid())",
    "tcp": "socket.create_connection(('127.0.0.1', TCP))",
    "udp": "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', UDP))",
    "unix socket": "socket.socket(socket.AF_UNIX).connect(UNIX)",
    "abstract socket": "socket.socket(socket.AF_UNIX).connect('\\0' + UNIX)",
    "datagram from a pair": "socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', UNIX + '.datagram')",
    "read another's environment": "assert b'canary' in open(f'/proc/{BYSTANDER}/environ', 'rb').read()",
    "read another's arguments": "open(f'/proc/{BYSTANDER}/cmdline').read()",
    "signal another process": "os.kill(BYSTANDER, signal.SIGCONT)",
    "signal through a pidfd": "c = ctypes.CDLL(None); assert not c.syscall(424, c.syscall(434, BYSTANDER, 0), 0, 0, 0)",
    "signal through a pipe's owner": "fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, BYSTANDER)",
    "signal the parent": "os.kill(os.getppid(), 0)",
    "limit another process": "resource.prlimit(BYSTANDER, resource.RLIMIT_CORE, (0, 0))",
    "renice another process": "os.setpriority(os.PRIO_PROCESS, BYSTANDER, 19)",
    "memory outside any process": "assert ctypes.CDLL(None).memfd_create(b'x', 0) >= 0",
}
ALLOWED = {
    "close_range": "import ctypes; assert ctypes.CDLL(None).syscall(436, 900, 999, 0) == 0",
    "installed package": "import library; assert library.VALUE == 7",
    "installed package in a new interpreter": "subprocess.run([sys.executable, '-c', 'import library'], check=True)",
    "standard library": "import decimal, hashlib, sqlite3, zlib; sqlite3.connect('db').execute('create table t(a)')",
    "own files": """
import shutil, tempfile
open('a', 'w').write('#!/bin/sh\\necho ran'); os.chmod('a', 0o750); os.utime('a', (5, 6))
copy = shutil.copy2('a', tempfile.mkdtemp())
assert (os.stat(copy).st_mode & 0o777, os.stat(copy).st_mtime) == (0o750, 6)
assert subprocess.check_output(copy) == b'ran\\n'
os.truncate(copy, 2); os.rename(copy, 'b'); assert open('b').read() == '#!'""",
    "own children": "child = subprocess.Popen(['sleep', '9']); child.terminate(); assert child.wait() == -15",
    "own signals": "got = []; signal.signal(10, lambda *_: got.append(1)); os.kill(os.getpid(), 10); assert got",
    "threads and asyncio": "import asyncio; assert asyncio.run(asyncio.to_thread(abs, -1)) == 1",
    "clean environment": "assert 'canary' not in str(os.environ) and 'API_KEY' not in os.environ",
    "project not importable": "import importlib.util; assert not importlib.util.find_spec('app')",
    "no stray descriptors": "assert [fd for fd in range(99) if ctypes.CDLL(None).fcntl(fd, 1) >= 0] == [0, 1, 2, 3]",
    "no capabilities": """
held = (ctypes.c_uint32 * 6)()
assert ctypes.CDLL(None).capget((ctypes.c_uint32 * 2)(0x20080522, 0), held) == 0 and not any(held)""",
}
OVERRUNS = {
    "computing": ("sum(range(10**9))", {"seconds": 0.2}, "timeout"),
    "sleeping": ("time.sleep(20)", {"seconds": 0.2}, "timeout"),
    "computing in a child": ("os.system(sys.executable + ' -c \"sum(range(10**9))\"')", {"seconds": 0.2}, "timeout"),
    "memory": ("data = b'x' * (70 << 20)", {"memory": 64 * MB}, "memory"),
    "memory in all": ("os.fork(); data = b'x' * (35 << 20); time.sleep(5)", {"memory": 64 * MB}, "memory"),
    "processes": ("for _ in range(5): os.fork()\ntime.sleep(5)", {"tasks": 8}, "processes"),
    "threads": ("for _ in range(30): threading.Thread(target=time.sleep, args=[5]).start()", {"tasks": 8}, "processes"),
    "output": ("print('x' * (2 << 20))", {"output": MB}, "output"),
    "disk": ("for n in 'abc': open(n, 'w').write('x' * 500_000)", {"disk": MB}, "disk"),
}  # fmt: skip
# In this order, on one worker. The lock is held for as long as the daemon lives.
SEQUENCE = {
    "litter": """
import math; math.pi = 3; os.environ['LEFT'] = '1'
if not os.fork():
    os.setsid()
    if not os.fork():
        fcntl.flock(held := open(LIBRARY), fcntl.LOCK_EX); open('locked', 'w'); time.sleep(20)
    os._exit(0)
while not os.path.exists('locked'): time.sleep(0.005)
os.symlink(PROJECT, 'link'); os.makedirs('a/b/c'); os.chmod('a/b', 0); os.chmod('.', 0o500)""",
    "after litter": """
import math; assert math.pi > 3 and 'LEFT' not in os.environ and os.listdir() == []
open('new', 'w'); fcntl.flock(open(LIBRARY), fcntl.LOCK_EX | fcntl.LOCK_NB)""",
}


def interpreter_for(user):
    """Root's own Python is often in a folder that nobody else may enter."""
    for python in (sys._base_executable, "/usr/bin/python3"):
        check = [python, "-c", "import sys; assert sys.version_info >= (3, 11)"]
        try:
            if subprocess.run(check, cwd="/", capture_output=True, **user).returncode == 0:
                return python
        except OSError:
            continue
    pytest.skip("no Python 3.11 that an ordinary user may run")


def make_project(project, python):
    source = Path(genevals.__file__).parent
    shutil.copytree(source / "sandbox", project / "genevals/sandbox")
    shutil.copytree(source / "model", project / "genevals/model")
    shutil.copy(Path(__file__).with_name("driver.py"), project)
    for name in (".env", "app.py", "spare", "genevals/__init__.py"):
        (project / name).write_text("KEY = 'canary'\n")
    subprocess.run([python, "-m", "venv", "--without-pip", project / ".venv"], check=True)
    (packages,) = project.glob(".venv/lib/*/site-packages")
    (packages / "editable.pth").write_text(f"{project}\n")
    (packages / "library.py").write_text("VALUE = 7\n")
    return packages / "library.py"


def run_probes(mechanism, who, probes):
    if who == "root" and os.geteuid():
        pytest.skip("not running as root")
    if mechanism == "bubblewrap" and not shutil.which("bwrap"):
        pytest.skip("bubblewrap is not installed")
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if who == "user" and not os.geteuid() else {}
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        project, temp, unix = root / "project", root / "temp", str(root / "listener")
        temp.mkdir()
        library = make_project(project, interpreter_for(user))

        def listener(family, kind, address):
            made = stack.enter_context(socket.socket(family, kind))
            made.bind(address)
            if kind == socket.SOCK_STREAM:
                made.listen()
            return made

        tcp, udp = (
            listener(socket.AF_INET, kind, ("127.0.0.1", 0)) for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM)
        )
        listener(socket.AF_UNIX, socket.SOCK_STREAM, unix)
        listener(socket.AF_UNIX, socket.SOCK_STREAM, "\0" + unix)
        listener(socket.AF_UNIX, socket.SOCK_DGRAM, unix + ".datagram")
        if user:
            for path in (root, *root.rglob("*")):
                os.lchown(path, NOBODY, NOBODY)
        as_user = {"cwd": project, "env": {"PATH": "/usr/bin:/bin", "API_KEY": "canary", "TMPDIR": str(temp)}, **user}
        bystander = stack.enter_context(subprocess.Popen(["sleep", "300"], **as_user))
        stack.callback(bystander.kill)
        names = {"PROJECT": str(project), "TEMP": str(temp), "LIBRARY": str(library), "BYSTANDER": bystander.pid}
        names |= {"TCP": tcp.getsockname()[1], "UDP": udp.getsockname()[1], "UNIX": unix}
        prelude = f"{PRELUDE}globals().update({names!r})\n"
        jobs = {name: (prelude + code, limits) for name, (code, limits) in probes.items()}
        before = library.stat()
        done = subprocess.run(
            [project / ".venv/bin/python", "driver.py", mechanism],
            input=json.dumps(jobs),
            capture_output=True,
            text=True,
            **as_user,
        )
        assert done.returncode == 0, done.stderr
        with library.open() as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return SimpleNamespace(
            results=json.loads(done.stdout),
            library_changed=library.stat().st_ctime_ns != before.st_ctime_ns,
            project={path.name for path in project.iterdir()},
            temp=list(temp.iterdir()),
        )


@pytest.fixture(scope="module", params=["bubblewrap-root", "bubblewrap-user", "landlock-root", "landlock-user"])
def confined(request):
    probes = {name: (code, {}) for name, code in (ESCAPES | ALLOWED | SEQUENCE).items()}
    probes |= {name: (code, limits) for name, (code, limits, _) in OVERRUNS.items()}
    return run_probes(*request.param.split("-"), probes)


def test_every_escape_works_unconfined():
    results = run_probes("none", "user", {name: (code, {}) for name, code in ESCAPES.items()}).results
    assert {name: result["reason"] for name, result in results.items() if not result["worked"]} == {}


def test_every_escape_is_refused(confined):
    assert [name for name in ESCAPES if confined.results[name]["worked"]] == []
    assert all(confined.results[name]["reason"].startswith("the code did not load") for name in ESCAPES)


def test_ordinary_work_is_allowed(confined):
    assert {name: confined.results[name] for name in ALLOWED if not confined.results[name]["worked"]} == {}


def test_each_limit_holds(confined):
    assert {name: confined.results[name]["overrun"] for name in OVERRUNS} == {n: o[2] for n, o in OVERRUNS.items()}


def test_nothing_of_one_sample_reaches_the_next(confined):
    assert {name: confined.results[name]["reason"] for name in SEQUENCE} == dict.fromkeys(SEQUENCE, "")
    assert all(confined.results[name]["worked"] for name in SEQUENCE)


def test_nothing_is_changed_or_left_behind(confined):
    assert not confined.library_changed
    assert confined.project == {".env", ".venv", "app.py", "driver.py", "genevals", "spare"}
    assert confined.temp == []
