"""Readers of edge lists and adjacency matrices."""
