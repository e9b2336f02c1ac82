"""The `kmeans` job. It clusters in float32, and repeats in float64 if rounding could matter."""

from dataclasses import replace

import numpy as np

from lexweave.cluster import precision, preparation
from lexweave.cluster.initialization import TooFewPointsError
from lexweave.cluster.kmeans import Clustering, fit_kmeans
from lexweave.cluster.sharded_vectors import ShardedVectors
from lexweave.cluster.value_range import MAX_FLOAT32_VALUE, MAX_FLOAT64_VALUE
from lexweave.commands.cluster_tables import write_cluster_tables
from lexweave.embeddings.formats import sparse_vectors
from lexweave.embeddings.formats.loading import load_vector_files
from lexweave.embeddings.formats.vector_files import open_vectors, read_vectors
from lexweave.engine.plan import step
from lexweave.errors import InputError
from lexweave.inputs.vectors import choose_vector_shard_count, open_vector_inputs
from lexweave.io.paths import InputFile
from lexweave.job.context import Job
from lexweave.job.staging import get_column_names
from lexweave.kernels.norms import normalize_rows
from lexweave.options.embeddings import KMeansOptions


def run(options: KMeansOptions, job: Job) -> None:
    # A matrix is staged as float32, which is faster, unless a checkpoint must identify its values.
    files = open_vector_inputs(job, options.vectors, keeps_precision=bool(options.checkpoint))
    if layout := sparse_vectors.detect_sparse_layout(files):
        points, clustering = _cluster_sparse_files(job, options, files, layout)
    else:
        points, clustering = _cluster_dense_files(job, options, files)
    status = "converged" if clustering.converged else "reached the limit"
    job.progress.log(
        f"{status} after {clustering.iteration_count} iterations; inertia {clustering.inertia:.6g}"
    )
    job.counts |= {"points": points.point_count, "dim": points.dim}
    job.details["dtype"] = np.dtype(points.dtype).name
    with job.time_stage("write"):
        write_cluster_tables(job, clustering, points)


def _cluster_dense_files(
    job: Job, options: KMeansOptions, files: list[InputFile]
) -> tuple[ShardedVectors, Clustering]:
    reader = open_vectors(files, options.encoding, options.header)
    reader = replace(reader, max_value=MAX_FLOAT64_VALUE)
    initial_centres = _read_initial_centres(job, options, reader.dim - options.weighted)
    engine, file_name = job.start_engine(choose_vector_shard_count(files)), str(files[0])
    with job.time_stage("read"):
        points, magnitude = load_vector_files(engine, reader, files)
    is_float32_range = _is_float32_range(magnitude, initial_centres)
    if options.weighted:
        points, magnitude = preparation.split_weights(engine, points, file_name)
        is_float32_range &= precision.is_float32_range(magnitude)
    if is_float32_range and (
        clustering := _cluster_in_float32(job, options, points, initial_centres, file_name)
    ):
        return points, clustering

    with job.time_stage("read"):
        is_matrix = files[0].origin == "memory" and not get_column_names(options.vectors)
        if is_matrix and not options.checkpoint:
            files = open_vector_inputs(job, options.vectors, keeps_precision=True)
        points, _ = load_vector_files(engine, replace(reader, dtype=np.float64), files)
    if options.weighted:
        points, _ = preparation.split_weights(engine, points, file_name)
    return points, _cluster_points(job, options, points, initial_centres, file_name)


def _cluster_sparse_files(
    job: Job, options: KMeansOptions, files: list[InputFile], layout: sparse_vectors.SparseLayout
) -> tuple[ShardedVectors, Clustering]:
    initial_centres = _read_initial_centres(job, options, layout.dim - options.weighted)
    engine, file_name = job.start_engine(choose_vector_shard_count(files)), str(files[0])
    with job.time_stage("read"):
        points = sparse_vectors.load_sparse_vectors(engine, files, layout)
        if options.weighted:
            points, _ = preparation.split_weights(engine, points, file_name)
        narrow_points, columns = preparation.drop_unused_columns(engine, points, initial_centres)
    if initial_centres is not None:
        initial_centres = initial_centres[:, columns]
    clustering = _cluster_points(job, options, narrow_points, initial_centres, file_name)
    preparation.restore_columns(clustering.centres, columns, points.dim)
    return points, clustering


def _read_initial_centres(job: Job, options: KMeansOptions, dim: int) -> np.ndarray | None:
    """Return `--init` as float64 (k, dim), or None if it is not given."""
    if options.init is None:
        return None
    files = open_vector_inputs(job, options.init, ("centres",), keeps_precision=True)
    _, centres = read_vectors(files, options.encoding, options.header, np.float64)
    if centres.shape != (options.k, dim):
        raise InputError(
            f"{files[0]}: --init has {len(centres)} vectors of {centres.shape[1]} numbers, "
            f"but -k and the points need {options.k} of {dim}."
        )
    return centres


def _is_float32_range(magnitude: float, initial_centres: np.ndarray | None) -> bool:
    if initial_centres is not None and np.abs(initial_centres).max() >= MAX_FLOAT32_VALUE:
        return False
    return precision.is_float32_range(magnitude)


def _cluster_in_float32(
    job: Job,
    options: KMeansOptions,
    points: ShardedVectors,
    initial_centres: np.ndarray | None,
    file_name: str,
) -> Clustering | None:
    """Return None if rounding to float32 could change the clusters."""
    if precision.has_large_offset(job.engine, points):
        return None
    try:
        clustering = _cluster_points(job, options, points, initial_centres, file_name)
    except TooFewPointsError:
        # Rounding may have made distinct points equal.
        return None
    return clustering if precision.is_rounding_negligible(clustering) else None


def _cluster_points(
    job: Job,
    options: KMeansOptions,
    points: ShardedVectors,
    initial_centres: np.ndarray | None,
    file_name: str,
) -> Clustering:
    is_cosine = options.metric == "cosine"
    if initial_centres is not None:
        initial_centres = initial_centres.astype(points.dtype)
        if is_cosine:
            initial_centres = normalize_rows(initial_centres)
    if is_cosine:
        job.engine.defer(step(preparation.normalize_points, file_name))
    with job.time_stage("kmeans"):
        return fit_kmeans(
            job.engine,
            points,
            options.k,
            "kmeans",
            iterations=options.iterations,
            tolerance=options.tolerance,
            is_cosine=is_cosine,
            initial_centres=initial_centres,
        )
