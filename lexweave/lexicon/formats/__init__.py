"""Readers of wordnets, thesauri and taxonomies."""
