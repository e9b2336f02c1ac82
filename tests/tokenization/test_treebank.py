import itertools
import tracemalloc

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexweave.kernels.arrays import TEXT
from lexweave.tokenization.sentences.splitter import split_sentences
from lexweave.tokenization.treebank import tokenize_treebank


def tokenize_document(text, version=2):
    """Return each `token` of `text`, with its `start` and `end` in characters."""
    sentences = split_sentences(
        pa.array([text], TEXT), "en", None, version, joins_hyphenation=False
    )
    tokens = tokenize_treebank(sentences.texts, False, version)
    starts, ends = tokens.compute_character_spans()
    sentence_starts = sentences.starts[tokens.text_indices]
    forms = tokens.decode_tokens().to_pylist()
    return {"token": forms, "start": starts + sentence_starts, "end": ends + sentence_starts}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("We use C++ and C# on .NET, and some C.", "We use C++ and C# on .NET , and some C ."),
        ("C/C++, F#, ASP.NET (Node.js) a+b", "C / C++ , F# , ASP.NET ( Node.js ) a + b"),
        ("我用C++和.NET写a@b.org好", "我 用 C++ 和 .NET 写 a@b.org 好"),
        ("Dr. O'Neil's XR-500/B (U.S.) isn't", "Dr. O'Neil 's XR-500/B ( U.S. ) is n't"),
        (
            "We sent it over to Dr.\r\nSmith and to\r\nMr.\xa0Jones.",
            "We sent it over to Dr. Smith and to Mr. Jones .",
        ),
        ("It grew. [1] It fell.[2] Good. :)", "It grew . [ 1 ] It fell . [ 2 ] Good . : )"),
        ("\ufeffOslo\u200b is\u200e far", "Oslo is far"),
        ("Wash\xadington non\u2011stop", "Wash\xadington non\u2011stop"),
        ("看www.a.org/x，好", "看 www.a.org/x ， 好"),
    ],
)
def test_tokens_follow_treebank_conventions(text, expected):
    assert tokenize_document(text)["token"] == expected.split()


def test_version_1_tokens_are_unchanged():
    actual = tokenize_document("C++ on .NET, photo-\nsynthesis", version=1)["token"]
    assert actual == "C + + on . NET , photo - synthesis".split()


def test_hyphenated_word_is_one_token_whose_span_slices_the_source():
    text = "Ça va. Le pho\u2010\r\n  ton à Wash-\nington. Fin"
    fields = tokenize_document(text)
    assert fields["token"] == "Ça va . Le photon à Washington . Fin".split()
    slices = [text[start:end] for start, end in zip(fields["start"], fields["end"], strict=True)]
    assert slices == ["Ça", "va", ".", "Le", "pho\u2010\r\n  ton", "à", "Wash-\nington", ".", "Fin"]


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("segments_words", [False, True])
@given(
    st.lists(
        st.text(
            "aC+#.' \t\r\n\x1c\x85\xa0\xad\u0301\u200b\u200d\u2028\u3000İ北京𠮷ｶกั😀\0", max_size=12
        ),
        min_size=1,
    )
)
def test_spans_slice_the_tokens_and_gaps(version, segments_words, texts):
    tokens = tokenize_treebank(pa.array(["unused", *texts], TEXT)[1:], segments_words, version)
    starts, ends = tokens.compute_character_spans()
    columns = {"token": tokens.decode_tokens(), "gap": tokens.slice_gaps_before()}
    rows = pa.table(columns | {"start": starts, "end": ends}).to_pylist()
    for text, (first, stop) in zip(texts, itertools.pairwise(tokens.offsets), strict=True):
        position = 0
        for row in rows[first:stop]:
            assert text[row["start"] : row["end"]] == row["token"]
            assert text[position : row["start"]] == row["gap"]
            assert not any(character.isalnum() for character in row["gap"])
            position = row["end"]
        assert not any(character.isalnum() for character in text[position:])


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("segments_words", [False, True])
def test_memory_is_linear_in_a_line_of_chinese(segments_words, version):
    texts = pa.array(["好" * 30_000], TEXT)
    tokenize_treebank(pa.array(["好好"], TEXT), segments_words, version)
    tracemalloc.start()
    tokens = tokenize_treebank(texts, segments_words, version)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert tokens.compute_character_spans()[1][-1] == 30_000
    assert peak_bytes < 500 * texts.nbytes


def test_tokens_do_not_depend_on_the_next_text():
    tokens = tokenize_treebank(pa.array(["It is good. )", "Acme Inc. ", ".NET", "It is good. )"]))
    expected = "It is good . ) Acme Inc. .NET It is good . )"
    assert tokens.decode_tokens().to_pylist() == expected.split()
