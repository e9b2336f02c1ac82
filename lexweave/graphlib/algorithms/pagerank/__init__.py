"""PageRank across shards, and for many small graphs inside one shard."""
