"""The `graph` command. `graphlib.runner` has the algorithms that `lexweave.graphlib` offers too."""

import dataclasses
import os
from typing import Any

from lexweave.graphlib import runner
from lexweave.graphlib.cost_model import estimate_graph_size, predict_superstep_cost
from lexweave.graphlib.job_input import GraphInput
from lexweave.job.context import Job
from lexweave.job.cost import ClusterShape, format_prediction
from lexweave.options.graph import GraphJobOptions

_UNDIRECTED_ALGORITHMS = (
    "components",
    "communities",
    "leiden",
    "clustering",
    "triangles",
    "k-core",
)


def run(options: GraphJobOptions, job: Job) -> None:
    options = _replace_network_by_edges(options, job)
    if options.algorithm == "embed":
        from lexweave.commands.graph_embedding import embed_graph

        embed_graph(options, job)
    else:
        runner.run_algorithm(options, job)


def _replace_network_by_edges(options: GraphJobOptions, job: Job) -> GraphJobOptions:
    """If the options name a semantic network, return them with its undirected edges instead."""
    names_wordnet = isinstance(options.edges, str | os.PathLike) and str(options.edges) == "wordnet"
    if names_wordnet and not job.load_once(lambda: os.path.exists("wordnet")):
        options = dataclasses.replace(options, edges=None, network=("wordnet",))
    if not options.network:
        return options
    from lexweave.inputs.networks import load_job_network
    from lexweave.lexicon.edge_table import create_edge_table

    edges = create_edge_table(load_job_network(job, options))
    edges = edges if options.weighted else edges.drop_columns("weight")
    return dataclasses.replace(options, edges=edges, undirected=True, network=(), network_format=())


def predict_cost(options: GraphJobOptions, job: Job) -> dict[str, Any]:
    """Return the predicted cost of one superstep, from a sample of the edges."""
    options = _replace_network_by_edges(options, job)
    graph_input = GraphInput(job, options)
    files, reader = graph_input.files.edge_files, graph_input.reader
    size = estimate_graph_size(files, reader)
    edge_format = next(filter(None, map(reader.detect_format, files)))
    ignores_direction = options.algorithm in _UNDIRECTED_ALGORITHMS
    is_mirrored = options.undirected or edge_format.is_symmetric or ignores_direction
    edge_count = size.row_count * (1 + is_mirrored)
    has_weights = options.weighted or (options.algorithm == "sssp" and edge_format.has_weights)
    cluster = ClusterShape.from_options(options, graph_input.default_shard_count)
    message_count = size.estimate_message_count(cluster.shard_count, is_mirrored)
    cost = predict_superstep_cost(
        size.vertex_count, edge_count, cluster, has_weights, message_count
    )
    sizes = {"vertices": size.vertex_count, "edges": edge_count}
    return format_prediction(sizes, cost, cluster, "a superstep over all edges")
