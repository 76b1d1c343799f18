"""Generators that read a sentence and write another, behind one interface."""
