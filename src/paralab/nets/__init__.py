"""Plain networks and their vocabulary."""
