"""Extractive summaries: terms, sentence graphs, ranking and selection."""
