"""Apart from the package's root, so that any layer can import it."""

__version__ = "0.2.0"
