"""Inference on a batch of linear chains: best paths, n-best paths and marginals."""

from typing import NamedTuple

import numpy as np

from lexweave.kernels.arrays import make_read_only
from lexweave.kernels.jit import kernel
from lexweave.kernels.simd import LANES
from lexweave.kernels.simd_math import add, load, store
from lexweave.linear_model.examples import UNKNOWN_LABEL
from lexweave.linear_model.logistic import normalize_row
from lexweave.tagging.inference.beam_search import (
    LAST_LABELS,
    PREFIX_SCORES,
    extend_beam,
    fill_local_lookahead,
    trace_hypothesis,
)
from lexweave.tagging.inference.forward_backward import (
    add_expected_counts,
    compute_pair_probability,
)
from lexweave.tagging.inference.lattice import (
    LOG_WEIGHTS,
    VITERBI_LAYER,
    LatticeBuffers,
    count_labels,
    fill_transition_tables,
    move_to_emissions,
)
from lexweave.tagging.inference.viterbi import compute_suffix_scores, find_best_path

_NO_LABEL_PAIRS = make_read_only(np.empty((0, 2), np.int32))


class Marginals(NamedTuple):
    #: float64 (sentence_count,); 0 for an empty sentence.
    log_partitions: np.ndarray
    #: float32, with one probability for each of the requested label pairs.
    pair_probabilities: np.ndarray
    #: float32 (token_count, width). This is the memory of `ChainBatch.emissions`.
    token_probabilities: np.ndarray


