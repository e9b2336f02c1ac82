"""The semantic network as arrays, and its readers."""
