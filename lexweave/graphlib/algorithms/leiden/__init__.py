"""The Leiden algorithm (Traag, Waltman and van Eck, 2019) for modularity, across shards."""

from lexweave.graphlib.algorithms.leiden.levels import LeidenSummary, find_communities

__all__ = ["LeidenSummary", "find_communities"]
