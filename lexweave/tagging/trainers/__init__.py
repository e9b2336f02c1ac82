"""The losses and training algorithms of taggers."""
