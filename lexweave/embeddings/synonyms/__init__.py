"""Synonyms that hold in one corpus, for query expansion."""
