"""Optimizers for sharded weights."""
