"""Text to words, tokens, names and passages. Documents and questions go through the same code."""
