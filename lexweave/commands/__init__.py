"""One module for each command: it opens the inputs, calls an algorithm and writes the tables."""
