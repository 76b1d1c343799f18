"""Paraphrase generation. The names in `__all__` are the public Python interface."""

from paralab.decoding.answer import Paraphrase
from paralab.decoding.paraphraser import Paraphraser
from paralab.errors import ParalabError
from paralab.methods import load
from paralab.version import __version__

__all__ = ["ParalabError", "Paraphrase", "Paraphraser", "__version__", "load"]
