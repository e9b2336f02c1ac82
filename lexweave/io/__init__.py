"""File systems, input splits, table readers and the commit protocol of results."""
