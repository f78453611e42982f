"""Test generative AI output with YAML suites, and know how far each result can be trusted.

PYTEST_DONT_REWRITE
"""

# pytest imports this package at every start, so each name is loaded when it is first used.
from importlib import import_module

from genevals.version import __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from genevals.api import Run, load_run, run
    from genevals.api.asserting import assert_output
    from genevals.api.calibration import calibrate, draw_sample
    from genevals.api.decisions import compare, save_baseline, threshold
    from genevals.api.exports import export
    from genevals.api.merging import merge
    from genevals.case import Case
    from genevals.checks import Check, Context, Traits
    from genevals.errors import InstrumentError, InvalidInput
    from genevals.messages import ToolCall
    from genevals.output import Output, Usage
    from genevals.suite import Suite, load_suite
    from genevals.targets import Request, Target
    from genevals.verdict import Verdict

_HOMES = {
    "api": ("Run", "load_run", "run"),
    "api.asserting": ("assert_output",),
    "api.calibration": ("calibrate", "draw_sample"),
    "api.decisions": ("compare", "save_baseline", "threshold"),
    "api.exports": ("export",),
    "api.merging": ("merge",),
    "case": ("Case",),
    "checks": ("Check", "Context", "Traits"),
    "errors": ("InstrumentError", "InvalidInput"),
    "messages": ("ToolCall",),
    "output": ("Output", "Usage"),
    "suite": ("Suite", "load_suite"),
    "targets": ("Request", "Target"),
    "verdict": ("Verdict",),
}

__all__ = [
    "Case",
    "Check",
    "Context",
    "InstrumentError",
    "InvalidInput",
    "Output",
    "Request",
    "Run",
    "Suite",
    "Target",
    "ToolCall",
    "Traits",
    "Usage",
    "Verdict",
    "__version__",
    "assert_output",
    "calibrate",
    "compare",
    "draw_sample",
    "export",
    "load_run",
    "load_suite",
    "merge",
    "run",
    "save_baseline",
    "threshold",
]


def __getattr__(name: str) -> object:
    if name == "stats":
        return import_module("genevals.stats")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"genevals.{home}"), name)
    raise AttributeError(f"module 'genevals' has no attribute {name!r}")
