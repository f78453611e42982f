"""What the CLI, the pytest plugin and users' programs all call."""

from genevals.api.running import Started, Watcher, finished, run, start
from genevals.api.runs import Run, conclude, load_run

__all__ = ["Run", "Started", "Watcher", "conclude", "finished", "load_run", "run", "start"]
