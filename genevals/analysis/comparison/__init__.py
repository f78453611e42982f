"""Whether a change is real: two runs, or two targets, paired case by case."""
