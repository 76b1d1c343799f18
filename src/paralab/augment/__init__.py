"""Paraphrases added to the files that users train on."""
