"""k-means: initialization, assignment and update."""
