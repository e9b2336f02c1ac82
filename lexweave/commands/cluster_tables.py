"""Write `clusters.parquet` and `centres.parquet`, for `kmeans` and `build`."""

import numpy as np

from lexweave.cluster.kmeans import Clustering, ClusterMemberships
from lexweave.cluster.sharded_vectors import KEYS, ShardedVectors, restore_key_type
from lexweave.engine.aggregators import compute_slice_offsets
from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.io.results import write_part
from lexweave.job.context import Job
from lexweave.kernels.arrays import create_vector_column


def write_cluster_tables(job: Job, clustering: Clustering, points: ShardedVectors) -> None:
    """Write a `clustering` of `points`, whose keys are in the shard array `KEYS`."""
    job.counts |= {"k": clustering.k, "iterations": clustering.iteration_count}
    job.details |= {"converged": clustering.converged, "inertia": clustering.inertia}
    clusters_directory = job.create_table_directory("clusters")
    centres_directory = job.create_table_directory("centres")
    job.engine.defer(step(_write_memberships, clusters_directory, clustering.name, points))
    job.engine.run(
        step(_write_centres, centres_directory, clustering.centres.name, clustering.k, points)
    )


def _write_memberships(
    shard: Shard, directory: str, memberships_name: str, points: ShardedVectors
) -> None:
    memberships: ClusterMemberships = shard[memberships_name]
    columns = {
        "key": restore_key_type(shard[KEYS], points.key_type),
        "cluster": memberships.labels,
        "distance": memberships.distances,
    }
    write_part(directory, shard.index, columns)


def _write_centres(
    shard: Shard, directory: str, centres_name: str, k: int, points: ShardedVectors
) -> None:
    rows: np.ndarray = shard[centres_name]
    first_label = int(compute_slice_offsets(k, shard.shard_count)[shard.index])
    columns = {
        "cluster": np.arange(len(rows), dtype=np.int32) + first_label,
        "size": rows[:, -1].astype(np.int64),
        "vector": create_vector_column(rows[:, :-1], points.dtype),
    }
    write_part(directory, shard.index, columns)
