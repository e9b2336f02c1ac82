"""Read an edge list for NetworKit."""

import networkit
import numpy as np
import pyarrow.csv as csv


def read_graph(path: str, is_directed: bool) -> networkit.Graph:
    """Arrow and GraphFromCoo are several times faster than NetworKit's own reader."""
    table = csv.read_csv(
        path, csv.ReadOptions(column_names=["s", "t"]), csv.ParseOptions(delimiter="\t")
    )
    ends = tuple(column.to_numpy().astype(np.uint64) for column in table.columns)
    return networkit.GraphFromCoo(ends, n=int(max(map(np.max, ends))) + 1, directed=is_directed)
