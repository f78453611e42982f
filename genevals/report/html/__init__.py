"""The HTML report: one file that holds its script, its style and the run."""
