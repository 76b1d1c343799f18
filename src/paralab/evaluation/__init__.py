"""Metrics, protocols and judges; the comparison of runs, and people's ratings of them."""
