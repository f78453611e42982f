"""A check against people: labels, the draws they come from, agreement, and the corrected pass rate."""
