"""`graph embed`: a vector for each vertex, from random walks."""

import pyarrow as pa

from lexweave.cluster.sharded_vectors import ShardedVectors
from lexweave.embeddings.node2vec.propagation import propagate_vectors
from lexweave.embeddings.node2vec.training import train_vertex_vectors
from lexweave.embeddings.node2vec.walks import WalkConfig, generate_walks
from lexweave.embeddings.skipgram.config import SkipGramConfig
from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.errors import InputError
from lexweave.graphlib.adjacency import EdgeRules, build_adjacency
from lexweave.graphlib.graph import KEYS
from lexweave.graphlib.job_input import GraphInput, handle_empty_table
from lexweave.graphlib.vertex_ranges import move_vertex_rows
from lexweave.io.results import write_part
from lexweave.io.splits import compute_shard_count
from lexweave.job.context import Job
from lexweave.kernels.arrays import create_vector_column
from lexweave.options.graph import GraphJobOptions

_GRAPH, _VECTORS = "node2vec.graph", "node2vec.vectors"
#: A few bytes of edges give hundreds of tokens, so shards are smaller than for other algorithms.
_INPUT_BYTES_PER_SHARD, _MAX_LOCAL_SHARDS = 1 << 20, 16
#: Skip-gram's tokens are int32.
_MAX_VERTICES = 2**31 - 1
#: word2vec's defaults, which node2vec's reference implementation uses.
_NEGATIVE_COUNT, _SUBSAMPLING_THRESHOLD, _LEARNING_RATE = 5, 1e-3, 0.025


def embed_graph(options: GraphJobOptions, job: Job) -> None:
    """Write the table `vectors`."""
    graph_input = GraphInput(job, options)
    byte_count = sum(file.uncompressed_size for file in graph_input.files.edge_files)
    graph_input.default_shard_count = compute_shard_count(
        byte_count, _INPUT_BYTES_PER_SHARD, local_maximum=_MAX_LOCAL_SHARDS
    )
    columns = {"key": None, "vector": pa.list_(pa.float32())}
    with handle_empty_table(graph_input, {"vectors": columns}):
        _embed_vertices(graph_input, options, job)


def _embed_vertices(graph_input: GraphInput, options: GraphJobOptions, job: Job) -> None:
    ranked = graph_input.load_ranked_input()
    graph_input.warn_if_weights_are_unused()
    engine, vertex_count = job.engine, ranked.vertex_count
    if vertex_count > _MAX_VERTICES:
        raise InputError(f"embed takes at most {_MAX_VERTICES:,} vertices, not {vertex_count:,}.")
    propagates = options.propagate is not False
    # Walks follow the directions, and propagation does not.
    needs_mirrored_graph = propagates and not ranked.is_undirected
    rules = EdgeRules(is_mirrored=ranked.is_undirected, is_weighted=options.weighted)
    with job.time_stage("load"):
        edges = ranked.create_edge_step(keeps_edges=needs_mirrored_graph)
        graph = build_adjacency(engine, _GRAPH, edges, vertex_count, rules)
    with job.time_stage("walks"):
        walk_config = WalkConfig(options.walks, options.walk_length, options.p, options.q)
        walks = generate_walks(engine, graph, walk_config)
    token_count = walks.stream.token_count
    job.counts |= {"edges": graph.edge_count, "tokens": token_count}
    job.counts["supersteps"] = walks.superstep_count
    job.progress.log(
        f"{vertex_count:,} vertices, {graph.edge_count:,} edges: {token_count:,} visits"
    )

    config = SkipGramConfig(
        dim=options.dim,
        window=options.window,
        negative_count=_NEGATIVE_COUNT,
        epoch_count=options.epochs,
        subsampling_threshold=_SUBSAMPLING_THRESHOLD,
        learning_rate=_LEARNING_RATE,
        # A walk mixes within a few steps, so distant contexts add more noise than they do in text.
        has_harmonic_window=True,
    )
    if needs_mirrored_graph:
        with job.time_stage("load"):
            rules = rules._replace(is_mirrored=True)
            graph = build_adjacency(engine, _GRAPH, ranked.create_edge_step(), vertex_count, rules)
    with job.time_stage("train"):
        vectors = ShardedVectors(_VECTORS, graph.starts, options.dim)
        job.details["epochs"] = train_vertex_vectors(engine, walks, config, vectors)
    if propagates:
        with job.time_stage("propagate"):
            propagate_vectors(engine, graph, _VECTORS, options.dim)
    with job.time_stage("write"):
        move_vertex_rows(engine, _VECTORS, graph.starts, ranked.starts)
        engine.run(step(_write_vectors, job.create_table_directory("vectors")))


def _write_vectors(shard: Shard, directory: str) -> None:
    columns = {"key": shard[KEYS], "vector": create_vector_column(shard[_VECTORS])}
    write_part(directory, shard.index, columns)
