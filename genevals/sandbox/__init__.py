"""Runs generated code and its tests where they can do no harm."""

from genevals.sandbox.confined.job import MB, Limits, Outcome, SandboxJob
from genevals.sandbox.pool import Mechanism, Sandbox
from genevals.sandbox.python_job import python_job

__all__ = ["MB", "Limits", "Mechanism", "Outcome", "Sandbox", "SandboxJob", "python_job"]
