"""Per-document jobs as objects that hold their model in memory."""
