"""The HTML report: one file that holds its script, its style and the run."""

from genevals.report.html.page import write_report

__all__ = ["write_report"]
