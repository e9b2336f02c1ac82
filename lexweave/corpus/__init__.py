"""Document readers, the vocabulary and the token stream."""
