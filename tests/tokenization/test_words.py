import re
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexweave.tokenization import token_batch
from lexweave.tokenization.words import clean_spellings, tokenize_words

FRAGMENTS = ["photo", "-\n", "syn", " ", ".", "NET", "'", "’", "O", "+", "&", "\xad", "好", "\r\n"]
TEXTS = st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join)


def describe_words(texts, language):
    words = tokenize_words(pa.array(texts, pa.large_string()), language=language)
    indices = np.arange(len(words.text_indices))
    starts, ends = words.compute_character_spans(indices, indices)
    spellings = words.slice_source(indices, indices).to_pylist()
    forms = words.decode_tokens().to_pylist()
    return list(
        zip(words.text_indices, starts, ends, spellings, forms, words.gap_types, strict=True)
    )


@given(st.lists(TEXTS, min_size=1, max_size=4), st.sampled_from(["en", "fr"]))
def test_words_slice_their_text_and_do_not_depend_on_the_batch(texts, language):
    rows = describe_words(texts, language)
    assert all(texts[index][start:end] == spelling for index, start, end, spelling, *_ in rows)
    expected = [
        (index, *row[1:])
        for index, text in enumerate(texts)
        for row in describe_words([text], language)
    ]
    assert rows == expected


@pytest.mark.parametrize(
    ("version", "language", "expected"),
    [
        (1, "en", "c net o clock l eau"),
        (2, "en", "c++ .net o'clock l'eau"),
        (2, "fr", "c++ .net o'clock l eau"),
    ],
)
def test_forms_depend_on_version_and_language(version, language, expected):
    words = tokenize_words(pa.array(["C++ .NET O’Clock l’eau"]), version, language)
    assert words.decode_tokens().to_pylist() == expected.split()


ASCII_WORD_PATTERN = re.compile(
    r"""\w+://[!-~]+ | [@\#]\w+ | \w+(?:[.@]\w+)+
    | [a-zA-Z]+[nN]'[tT]\b | '(?:s|re|ve|ll|d|m)\b
    | (?:[a-zA-Z]+[-/]){0,20}[a-zA-Z]+[-/]?\d[a-zA-Z\d]*(?:[-/][a-zA-Z\d]+)+
    | (?:[a-zA-Z]+[-/]){1,20}\d[a-zA-Z\d]*
    | \w+""",
    re.ASCII | re.VERBOSE,
)


@given(st.lists(st.sampled_from([*"aNnst1_'-/.@#: ", "://", "ll", "a-" * 10]), max_size=14))
def test_version_1_scanner_matches_reference_pattern(fragments):
    text = "".join(fragments)
    words = tokenize_words(pa.array([text]), 1)
    actual = words.slice_source(np.arange(words.token_count)).to_pylist()
    assert actual == ASCII_WORD_PATTERN.findall(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ada's", token_batch.GAP_NONE),
        ("a \xa0b", token_batch.GAP_SPACE),
        ("a\u2011b", token_batch.GAP_HYPHEN),
        ("well-\nknown", token_batch.GAP_HYPHEN),
        ("pre-\nand", token_batch.GAP_PUNCTUATION),
        ("a, b", token_batch.GAP_PUNCTUATION),
        ('a!" b', token_batch.GAP_SENTENCE),
        ("A title\nThe", token_batch.GAP_SENTENCE),
    ],
)
def test_gap_before_last_word_is_classified(text, expected):
    assert tokenize_words(pa.array([text])).gap_types[-1] == expected


def test_clean_spellings_removes_wrapping_and_invisible_characters():
    spellings = pa.array(["photo-\nsynthesis", "well-\n known", "so\xadft"], pa.large_string())
    assert clean_spellings(spellings).to_pylist() == ["photosynthesis", "well-known", "soft"]


PEAK_MEMORY_SCRIPT = """
import pyarrow as pa
from lexweave.tokenization.tokenizer import Tokenizer
from lexweave.tokenization.words import tokenize_words

for unit in ["好", "我们在北京学习", "a", "1", "a-", "é-", "\\u0316\\u0301"]:
    texts = pa.array(["x" + unit * (100_000 // len(unit))])
    for version in (1, 2):
        assert len(Tokenizer(version=version).tokenize(texts).form_ids)
        assert len(tokenize_words(texts, version).form_ids)
print(pa.default_memory_pool().max_memory())
"""


def test_memory_is_linear_in_the_length_of_an_unspaced_run():
    # A new process, since the peak of Arrow's memory pool cannot be reset.
    process = subprocess.run(
        [sys.executable, "-c", PEAK_MEMORY_SCRIPT], capture_output=True, text=True, check=True
    )
    assert int(process.stdout) < 64 << 20
