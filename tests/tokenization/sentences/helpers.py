"""Helpers for the sentence tests."""

import pyarrow as pa

from lexweave.kernels.arrays import TEXT
from lexweave.tokenization.sentences.splitter import split_sentences


def split_text(text, language="en", version=2):
    return split_sentences(pa.array([text], TEXT), language, None, version).texts.to_pylist()
