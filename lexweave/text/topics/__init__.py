"""Group a collection of documents by topic, and describe each topic."""
