"""set2seq with back-translation: paraphrases learned from unpaired sentences."""
