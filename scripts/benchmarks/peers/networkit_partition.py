"""NetworKit's connected components or ParallelLeiden: components|leiden EDGES OUT."""

import json
import sys
import time

import networkit
import numpy as np
from networkit_graphs import read_graph

algorithm_name, edges, out = sys.argv[1:]
graph = read_graph(edges, is_directed=False)
if algorithm_name == "components":
    algorithm = networkit.components.ConnectedComponents(graph)
else:
    algorithm = networkit.community.ParallelLeiden(graph)
algorithm.run()
partition = algorithm.getPartition()
np.save(out, partition.getVector())
if algorithm_name == "leiden":
    started = time.perf_counter()
    modularity = networkit.community.Modularity().getQuality(partition, graph)
    print(json.dumps({"modularity": modularity, "scoring_seconds": time.perf_counter() - started}))
