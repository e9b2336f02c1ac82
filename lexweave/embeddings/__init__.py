"""Word vectors, sense vectors and document vectors."""
