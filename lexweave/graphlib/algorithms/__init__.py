"""Graph algorithms, as LDBC Graphalytics defines them."""
