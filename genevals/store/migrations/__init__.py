"""Brings the records of older formats up to date as they are read. The files stay as they are."""
