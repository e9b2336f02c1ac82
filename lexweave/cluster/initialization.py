"""Initial centres by k-means||: Bahmani et al. (2012), "Scalable K-Means++", algorithm 2."""

import numpy as np

from lexweave.cluster.assignment import (
    NearestCentres,
    compute_distance_matrix,
    find_nearest_centres,
)
from lexweave.cluster.sharded_vectors import ShardedVectors, fetch_rows
from lexweave.cluster.sparse_points import SparsePoints, take_dense_rows
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.errors import InputError
from lexweave.kernels.simd import LANES

#: A `NearestCentres` over the candidates.
_NEAREST_CANDIDATES = "seeding.nearest"
_CANDIDATE_WEIGHTS = "seeding.weights"
_MIN_SAMPLING_ROUNDS = 5


class TooFewPointsError(InputError):
    """There are fewer distinct points than clusters."""


def create_too_few_points_error(k: int, distinct_count: int) -> TooFewPointsError:
    message = f"-k is {k}, but there are only {distinct_count} distinct points. Lower -k."
    return TooFewPointsError(message)


def choose_initial_centres(engine: Engine, points: ShardedVectors, k: int) -> np.ndarray:
    """Return (k, dim) of `points.dtype`: oversample on the shards, then select on the driver."""
    rng = engine.rng("seeding", k)
    candidates = _oversample_candidates(engine, points, k, rng)
    if len(candidates) < k:
        raise create_too_few_points_error(k, len(candidates))
    count_points = step(_count_points_per_candidate, points, len(candidates))
    weights = engine.aggregate(_CANDIDATE_WEIGHTS, count_points).collect()
    engine.drop(_NEAREST_CANDIDATES, _CANDIDATE_WEIGHTS)
    return candidates[_select_by_kmeans_plus_plus(candidates, points.is_sparse, weights, k, rng)]


def _oversample_candidates(
    engine: Engine, points: ShardedVectors, k: int, rng: np.random.Generator
) -> np.ndarray:
    """Sample points in proportion to their weighted squared distance from the sample."""
    new_candidates = fetch_rows(engine, points, rng.integers(points.point_count, size=1))
    candidates = new_candidates
    round_count = 0
    while True:
        first_new_index = len(candidates) - len(new_candidates)
        update = step(_update_nearest_candidates, points, new_candidates, first_new_index)
        cost = sum(engine.run(update))
        if not cost or (round_count >= _MIN_SAMPLING_ROUNDS and len(candidates) >= k):
            return candidates
        round_count += 1
        probability_scale = max(k, LANES) / cost
        samples = engine.run(step(_sample_points, points, probability_scale, k, round_count))
        new_candidates = _remove_duplicate_rows(np.concatenate(samples))
        candidates = np.concatenate([candidates, new_candidates])


def _remove_duplicate_rows(rows: np.ndarray) -> np.ndarray:
    # Adding zero gives -0.0 and 0.0 the same bytes.
    row_bytes = (rows + np.float32(0)).view(f"V{rows.shape[1] * rows.itemsize}")
    _, first_indices = np.unique(row_bytes, return_index=True)
    return rows[np.sort(first_indices)]


@writes(_NEAREST_CANDIDATES)
def _update_nearest_candidates(
    shard: Shard, points: ShardedVectors, new_candidates: np.ndarray, first_new_index: int
) -> float:
    """Return the shard's cost: the weighted sum of squared distances to the nearest candidates."""
    if not first_new_index:
        shard[_NEAREST_CANDIDATES] = find_nearest_centres(shard[points.name], new_candidates)
    nearest: NearestCentres = shard[_NEAREST_CANDIDATES]
    if first_new_index and len(new_candidates):
        labels, squares = find_nearest_centres(shard[points.name], new_candidates)
        is_nearer = squares < nearest.squared_distances
        nearest.labels[is_nearer] = labels[is_nearer] + first_new_index
        nearest.squared_distances[is_nearer] = squares[is_nearer]
    return float(points.apply_weights(shard, nearest.squared_distances).sum())


def _sample_points(
    shard: Shard, points: ShardedVectors, probability_scale: float, k: int, round_number: int
) -> np.ndarray:
    nearest: NearestCentres = shard[_NEAREST_CANDIDATES]
    probabilities = points.apply_weights(shard, nearest.squared_distances) * probability_scale
    uniforms = shard.rng("seeding", k, round_number).random(len(probabilities))
    return take_dense_rows(shard[points.name], np.flatnonzero(uniforms < probabilities))


def _count_points_per_candidate(
    shard: Shard, points: ShardedVectors, candidate_count: int
) -> np.ndarray:
    nearest: NearestCentres = shard[_NEAREST_CANDIDATES]
    return np.bincount(nearest.labels, points.get_weights(shard), candidate_count).astype(float)


def _select_by_kmeans_plus_plus(
    candidates: np.ndarray, is_sparse: bool, weights: np.ndarray, k: int, rng: np.random.Generator
) -> list[int]:
    """Greedy weighted k-means++: of `LANES` trials, keep the one that lowers the cost most."""
    selected = [int(rng.choice(len(weights), p=weights / weights.sum()))]
    rows = SparsePoints.from_matrix(candidates) if is_sparse else candidates
    costs = compute_distance_matrix(rows, candidates[selected])[:, 0]
    # Scaling by a power of two changes no comparison, and keeps the products within float32.
    weights = np.ldexp(weights, -np.frexp(weights.max())[1]).astype(np.float32)
    while len(selected) < k:
        cumulative_costs = np.cumsum(costs * weights, dtype=np.float64)
        thresholds = rng.random(LANES) * cumulative_costs[-1]
        trials = np.searchsorted(cumulative_costs, thresholds, "right").clip(0, len(costs) - 1)
        trial_squares = compute_distance_matrix(rows, candidates[trials])
        trial_costs = np.minimum(trial_squares, costs[:, None])
        best_trial = np.argmin(np.einsum("i,ij->j", weights, trial_costs))
        selected.append(int(trials[best_trial]))
        costs = trial_costs[:, best_trial]
    return selected
