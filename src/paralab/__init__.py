"""Paraphrase generation. The names in `__all__` are the public Python interface."""

from paralab.errors import ParalabError
from paralab.inference.check import check
from paralab.inference.paraphraser import Paraphrase, Paraphraser
from paralab.methods import load
from paralab.version import __version__

__all__ = ["ParalabError", "Paraphrase", "Paraphraser", "__version__", "check", "load"]
