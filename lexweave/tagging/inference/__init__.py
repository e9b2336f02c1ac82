"""Decoding and marginals for linear-chain, semi-Markov and skip-chain models."""
