"""Find any of many phrases in sequences of words, in one pass.

Words are represented by their keys: non-negative int64 hashes, as from `hash_keys`.
"""

from typing import NamedTuple

import numpy as np

from lexweave.kernels.arrays import make_read_only
from lexweave.kernels.jit import helper, kernel
from lexweave.kernels.key_table import KeyTable, chain_keys, find_bucket

#: The tag of an alternative that is the word as written.
UNTAGGED = -1
_FILTER_SLOTS_PER_PHRASE = 32


class PhraseMatches(NamedTuple):
    """Match i is phrase `phrases[i]` at the tokens `starts[i]:stops[i]`. All are int64."""

    starts: np.ndarray
    stops: np.ndarray
    phrases: np.ndarray


class WordAlternatives(NamedTuple):
    """The words that each form may stand for, such as itself and its lemmas."""

    #: int64 (form_count + 1,): form f has the alternatives `offsets[f]:offsets[f + 1]`.
    offsets: np.ndarray
    #: int64 (alternative_count,): the key of each alternative.
    keys: np.ndarray
    #: int64 (alternative_count,): `UNTAGGED`, or a non-negative label such as a part of speech.
    tags: np.ndarray

    @classmethod
    def from_variants(
        cls, form_keys: np.ndarray, form_ids: np.ndarray, keys: np.ndarray, tags: np.ndarray
    ) -> "WordAlternatives":
        """Give each form its key from `form_keys` (form_count,), untagged, and then its variants.

        Form `form_ids[i]` may also stand for `keys[i]`, with `tags[i]`. These have shape (n,).
        """
        form_count = len(form_keys)
        all_form_ids = np.concatenate([np.arange(form_count), form_ids])
        order = all_form_ids.argsort(kind="stable")
        offsets = all_form_ids[order].searchsorted(np.arange(form_count + 1))
        all_tags = np.concatenate([np.full(form_count, UNTAGGED), tags])
        return cls(offsets, np.concatenate([form_keys, keys])[order], all_tags[order])


class PhraseMatcher(NamedTuple):
    """A trie whose nodes are the hashes of the phrases' prefixes."""

    nodes: KeyTable
    #: int32 (node_count,): the first phrase that ends at each node, or -1.
    phrases: np.ndarray
    #: A one-hash Bloom filter that fits in the CPU cache. It holds the first two words of each
    #: phrase, or its only word.
    prefix_filter: np.ndarray

    @classmethod
    def from_phrases(cls, offsets: np.ndarray, word_keys: np.ndarray) -> "PhraseMatcher":
        """Index the phrases `word_keys[offsets[i]:offsets[i + 1]]`. An empty one never matches."""
        nodes, node_ids = KeyTable.create_empty().add(compute_prefix_keys(offsets, word_keys))
        lengths = np.diff(offsets)
        # In reverse order, so that the first of several equal phrases is assigned last.
        phrase_ids = np.flatnonzero(lengths)[::-1]
        phrases = np.full(nodes.size, -1, np.int32)
        phrases[node_ids[offsets[phrase_ids + 1] - 1]] = phrase_ids

        starts = offsets[phrase_ids]
        next_keys = word_keys[np.minimum(starts + 1, len(word_keys) - 1)]
        second_keys = np.where(lengths[phrase_ids] > 1, next_keys, 0)
        prefix_filter = np.zeros(_FILTER_SLOTS_PER_PHRASE << len(phrase_ids).bit_length(), bool)
        prefix_filter[(word_keys[starts] ^ second_keys >> 7) & (len(prefix_filter) - 1)] = True
        return cls(nodes, phrases, prefix_filter)

    def find_longest(self, offsets: np.ndarray, word_keys: np.ndarray) -> PhraseMatches:
        """Return the leftmost-longest matches, which do not overlap.

        Parameters
        ----------
        offsets : int64 (run_count + 1,)
            A match lies within one run `word_keys[offsets[i]:offsets[i + 1]]`.
        word_keys : int64 (token_count,)
        """
        matches = np.empty((3, len(word_keys)), np.int64)
        arguments = (self.nodes.buckets, self.phrases, self.prefix_filter, offsets, word_keys)
        match_count = _find_longest_matches(*map(make_read_only, arguments), matches)
        return PhraseMatches(*matches[:, :match_count])

    def find_all(
        self, offsets: np.ndarray, form_ids: np.ndarray, alternatives: WordAlternatives
    ) -> tuple[PhraseMatches, np.ndarray]:
        """Return all matches in which at most one word is a tagged alternative.

        Parameters
        ----------
        offsets : int64 (run_count + 1,)
            A match lies within one run `form_ids[offsets[i]:offsets[i + 1]]`.
        form_ids : integers (token_count,)
            Indices into `alternatives.offsets`.

        Returns
        -------
        The matches, ordered by length, then by start, then by the order of the alternatives; and
        the int64 (match_count,) tag of each match's tagged word, or `UNTAGGED`.
        """
        form_ids = form_ids.astype(np.int64, copy=False)
        arguments = (self.nodes.buckets, self.phrases, offsets, form_ids, *alternatives)
        capacity = len(form_ids) + 16
        while True:
            matches = np.empty((capacity, 4), np.int64)
            states = np.empty((capacity, 3), np.int64)
            match_count = _find_all_matches(*map(make_read_only, arguments), states, matches)
            if match_count >= 0:
                break
            capacity *= 4
        matches = matches[:match_count]
        order = (matches[:, 1] - matches[:, 0]).argsort(kind="stable")
        starts, stops, phrases, tags = np.ascontiguousarray(matches[order].T)
        return PhraseMatches(starts, stops, phrases), tags


