"""The harness for plain asserts: each top-level statement that asserts is a test."""

from typing import Any

from .job import Reporter
from .plan import MODULE
from .program import TestedProgram


def run(report: Reporter, **sample: Any) -> None:
    program = TestedProgram(report, **sample)
    if not program.load():
        return
    # As in one script, the code sees what the tests define, unless a name means one thing to each.
    namespace = vars(program.module)
    if program.tools:
        names = [name for name in namespace if not name.startswith("__")]
        namespace = {"__name__": MODULE}
        program.share_names(namespace, names)
    if program.run_steps(namespace):
        program.finish()
