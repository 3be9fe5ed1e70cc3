"""Runners: each joins a trained decoder to a search."""
