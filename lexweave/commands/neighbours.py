"""The `neighbours` command: the nearest keys by cosine."""

from collections.abc import Iterator

import pyarrow as pa

from lexweave.cluster.sharded_vectors import restore_key_type
from lexweave.embeddings.formats.loading import load_vector_files
from lexweave.embeddings.formats.vector_files import open_vectors
from lexweave.embeddings.knn.exact_search import (
    compute_exact_lists,
    convert_lists_to_pairs,
    get_neighbour_pairs,
)
from lexweave.engine.plan import step
from lexweave.engine.resources import check_memory
from lexweave.engine.shard import Shard
from lexweave.inputs.queries import read_queries, resolve_queries
from lexweave.inputs.vectors import open_vector_inputs
from lexweave.io.results import write_part
from lexweave.io.splits import compute_shard_count
from lexweave.job.context import Job
from lexweave.options.embeddings import NeighboursOptions
from lexweave.result import Result

_INPUT_BYTES_PER_SHARD = 1 << 22
_MAX_LOCAL_SHARDS = 32
_BYTES_PER_LIST_ENTRY = 64


def run(options: NeighboursOptions, job: Job) -> None:
    files = open_vector_inputs(job, options.vectors)
    reader = open_vectors(files, options.encoding, options.header)
    query_input = read_queries(job, options, reader.dim)
    input_bytes = sum(file.size for file in files)
    engine = job.start_engine(
        compute_shard_count(input_bytes, _INPUT_BYTES_PER_SHARD, local_maximum=_MAX_LOCAL_SHARDS)
    )
    with job.time_stage("read"):
        vectors, _ = load_vector_files(engine, reader, files)
        queries = resolve_queries(job, options, vectors, query_input) if query_input else None
    top = min(options.top, vectors.point_count)
    if engine.runtime.is_local:
        query_count = len(queries.keys) if queries else vectors.point_count
        byte_count = _BYTES_PER_LIST_ENTRY * query_count * top
        check_memory(byte_count, f"{query_count:,} lists of {top:,}", "Lower --top.")
    with job.time_stage("search"):
        if options.approximate:
            # The exact search needs none of the kernels of k-means.
            from lexweave.embeddings.knn.approximate_search import compute_approximate_lists

            plan = compute_approximate_lists(engine, vectors, queries, top, options.recall)
            job.details["approximation"] = plan and plan._asdict()
        else:
            compute_exact_lists(engine, vectors, queries, top)
        convert_lists_to_pairs(engine, vectors, queries, options.min_score)
    key_type = vectors.key_type
    if query_input and query_input.vectors is not None:
        key_type = query_input.key_type
    directory = job.create_table_directory("neighbours")
    pair_counts = engine.run(step(_write_pairs, directory, key_type, vectors.key_type))
    job.counts |= {"points": vectors.point_count, "pairs": sum(pair_counts)}


def _write_pairs(
    shard: Shard, directory: str, key_type: pa.DataType | None, neighbour_type: pa.DataType | None
) -> int:
    pairs = get_neighbour_pairs(shard)
    columns = {
        "key": restore_key_type(pairs.keys, key_type),
        "neighbour": restore_key_type(pairs.neighbours, neighbour_type),
        "score": pairs.scores,
    }
    write_part(directory, shard.index, columns)
    return len(pairs.keys)


def format_result(options: NeighboursOptions, result: Result) -> Iterator[str]:
    for row in result.table("neighbours").to_pylist():
        yield f"{row['key']}\t{row['neighbour']}\t{row['score']:.4f}"
