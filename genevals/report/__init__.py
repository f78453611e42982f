"""Draws a summary for people and for CI. Nothing here computes a figure."""
