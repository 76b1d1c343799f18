"""The systems that the two papers compare themselves with. Each file has `train` and `load`."""
