"""Key phrase extraction."""
