"""The default dataset: synthetic questions, from frames and topics that a language model wrote."""

from paralab.data.sample.generate import build_sample, planted_rules

__all__ = ["build_sample", "planted_rules"]
