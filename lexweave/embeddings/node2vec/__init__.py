"""Vertex embeddings: random walks, skip-gram on them, and propagation over the edges."""
