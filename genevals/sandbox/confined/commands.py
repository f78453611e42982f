"""The harness for other languages: programs run in turn, without a shell, until one fails."""

import os
import shutil
import subprocess

from .job import Reporter


def run_commands(report: Reporter, commands: list[list[str]]) -> None:
    # Looked for first, or the output could make its failure an error. A path may name what an earlier command builds.
    for program, *_ in commands:
        if "/" not in program and not shutil.which(program):
            report.broken(f"`{program}` is not on the sandbox's PATH; name its folder under `readable`")
    for command in commands:
        try:
            status = _status(command)
        except OSError as error:
            report.broken(f"`{command[0]}` could not be started: {error.strerror}")
        if status:
            report.stopped("command", f"`{command[0]}` ended with status {status}")


def _status(command: list[str]) -> int:
    """Runs a command to its exit status. It prints to a pipe, since writing to /dev/stderr would empty a file."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        while process.stdout and (chunk := os.read(process.stdout.fileno(), 1 << 16)):
            os.write(2, chunk)
    return process.returncode
