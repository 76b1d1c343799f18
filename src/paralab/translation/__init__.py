"""Translators, pretrained or trained here, and the round trip through a pivot language."""
