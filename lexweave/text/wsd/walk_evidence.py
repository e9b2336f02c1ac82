"""Score candidate senses by random walks from the other words of a sliding window.

A synset's profile is its row from `TwoStepWalk.compute_profiles`. A mention's profile is the sum of
its candidates' profiles, weighted by their priors.
"""

from typing import Any

import numpy as np

from lexweave.kernels.arrays import make_read_only
from lexweave.kernels.csr import CsrArrays
from lexweave.kernels.jit import helper, kernel
from lexweave.kernels.scratch import get_scratch_array
from lexweave.text.wsd.mentions import LemmaMentions


def compute_walk_lifts(
    mentions: LemmaMentions,
    lemma_ids: np.ndarray,
    profile_rows: np.ndarray,
    profiles: CsrArrays,
    radius: int,
) -> np.ndarray:
    """Return float64 (candidate_count,): each candidate's mean dot product with its context.

    The context is the mentions within `radius` tokens that have another lemma. The only candidate
    of a mention needs no evidence, and gets 0.

    Parameters
    ----------
    lemma_ids : int32 (mention_count,), in [0, mention_count); equal for mentions of one lemma
    profile_rows : integers (candidate_count,): each candidate's row in `profiles`
    """
    synset_count = profiles.shape[1]
    lifts = np.zeros(len(profile_rows))
    _slide_profile_window(
        mentions.compute_windows(radius),
        make_read_only(lemma_ids),
        mentions.offsets,
        make_read_only(profile_rows),
        mentions.priors,
        profiles.indptr,
        profiles.indices,
        profiles.data,
        get_scratch_array("wsd_window_sum", synset_count, np.float64),
        get_scratch_array("wsd_same_lemma_sum", synset_count, np.float64),
        np.zeros(len(lemma_ids), np.int64),
        lifts,
    )
    return lifts


@helper
def _add_mention_profile(mention: int, weight: float, arrays: Any, totals: np.ndarray) -> None:
    """Add `weight` times a mention's profile to `totals`. With weight 0, clear those elements."""
    offsets, profile_rows, priors, profile_offsets, synsets, values = arrays
    for candidate in range(offsets[mention], offsets[mention + 1]):
        scale, row = weight * priors[candidate], profile_rows[candidate]
        for entry in range(np.uint64(profile_offsets[row]), np.uint64(profile_offsets[row + 1])):
            synset = synsets[entry]
            totals[synset] = totals[synset] + scale * values[entry] if weight else 0.0


@kernel
def _slide_profile_window(
    windows: np.ndarray,
    lemma_ids: np.ndarray,
    offsets: np.ndarray,
    profile_rows: np.ndarray,
    priors: np.ndarray,
    profile_offsets: np.ndarray,
    synsets: np.ndarray,
    values: np.ndarray,
    window_sum: np.ndarray,
    same_lemma_sum: np.ndarray,
    lemma_counts: np.ndarray,
    lifts: np.ndarray,
) -> None:
    """Write the result of `compute_walk_lifts` to `lifts`, which is zero on entry.

    Parameters
    ----------
    windows : int64 (2, mention_count), from `LemmaMentions.compute_windows`
    offsets, priors : the fields of `LemmaMentions`
    profile_offsets, synsets, values : the int64, uint32 and float32 CSR arrays of the profiles
    window_sum, same_lemma_sum : float64 (synset_count,), scratch; zero on entry and on return
    lemma_counts : int64 zeros (mention_count,), scratch: the window's mentions of each lemma
    """
    arrays = offsets, profile_rows, priors, profile_offsets, synsets, values
    mention_count = len(lemma_ids)
    run_start = start = stop = 0
    for mention in range(mention_count):
        while stop < windows[1, mention] or start < windows[0, mention]:
            is_entering = stop < windows[1, mention]
            other, sign = (stop, 1) if is_entering else (start, -1)
            _add_mention_profile(other, sign, arrays, window_sum)
            lemma_counts[lemma_ids[other]] += sign
            start += 1 - is_entering
            stop += is_entering

        if offsets[mention + 1] - offsets[mention] > 1:
            # A lemma is no evidence for its own sense.
            same_lemma_count = lemma_counts[lemma_ids[mention]]
            context_size = max(stop - start - same_lemma_count, 1)
            _add_mention_profile(mention, same_lemma_count, arrays, same_lemma_sum)
            for candidate in range(offsets[mention], offsets[mention + 1]):
                row = profile_rows[candidate]
                total = 0.0
                for entry in range(
                    np.uint64(profile_offsets[row]), np.uint64(profile_offsets[row + 1])
                ):
                    synset = synsets[entry]
                    total += values[entry] * (window_sum[synset] - same_lemma_sum[synset])
                lifts[candidate] = max(total, 0.0) / context_size
            _add_mention_profile(mention, 0.0, arrays, same_lemma_sum)

        if mention + 1 == mention_count or windows[0, mention + 1] >= stop:
            # Cleared, not subtracted, so that no rounding error passes to the next text.
            for other in range(run_start, stop):
                _add_mention_profile(other, 0.0, arrays, window_sum)
                lemma_counts[lemma_ids[other]] = 0
            run_start = start = stop
