"""YAML and case files become a validated Suite."""

from genevals.suite.load import load_suite
from genevals.suite.model import Suite
from genevals.suite.selection import Job, Selection
from genevals.suite.subjects import Subject

__all__ = ["Job", "Selection", "Subject", "Suite", "load_suite"]
