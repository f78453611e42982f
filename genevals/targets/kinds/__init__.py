"""A module for each kind of target, named as a suite names it."""
