"""Combining the outputs of any systems, from their text alone."""
