"""Word sense disambiguation, and what builds on it: relatedness, rewriting and lexical chains."""
