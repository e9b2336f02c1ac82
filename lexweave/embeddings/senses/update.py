"""One update of the sense vectors and the sense weights of each word."""

import numpy as np

from lexweave.kernels.jit import kernel

#: The fraction of the step to the new optimum that a sense vector takes.
_DAMPING = 0.7
#: No sense's weight falls below this fraction of a uniform weight.
_MIN_WEIGHT_FRACTION = 0.05
#: The strength of the vectors' evidence about the weights, relative to that of the priors.
_EVIDENCE_WEIGHT = 4.0
#: The largest shift of the mixture in one iteration, as a fraction of the residual's norm.
_TRUST_RADIUS = 0.5


@kernel
def update_senses(
    sense_offsets: np.ndarray,
    word_vectors: np.ndarray,
    centroids: np.ndarray,
    degrees: np.ndarray,
    priors: np.ndarray,
    weights: np.ndarray,
    sense_vectors: np.ndarray,
    weight_iteration_count: int,
) -> None:
    """Update `weights` and `sense_vectors` in place, so that each word is its senses' mixture.

    With F the word's vector, c the centroids, W the degrees and p the weights, the residual is
    r = sum(p c) - F. The loss is |r|^2 / S with S = sum(p^2 / W), and the sense vectors that
    minimize it are E = c - (p / W) r / S.

    Parameters
    ----------
    sense_offsets : int64 (word_count + 1,); word i has the senses from sense_offsets[i] on
    word_vectors : float32 (word_count, dim)
    centroids : float32 (sense_count, dim), the weighted mean of each sense's neighbours
    degrees : float64 (sense_count,), the summed weight of those neighbours
    priors, weights : floats (sense_count,), which each sum to 1 for a word
    sense_vectors : float32 (sense_count, dim)
    weight_iteration_count : 0 leaves the weights as they are
    """
    dim = word_vectors.shape[1]
    residual, shift, old_residual = np.empty(dim), np.empty(dim), np.empty(dim)
    proposal = np.empty(len(weights))
    for word in range(len(word_vectors)):
        start, stop = sense_offsets[word], sense_offsets[word + 1]
        if stop - start < 2:
            continue
        # The last pass only computes the residual and S for the final weights.
        for iteration in range(weight_iteration_count + 1):
            normalizer = squared_residual = 0.0
            for d in range(dim):
                residual[d] = -word_vectors[word, d]
            for j in range(start, stop):
                normalizer += weights[j] ** 2 / degrees[j]
                for d in range(dim):
                    residual[d] += weights[j] * centroids[j, d]
            for d in range(dim):
                squared_residual += residual[d] ** 2
            if iteration == weight_iteration_count or squared_residual == 0:
                break
            # Half a step to the minimum of _EVIDENCE_WEIGHT * log |r|^2 + KL(p, prior), linearized.
            # S is left out, since it rewards giving all the weight to any one sense.
            proposal_sum = 0.0
            for j in range(start, stop):
                projection = 0.0
                for d in range(dim):
                    projection += residual[d] * centroids[j, d]
                gradient = 2 * projection / squared_residual
                likelihood = np.exp(min(max(-_EVIDENCE_WEIGHT * gradient, -30.0), 30.0))
                proposal[j] = np.sqrt(weights[j] * priors[j] * likelihood)
                proposal_sum += proposal[j]
            shift[:] = 0
            for j in range(start, stop):
                scaled_weight = (1 - _MIN_WEIGHT_FRACTION) * proposal[j] / proposal_sum
                proposal[j] = scaled_weight + _MIN_WEIGHT_FRACTION / (stop - start)
                for d in range(dim):
                    shift[d] += (proposal[j] - weights[j]) * centroids[j, d]
            # The linearization holds only for a shift that is shorter than the residual.
            squared_shift = 0.0
            for d in range(dim):
                squared_shift += shift[d] ** 2
            max_step_size = _TRUST_RADIUS * np.sqrt(squared_residual / max(squared_shift, 1e-30))
            step_size = min(1.0, max_step_size)
            for j in range(start, stop):
                weights[j] += step_size * (proposal[j] - weights[j])
        # The old vectors satisfy the constraint for the old weights, so they are projected onto
        # the constraint for the new weights before damping.
        for d in range(dim):
            old_residual[d] = -word_vectors[word, d]
        for j in range(start, stop):
            for d in range(dim):
                old_residual[d] += weights[j] * sense_vectors[j, d]
        for j in range(start, stop):
            coefficient = weights[j] / degrees[j] / normalizer
            for d in range(dim):
                optimum = centroids[j, d] - coefficient * residual[d]
                projected = sense_vectors[j, d] - coefficient * old_residual[d]
                sense_vectors[j, d] = _DAMPING * optimum + (1 - _DAMPING) * projected
