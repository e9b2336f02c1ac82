"""Collective operations, which own routing, deduplication and the `--memory` budget.

A key column is either an Arrow array of integers or large strings, which is hashed to find each
key's owner, or a NumPy array of non-negative int64 hashes, which is used as it is. Any other column
is a NumPy or Arrow array with one row for each key. All shards must use the same types.
"""
