"""From a network to ranked paraphrases: the step interface, search and selection."""
