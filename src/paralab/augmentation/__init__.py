"""More training data: files with paraphrases added, and the test of them on translation."""
