"""A figure with its interval, or the reason why there is none."""

from __future__ import annotations

import msgspec

ALPHA = 0.05
Z = 1.959963984540054  # The normal quantile of a two-sided 95% interval.
SEED = 0

Bounds = tuple[float, float]


class Estimate(msgspec.Struct, frozen=True):
    """A value, its 95% interval and the number of independent units behind it. Whatever is None has a reason."""

    value: float | None
    low: float | None
    high: float | None
    n: int
    reason: str | None = None

    @classmethod
    def undefined(cls, reason: str, n: int = 0) -> Estimate:
        return cls(None, None, None, n, reason)

    @classmethod
    def without_interval(cls, value: float, n: int, reason: str) -> Estimate:
        return cls(float(value), None, None, n, reason)

    @classmethod
    def between(cls, value: float, low: float, high: float, n: int) -> Estimate:
        """Plain floats, with the interval stretched to hold the value. An interval of no width is dropped."""
        low, high = min(low, value), max(high, value)
        if not low < high:
            return cls.without_interval(value, n, "the sample shows no variation to estimate an interval from")
        return cls(float(value), float(low), float(high), n)

    def widened(self, factor: float, bounds: Bounds) -> Estimate:
        """Each end `factor` times as far from the value, but within bounds."""
        if self.value is None or self.low is None or self.high is None:
            return self
        low, high = (self.value + factor * (end - self.value) for end in (self.low, self.high))
        return self.between(self.value, max(low, bounds[0]), min(high, bounds[1]), self.n)
