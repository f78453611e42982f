"""A module or package for each kind of check, named as a suite names it. Its last class is the check."""
