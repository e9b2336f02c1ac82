"""Find near-duplicate documents by MinHash, and group them."""
