"""From a network to checked and ranked paraphrases."""
