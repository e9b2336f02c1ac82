"""Stem words with the Snowball stemmers."""

import threading
from typing import Any

import pyarrow as pa

from lexweave.kernels.arrays import TEXT


class _ThreadStemmers(threading.local):
    """A Snowball stemmer has mutable state, so each thread needs its own."""

    def __init__(self) -> None:
        self.by_language: dict[str, Any] = {}


_STEMMERS = _ThreadStemmers()


def load_stemmer(language: str) -> Any:
    """Return this thread's stemmer for the code `language`, or None if Snowball has none."""
    stemmers = _STEMMERS.by_language
    if language not in stemmers:
        import Stemmer

        try:
            # The words are distinct, so the stemmer's cache is disabled.
            stemmers[language] = Stemmer.Stemmer(language, 0)
        except KeyError:
            stemmers[language] = None
    return stemmers[language]


def stem_words(words: pa.Array, language: str) -> pa.Array:
    """Stem the distinct lower-case `words`. They are unchanged if `language` has no stemmer."""
    stemmer = load_stemmer(language)
    return words if stemmer is None else pa.array(stemmer.stemWords(words.to_pylist()), TEXT)
