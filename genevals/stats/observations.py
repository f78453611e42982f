"""Observations as numpy arrays, with their independent units and their weights."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from genevals.stats.estimate import Units, Weights, same_length

Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]
Indices = NDArray[np.intp]


def unit_index(units: Units, n: int) -> Indices:
    """Each observation's unit, numbered from 0 without gaps."""
    if units is None:
        return np.arange(n)
    same_length(range(n), units)
    ids = np.asarray(units, np.intp)
    if n and ids.min() >= 0 and ids.max() < 2 * n:  # Nearly always, and it saves a sort.
        return (np.cumsum(np.bincount(ids) > 0) - 1)[ids]
    return np.unique(ids, return_inverse=True)[1]


def weights_of(weights: Weights, n: int) -> Floats:
    found = np.broadcast_to(1.0, n) if weights is None else np.asarray(weights, float)
    if not (np.isfinite(found) & (found >= 0)).all():
        raise ValueError("weights must be finite and not negative")
    return found
