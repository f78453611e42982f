"""What a job can see: its files and its environment."""

import os
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
PYTHON = Path(getattr(sys, "_base_executable", sys.executable)).resolve()

# Not /usr as a whole: projects are often kept in /usr/src.
SYSTEM = """
    /bin /lib /lib64 /usr/bin /usr/lib /usr/lib64 /usr/libexec /usr/include /usr/share
    /usr/local/bin /usr/local/lib /usr/local/include /etc/ld.so.cache /etc/alternatives /etc/ssl/openssl.cnf
    /etc/mime.types
"""


def libraries(extra: Iterable[Path] = ()) -> list[str]:
    """The folders of installed packages, then `extra`. The rest of sys.path holds the user's projects."""
    folders = [*([site.getusersitepackages()] if site.ENABLE_USER_SITE else []), *site.getsitepackages()]
    return [str(path) for folder in (*folders, *map(str, extra)) if (path := Path(folder).resolve()).is_dir()]


def readable(extra: Iterable[Path], private: Iterable[Path]) -> list[str]:
    """The interpreter, its libraries, the system's programs and `extra`, less any `private` folder inside them."""
    base = {"base": sys.base_prefix, "platbase": sys.base_exec_prefix}
    python = [sysconfig.get_path(name, vars=base) for name in ("stdlib", "platstdlib")]
    python += [f"{sys.base_prefix}/lib", f"{sys.base_prefix}/pyvenv.cfg", *libraries()]
    hidden = [path.resolve() for path in private]
    shared = [*map(Path, SYSTEM.split()), *Path("/etc").glob("java*"), PYTHON.parent]
    paths = [part for path in (*shared, *map(Path, python)) for part in _without(path, hidden)]
    return sorted({str(path) for path in (*paths, *extra, HERE) if path.exists()})


def _without(path: Path, hidden: list[Path]) -> Iterator[Path]:
    """The path, or if a hidden folder lies inside it, all its other parts."""
    real = path.resolve()
    if not any(real in folder.parents for folder in hidden):
        yield path
        return
    for child in path.iterdir():
        if (target := child.resolve()) not in hidden and not (child.is_symlink() and _overlaps(target, hidden)):
            yield from _without(child, hidden)


def _overlaps(path: Path, folders: list[Path]) -> bool:
    return any(path in folder.parents or folder in path.parents for folder in folders)


def environment(scratch: Path, extra: Iterable[Path]) -> dict[str, str]:
    """All the environment variables that a job has."""
    programs = [path / "bin" if (path / "bin").is_dir() else path for path in extra]
    return {
        "PATH": os.pathsep.join(map(str, [*programs, PYTHON.parent, "/usr/local/bin", "/usr/bin", "/bin"])),
        "HOME": str(scratch),
        "TMPDIR": str(scratch),
        "USER": "sandbox",
        "LANG": "C.UTF-8",
        "TZ": "UTC",
        "NO_COLOR": "1",
        "PYTHONPATH": str(HERE),
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        "PYTHONUNBUFFERED": "1",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        # Every core already has a job.
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }


def python_command(module: str, settings: str) -> list[str]:
    """The command that runs a module of `confined` in a bare interpreter."""
    return [str(PYTHON), "-S", "-P", "-m", f"confined.{module}", settings]


def bubblewrap_command(program: str, paths: list[str], scratch: Path) -> list[str]:
    """The words before a command that let it read only `paths` and write only `scratch`."""
    return [
        *(program, "--unshare-all", "--cap-drop", "ALL", "--as-pid-1", "--hostname", "sandbox"),
        *("--proc", "/proc", "--dev", "/dev"),
        *(word for path in paths for word in ("--ro-bind", path, path)),
        *("--bind", str(scratch), str(scratch), "--bind", str(scratch), "/dev/shm", "--chdir", "/"),
        *("--remount-ro", "/proc", "--remount-ro", "/dev", "--remount-ro", "/"),
    ]
