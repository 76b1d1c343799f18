"""Corpora, prepared datasets, words and batches."""
