"""The systems that the two papers compare themselves with. Each file is a whole method."""
