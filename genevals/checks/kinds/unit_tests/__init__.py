"""Generated code passes its tests."""

from genevals.checks.kinds.unit_tests.check import UnitTests

__all__ = ["UnitTests"]
