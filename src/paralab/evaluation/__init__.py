"""Scoring protocols and their metrics."""