class ChainBatch(NamedTuple):
    """The scores of a batch of sentences. `lattice.py` defines the last three arrays."""

    #: int64 (sentence_count + 1,). Sentence i has the tokens offsets[i]:offsets[i + 1].
    offsets: np.ndarray
    emissions: np.ndarray
    transitions: np.ndarray
    penalties: np.ndarray

    @classmethod
    def from_emissions(
        cls,
        offsets: np.ndarray,
        emissions: np.ndarray,
        transitions: np.ndarray,
        penalties: np.ndarray,
    ) -> "ChainBatch":
        """Create a batch, and set the padding of `emissions` to -inf in place."""
        emissions[:, len(penalties) - 2 :] = -np.inf
        return cls(offsets, emissions, transitions, penalties)

    @classmethod
    def from_scores(
        cls, scores: np.ndarray, offsets: np.ndarray, penalties: np.ndarray
    ) -> "ChainBatch":
        """Create a view of `scores`, float32 (row_count, width): transitions, then tokens."""
        first_token_row = len(penalties)
        emissions = scores[first_token_row : first_token_row + offsets[-1]]
        return cls.from_emissions(offsets, emissions, scores[:first_token_row], penalties)

    @property
    def label_count(self) -> int:
        return len(self.penalties) - 2

    def create_kernel_arguments(
        self, beam_size: int = 1
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, LatticeBuffers]:
        """Return read-only `offsets`, `transitions` and `penalties`, and new buffers."""
        return (
            make_read_only(self.offsets),
            make_read_only(self.transitions),
            make_read_only(self.penalties),
            LatticeBuffers.allocate(self.label_count, self.offsets, beam_size),
        )

    def find_best_paths(self, beam_size: int = 0) -> np.ndarray:
        """Return int32 (token_count,), with `UNKNOWN_LABEL` in a sentence with no allowed path.

        With a `beam_size`, use beam search with no lookahead instead of Viterbi.
        """
        emissions = make_read_only(self.emissions)
        path = np.empty(len(emissions), np.int32)
        if beam_size:
            path[:] = UNKNOWN_LABEL
            arguments = self.create_kernel_arguments(beam_size)
            _run_beam_search(*arguments, emissions, False, path[None], np.empty((0, 1)))
        else:
            _run_viterbi(*self.create_kernel_arguments(), emissions, path)
        return path

    def find_n_best_paths(self, path_count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the most probable paths of each sentence, best first.

        Returns
        -------
        paths : int32 (path_count, token_count)
        probabilities : float64 (sentence_count, path_count); NaN where a sentence has fewer paths
        """
        paths = np.zeros((path_count, len(self.emissions)), np.int32)
        path_scores = np.full((len(self.offsets) - 1, path_count), np.nan)
        path_scores[np.diff(self.offsets) == 0, 0] = 0
        arguments = self.create_kernel_arguments(path_count)
        _run_beam_search(*arguments, make_read_only(self.emissions), True, paths, path_scores)
        marginals = self._replace(emissions=self.emissions.copy()).compute_marginals()
        return paths, np.exp(np.minimum(path_scores - marginals.log_partitions[:, None], 0))

    def compute_marginals(
        self, label_pairs: np.ndarray = _NO_LABEL_PAIRS, transition_counts: np.ndarray | None = None
    ) -> Marginals:
        """Run forward-backward, and overwrite `emissions` with the marginals of the labels.

        Parameters
        ----------
        label_pairs : int32 (token_count, 2). Row t requests the probability of its first label at
            token t - 1 and its second at token t. The result is 0 at the start of a sentence, and
            if the second label is `UNKNOWN_LABEL`
        transition_counts : float32, shaped like `transitions`; the expected counts are added to it
        """
        if transition_counts is None:
            transition_counts = np.empty((0, self.penalties.shape[1]), np.float32)
        log_partitions = np.zeros(len(self.offsets) - 1)
        pair_probabilities = np.zeros(len(label_pairs), np.float32)
        _run_forward_backward(
            *self.create_kernel_arguments(),
            make_read_only(label_pairs),
            self.emissions,
            transition_counts,
            log_partitions,
            pair_probabilities,
        )
        return Marginals(log_partitions, pair_probabilities, self.emissions)

    def normalize_locally(self) -> None:
        """Change `emissions` so that each label is normalized given the previous one (a MEMM)."""
        _subtract_local_normalizers(*self.create_kernel_arguments(), self.emissions)


@kernel
def _run_viterbi(
    offsets: np.ndarray,
    transitions: np.ndarray,
    penalties: np.ndarray,
    buffers: LatticeBuffers,
    emissions: np.ndarray,
    path: np.ndarray,
) -> None:
    """Fill `path`, int32 (token_count,), from the arrays of a `ChainBatch`."""
    fill_transition_tables(transitions, penalties, buffers.tables)
    for sentence in range(len(offsets) - 1):
        start, stop = offsets[sentence], offsets[sentence + 1]
        if stop > start and not find_best_path(emissions[start:stop], buffers, path[start:stop]):
            path[start:stop] = UNKNOWN_LABEL


@kernel
def _run_beam_search(
    offsets: np.ndarray,
    transitions: np.ndarray,
    penalties: np.ndarray,
    buffers: LatticeBuffers,
    emissions: np.ndarray,
    is_exact: bool,
    paths: np.ndarray,
    path_scores: np.ndarray,
) -> None:
    """Fill `paths`, int32 (path_count, token_count), from the arrays of a `ChainBatch`.

    Parameters
    ----------
    is_exact : whether to use Viterbi's suffix scores as the lookahead
    path_scores : float64 (sentence_count, path_count); written only if `is_exact`
    """
    shift = np.float64(fill_transition_tables(transitions, penalties, buffers.tables))
    end_scores = buffers.tables[LOG_WEIGHTS, -1]
    lookahead = buffers.layers[VITERBI_LAYER]
    for sentence in range(len(offsets) - 1):
        start, stop = offsets[sentence], offsets[sentence + 1]
        if stop == start:
            continue
        sentence_emissions = emissions[start:stop]
        last_token = stop - start - 1
        if is_exact:
            compute_suffix_scores(sentence_emissions, buffers.tables, lookahead)
        else:
            fill_local_lookahead(sentence_emissions, buffers.tables, lookahead)
        hypothesis_count = 0
        for t in range(last_token + 1):
            hypothesis_count = extend_beam(
                sentence_emissions, lookahead, buffers, t, hypothesis_count
            )
        # An inexact search may have pruned every prefix that has an allowed continuation.
        if not hypothesis_count and not is_exact:
            find_best_path(sentence_emissions, buffers, paths[0, start:stop])
        for rank in range(min(hypothesis_count, len(paths))):
            trace_hypothesis(buffers, 0, last_token, rank, paths[rank, start:stop])
            if is_exact:
                last_label = buffers.beam_links[LAST_LABELS, last_token, rank]
                score = (
                    buffers.beam_scores[PREFIX_SCORES, last_token, rank] + end_scores[last_label]
                )
                path_scores[sentence, rank] = score + shift * (last_token + 2)


@kernel
def _run_forward_backward(
    offsets: np.ndarray,
    transitions: np.ndarray,
    penalties: np.ndarray,
    buffers: LatticeBuffers,
    label_pairs: np.ndarray,
    token_scores: np.ndarray,
    transition_counts: np.ndarray,
    log_partitions: np.ndarray,
    pair_probabilities: np.ndarray,
) -> None:
    """See `ChainBatch.compute_marginals`. `token_scores` changes from emissions to marginals."""
    shift = np.float64(fill_transition_tables(transitions, penalties, buffers.tables))
    for sentence in range(len(offsets) - 1):
        start, stop = offsets[sentence], offsets[sentence + 1]
        if stop == start:
            continue
        emissions, marginals = buffers.emissions[: stop - start], token_scores[start:stop]
        move_to_emissions(marginals, count_labels(buffers.tables), emissions)
        log_partition, is_scaled = add_expected_counts(
            emissions, buffers, 1.0, marginals, transition_counts
        )
        # A path has one more transition than tokens, and each was reduced by `shift`.
        log_partitions[sentence] = log_partition + shift * (stop - start + 1)
        if len(label_pairs):
            for token in range(start + 1, stop):
                i, j = label_pairs[token, 0], label_pairs[token, 1]
                if j != UNKNOWN_LABEL:
                    pair_probabilities[token] = compute_pair_probability(
                        emissions, buffers, log_partition, is_scaled, token - start, i, j
                    )


@kernel
def _subtract_local_normalizers(
    offsets: np.ndarray,
    transitions: np.ndarray,
    penalties: np.ndarray,
    buffers: LatticeBuffers,
    emissions: np.ndarray,
) -> None:
    """Update `emissions`, given the arrays of a `ChainBatch`."""
    fill_transition_tables(transitions, penalties, buffers.tables)
    label_count, width = count_labels(buffers.tables), emissions.shape[1]
    next_scores = buffers.emissions
    # The normalizer of token t + 1 depends on the label at t, so it is charged to that label:
    # emissions[t, i] -= logsumexp_j(transitions[i, j] + emissions[t + 1, j])
    for sentence in range(len(offsets) - 1):
        for t in range(offsets[sentence], offsets[sentence + 1] - 1):
            for i in range(label_count):
                for lane in range(0, width, LANES):
                    transition_scores = load(buffers.tables[LOG_WEIGHTS], i * width + lane)
                    next_emissions = load(emissions, (t + 1) * width + lane)
                    store(next_scores, lane, add(transition_scores, next_emissions))
                emissions[t, i] -= normalize_row(next_scores, 0, label_count)
