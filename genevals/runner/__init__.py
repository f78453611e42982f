"""The one pipeline: case, prompt, output, verdicts, result."""

from genevals.runner.execution import Execution, Means
from genevals.runner.plan import Calls, count_calls, plan_run

__all__ = ["Calls", "Execution", "Means", "count_calls", "plan_run"]
