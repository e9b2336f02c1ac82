"""The scores of the `evaluate` commands."""
