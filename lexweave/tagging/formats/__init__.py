"""Readers of labelled sequences."""
