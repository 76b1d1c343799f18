"""Text as it is written: words, sentences, terms and paragraphs."""
