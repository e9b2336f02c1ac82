"""Split text into sentences, tokens and phrases."""
