"""Split Korean particles from the names that they are attached to.

`김민수는` is the name `김민수` and a topic particle. A word is split only if its stem is a token of
a name and the rest is a sequence of particles, so `서울` is not found in `서울대`.
"""

import unicodedata
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.kernels.arrays import compute_offsets, to_numpy
from lexweave.kernels.hashing import hash_keys
from lexweave.lang.ko.particles import MAX_SUFFIX_SYLLABLES, find_stems
from lexweave.tokenization.byte_ranges import get_string_bytes
from lexweave.tokenization.names import create_name_batch, tokenize_names
from lexweave.tokenization.normalization import fold_spelling
from lexweave.tokenization.token_batch import TokenBatch

#: Takes token indices and keys, both (n,). Returns whether each key is a token of a name there.
type NameTest = Callable[[np.ndarray, np.ndarray], np.ndarray]


def tokenize_with_particles(texts: pa.Array, version: int, is_name_token: NameTest) -> TokenBatch:
    """Return `tokenize_names(texts, version)`, with each name split from its particles.

    The token indices that `is_name_token` receives are those of `tokenize_names`.
    """
    return split_name_particles(tokenize_names(texts, version), version, is_name_token)


def split_name_particles(tokens: TokenBatch, version: int, is_name_token: NameTest) -> TokenBatch:
    """Return `tokens`, from `tokenize_names`, with each name split from its particles."""
    if version == 1 or get_string_bytes(tokens.forms).isascii():
        return tokens
    folded_forms = fold_spelling(tokens.forms, version)
    is_korean = to_numpy(pc.match_substring_regex(folded_forms, "[가-힣]$"))
    if not is_korean.any():
        return tokens
    pending = np.flatnonzero(is_korean[tokens.form_ids])
    pending = pending[~is_name_token(pending, tokens.token_keys[pending])]
    # `find_stems` loops in Python, and one Korean word in a batch must not make it visit all.
    korean_forms = folded_forms.filter(is_korean)
    korean_indices = pa.array(np.cumsum(is_korean) - 1, mask=~is_korean)
    suffix_lengths = np.zeros(tokens.token_count, np.int64)
    # The longest stem has priority: 경기도는 is 경기도 before it is 경기.
    for syllable_count in range(1, MAX_SUFFIX_SYLLABLES + 1):
        stems = find_stems(korean_forms, syllable_count).take(korean_indices)
        has_suffix, stem_keys = to_numpy(stems.is_valid()), hash_keys(stems.fill_null(""))
        candidates = pending[has_suffix[tokens.form_ids[pending]]]
        candidates = candidates[is_name_token(candidates, stem_keys[tokens.form_ids[candidates]])]
        form_ids, form_indices = np.unique(tokens.form_ids[candidates], return_inverse=True)
        words = tokens.forms.take(form_ids).to_pylist()
        folded_words = folded_forms.take(form_ids).to_pylist()
        form_suffix_lengths = [
            _measure_suffix(word, folded_word[-syllable_count:])
            for word, folded_word in zip(words, folded_words, strict=True)
        ]
        suffix_lengths[candidates] = np.array(form_suffix_lengths, np.int64)[form_indices]
        pending = pending[suffix_lengths[pending] == 0]
    return _split_suffixes(tokens, suffix_lengths, version) if suffix_lengths.any() else tokens


def _measure_suffix(word: str, suffix: str) -> int:
    """Return the length in bytes of `suffix` in `word`, or 0 if other characters interrupt it.

    `suffix` is in form NFKC. `word` is as written, and may be decomposed.
    """
    for spelling in (suffix, unicodedata.normalize("NFD", suffix)):
        if word.endswith(spelling):
            return len(spelling.encode())
    return 0


def _split_suffixes(tokens: TokenBatch, suffix_lengths: np.ndarray, version: int) -> TokenBatch:
    """Make a token of the last `suffix_lengths` (token_count,) bytes of each token, unless 0."""
    has_suffix = suffix_lengths > 0
    part_counts = 1 + has_suffix
    part_offsets = compute_offsets(part_counts)
    starts, ends = tokens.spans.starts.repeat(part_counts), tokens.spans.ends.repeat(part_counts)
    stems = part_offsets[:-1][has_suffix]
    ends[stems] -= suffix_lengths[has_suffix]
    starts[stems + 1] = ends[stems]
    is_particle = np.zeros(len(starts), bool)
    is_particle[stems + 1] = True
    spans = tokens.spans._replace(starts=starts, ends=ends)
    return create_name_batch(part_offsets[tokens.offsets], spans, version, is_particle)
