"""Learn from a corpus how often each sense is used, and in which contexts."""
