"""Skip-gram with negative sampling over a sharded vocabulary."""
