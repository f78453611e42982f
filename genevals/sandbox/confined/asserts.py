"""The harness for plain asserts: each top-level statement that asserts is a test."""

from types import CodeType

from .job import Reporter
from .program import Program, Step


def run(
    report: Reporter, blocks: list[str], setup: tuple[CodeType, str] | None, steps: list[Step], sites: dict[int, str]
) -> None:
    report("planned", names=[name for _, name, _ in steps if name])
    program = Program(report, sites)
    if program.load(blocks, setup):
        program.run_steps(steps, vars(program.module))
