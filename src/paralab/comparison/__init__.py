"""Runs side by side: by their scores, on a page, or as people rate them."""
