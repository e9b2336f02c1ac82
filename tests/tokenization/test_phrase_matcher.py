import itertools

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from lexweave.kernels.arrays import TEXT, compute_offsets
from lexweave.kernels.hashing import hash_keys
from lexweave.tokenization.phrase_matcher import UNTAGGED, PhraseMatcher, WordAlternatives

#: A word is one letter, so a phrase is a string.
PHRASES = st.lists(st.text("abc", max_size=4), min_size=1, max_size=8)
RUNS = st.lists(st.text("abc", max_size=12), max_size=3)


def hash_letters(letters):
    return hash_keys(pa.array(list(letters), TEXT))


def encode_sequences(sequences):
    return compute_offsets(list(map(len, sequences))), hash_letters("".join(sequences))


@given(PHRASES, RUNS)
def test_find_longest_matches_greedy_search(phrases, runs):
    offsets, word_keys = encode_sequences(runs)
    expected = []
    for run, base in zip(runs, offsets, strict=False):
        start = 0
        while start < len(run):
            prefixes = [phrase for phrase in phrases if run.startswith(phrase, start)]
            if longest := max(prefixes, key=len, default=""):
                expected.append((base + start, base + start + len(longest), phrases.index(longest)))
            start += len(longest) or 1
    matches = PhraseMatcher.from_phrases(*encode_sequences(phrases)).find_longest(
        offsets, word_keys
    )
    assert list(zip(*matches, strict=True)) == expected


@given(PHRASES, RUNS)
def test_find_all_matches_enumeration_with_one_alternative(phrases, runs):
    offsets, _ = encode_sequences(runs)
    text, tag = "".join(runs), 5
    expected = []
    for first, last in itertools.pairwise(offsets):
        for start, stop in itertools.combinations(range(first, last + 1), 2):
            span = text[start:stop]
            variants = [(span, UNTAGGED)]
            variants += [
                (f"{span[:i]}b{span[i + 1 :]}", tag) for i, x in enumerate(span) if x == "a"
            ]
            expected += [(start, stop, phrases.index(v), t) for v, t in variants if v in phrases]

    alternatives = WordAlternatives.from_variants(
        hash_letters("abc"), np.array([0]), hash_letters("b"), np.array([tag])
    )
    form_ids = np.array(["abc".index(letter) for letter in text], np.int64)
    matcher = PhraseMatcher.from_phrases(*encode_sequences(phrases))
    matches, tags = matcher.find_all(offsets, form_ids, alternatives)
    assert sorted(zip(*matches, tags, strict=True)) == sorted(expected)