def compute_prefix_keys(offsets: np.ndarray, word_keys: np.ndarray) -> np.ndarray:
    """Return for each word the int64 key of its run up to and including that word."""
    prefix_keys = np.empty(len(word_keys), np.int64)
    _chain_runs(make_read_only(offsets), make_read_only(word_keys), prefix_keys)
    return prefix_keys


def compute_sequence_keys(offsets: np.ndarray, word_keys: np.ndarray) -> np.ndarray:
    """Return the int64 key of each run `word_keys[offsets[i]:offsets[i + 1]]`, or 0 if empty."""
    prefix_keys = np.append(compute_prefix_keys(offsets, word_keys), 0)
    return prefix_keys[np.where(np.diff(offsets) > 0, offsets[1:] - 1, -1)]


@helper
def _extend_prefix(buckets: np.ndarray, prefix_key: int, word_key: int) -> tuple[int, int]:
    """Take one step in the trie. Return the new prefix key, and its node or -1.

    `buckets` is `PhraseMatcher.nodes.buckets`. The empty prefix has the key 0.
    """
    key = chain_keys(prefix_key, word_key)
    return key, buckets[find_bucket(buckets, key), 1]


@kernel
def _chain_runs(offsets: np.ndarray, word_keys: np.ndarray, prefix_keys: np.ndarray) -> None:
    """Write the result of `compute_prefix_keys` to `prefix_keys`."""
    for run in range(len(offsets) - 1):
        key = 0
        for index in range(offsets[run], offsets[run + 1]):
            key = chain_keys(key, word_keys[index])
            prefix_keys[index] = key


@kernel
def _find_longest_matches(
    buckets: np.ndarray,
    phrases: np.ndarray,
    prefix_filter: np.ndarray,
    offsets: np.ndarray,
    word_keys: np.ndarray,
    matches: np.ndarray,
) -> int:
    """Write the fields of `PhraseMatches` to int64 `matches` (3, token_count). Return the count."""
    match_count = 0
    mask = len(prefix_filter) - 1
    for run in range(len(offsets) - 1):
        start = offsets[run]
        while start < offsets[run + 1]:
            key, stop, phrase = 0, start + 1, -1
            first_key = word_keys[np.uint64(start)]
            second_key = word_keys[np.uint64(min(stop, len(word_keys) - 1))]
            may_be_word = prefix_filter[np.uint64(first_key & mask)]
            may_be_prefix = prefix_filter[np.uint64((first_key ^ second_key >> 7) & mask)]
            if not may_be_word | may_be_prefix:
                start = stop
                continue
            for index in range(start, offsets[run + 1]):
                key, node = _extend_prefix(buckets, key, word_keys[index])
                if node < 0:
                    break
                if phrases[node] >= 0:
                    stop, phrase = index + 1, phrases[node]
            matches[0, match_count] = start
            matches[1, match_count] = stop
            matches[2, match_count] = phrase
            match_count += phrase >= 0
            start = stop
    return match_count


@kernel
def _find_all_matches(
    buckets: np.ndarray,
    phrases: np.ndarray,
    offsets: np.ndarray,
    form_ids: np.ndarray,
    alternative_offsets: np.ndarray,
    alternative_keys: np.ndarray,
    alternative_tags: np.ndarray,
    states: np.ndarray,
    matches: np.ndarray,
) -> int:
    """Search the trie breadth-first from each token. Return the match count, or -1 on overflow.

    `states`, int64 (capacity, 3), is the queue: a prefix key, the next token and the tag so far.
    A row of `matches`, int64 (capacity, 4), receives a start, a stop, a phrase and a tag.
    """
    match_count = 0
    for run in range(len(offsets) - 1):
        for start in range(offsets[run], offsets[run + 1]):
            states[0, 0], states[0, 1], states[0, 2] = 0, start, UNTAGGED
            head, tail = 0, 1
            while head < tail:
                prefix_key, token, prefix_tag = states[head, 0], states[head, 1], states[head, 2]
                head += 1
                form = form_ids[token]
                for alternative in range(alternative_offsets[form], alternative_offsets[form + 1]):
                    if min(prefix_tag, alternative_tags[alternative]) != UNTAGGED:
                        continue
                    key, node = _extend_prefix(buckets, prefix_key, alternative_keys[alternative])
                    if node < 0:
                        continue
                    if match_count == len(matches) or tail == len(states):
                        return -1
                    tag = max(prefix_tag, alternative_tags[alternative])
                    if phrases[node] >= 0:
                        matches[match_count, 0], matches[match_count, 1] = start, token + 1
                        matches[match_count, 2], matches[match_count, 3] = phrases[node], tag
                        match_count += 1
                    if token + 1 < offsets[run + 1]:
                        states[tail, 0], states[tail, 1], states[tail, 2] = key, token + 1, tag
                        tail += 1
    return match_count
