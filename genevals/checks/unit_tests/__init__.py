"""Generated code passes its tests."""

from genevals.checks.unit_tests.check import UnitTests

__all__ = ["UnitTests"]
