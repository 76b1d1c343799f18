"""A reader for each corpus, from its publisher's layouts to a dataset."""
