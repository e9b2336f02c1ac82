"""NetworKit's PageRank for a fixed number of iterations: EDGES ITERATIONS OUT."""

import sys

import networkit
import numpy as np
from networkit_graphs import read_graph

edges, iteration_count, out = sys.argv[1:]
graph = read_graph(edges, is_directed=True)
sinks = networkit.centrality.SinkHandling.DistributeSinks
ranks = networkit.centrality.PageRank(graph, 0.85, 0, distributeSinks=sinks)
ranks.maxIterations = int(iteration_count)
ranks.run()
np.save(out, ranks.scores())
