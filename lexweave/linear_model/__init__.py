"""Linear models over hashed features, with weights on a sharded parameter server."""
