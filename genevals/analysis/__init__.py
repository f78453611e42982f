"""Results become summaries, gates, comparisons and calibrations. Nothing here calls a model."""
