"""Awkward but valid Unicode never stops a text job, and every offset slices the source text."""

import random
import unicodedata

import numpy as np
import pytest

import lexweave
from tests.support import ROOT, to_vector_matrix

pytestmark = pytest.mark.fuzz

FORMAT_1 = ROOT / "tests" / "formats" / "v1"
WORDS = [
    *"Ada Bo Acme runs lives in the river bank police cars road water B. Dr. U.S. 19.".split(),
    *["New York", "C++", ".NET", "O’Neil", "AT&amp;T", "photo-\nsynthesis", "3,5", "a@b.org"],
    *["İstanbul", "STRAẞE", "ǅ", "ﬁnal", "ﷺ", "㍿", "Ⅻ", "ΟΔΟΣ", "cafe\u0301", "\u0301\u0301"],
    *["北京大学", "好好好", "こんにちは", "서울에서", "ภาษาไทยง่าย", "كِتَـــاب", "שָׁלוֹם", "हिन्दी"],
    *["𝐀𝐝𝐚", "👩\u200d👩\u200d👧", "🇳🇴", "\U0010ffff", "\ue000", "\ufffd", "\x01", "\x7f"],
]
WHITESPACE = [chr(code) for code in range(0x3001) if chr(code).isspace()]
SEPARATORS = [
    *[" "] * 40,
    *[". "] * 8,
    *WHITESPACE,
    *(f"{space}. " for space in WHITESPACE),
    *["", "\r\n", "\n\n", "\n\t", "\u00ad", "\u200b", "\u200d", "\u202e", "\ufeff", "-", "‑", "/"],
    *["。", "？", "।", "؟", "… ", "!” ", ".[1] ", " (", ") ", " «", "» ", '"', "'", "_"],
]


def generate_texts(seed, text_count=300):
    rng = random.Random(seed)

    def generate_text():
        word_count = rng.choice([0, 1, 2, 5, 20, 60])
        parts = [rng.choice(SEPARATORS) + rng.choice(WORDS) for _ in range(word_count)]
        return "".join(parts) + rng.choice(SEPARATORS)

    return [generate_text() for _ in range(text_count)]


@pytest.fixture(scope="module", params=[0, 1])
def texts(request):
    return generate_texts(request.param)


def extract_letters(text):
    """Drop what unwrapping a line may remove or replace: whitespace, hyphens and controls."""
    return [char for char in text if unicodedata.category(char)[0] not in "ZC" and char != "-"]


def assert_slices_match(source, strings, starts, ends):
    for string, start, end in zip(strings, starts, ends, strict=True):
        assert 0 <= start < end <= len(source)
        assert extract_letters(source[start:end]) == extract_letters(string), ascii(source)


def read_rows(result, table_name):
    rows = result.table(table_name).to_pylist()
    assert rows
    return rows


@pytest.mark.parametrize(
    "options",
    [
        *({"language": language} for language in ("en", "de", "zh", "th", "ar", "tr")),
        {"method": "crf", "model": FORMAT_1 / "summarizer"},
    ],
    ids=str,
)
def test_summary_offsets_slice_the_source(texts, options):
    rows = read_rows(lexweave.summarize(texts, quiet=True, **options), "summaries")
    for text, row in zip(texts, rows, strict=True):
        assert_slices_match(text, row["sentences"], row["starts"], row["ends"])


@pytest.mark.parametrize("format_version", [1, 2])
def test_entity_offsets_slice_the_source(texts, tagger, format_version):
    model = FORMAT_1 / "tagger" if format_version == 1 else tagger
    for row in read_rows(lexweave.tag(texts, model=model, quiet=True), "entities"):
        assert_slices_match(texts[row["document"]], [row["text"]], [row["start"]], [row["end"]])


def test_sense_offsets_slice_the_source(texts):
    for row in read_rows(lexweave.disambiguate(texts, quiet=True), "tokens"):
        assert_slices_match(texts[row["id"]], [row["word"]], [row["start"]], [row["end"]])


def test_chain_offsets_slice_the_source(texts):
    for row in read_rows(lexweave.chains(texts, quiet=True), "chains"):
        assert_slices_match(texts[row["id"]], row["words"], row["starts"], row["ends"])


@pytest.mark.parametrize("language", ["en", "fr", "zh", "ar"])
def test_keywords_do_not_depend_on_the_batch(texts, language):
    forward, backward = (
        lexweave.keywords(batch, language=language, quiet=True).table("keywords")["keywords"]
        for batch in (texts, texts[::-1])
    )
    assert any(forward.to_pylist())
    assert forward.to_pylist() == backward.to_pylist()[::-1]


def test_rewrite_keeps_non_latin_characters(texts):
    def extract_non_latin(text):
        return [char for char in text if char.isalpha() and char > "\u036f" and char != "ﬁ"]

    rows = read_rows(lexweave.rewrite(texts, quiet=True), "texts")
    for text, row in zip(texts, rows, strict=True):
        assert extract_non_latin(row["text"]) == extract_non_latin(text)


def test_embed_and_encode_tokenize_alike(texts):
    model = lexweave.embed(texts, dim=8, epochs=1, min_count=1, quiet=True)
    table = lexweave.encode(texts, model=model, quiet=True).table("vectors")
    has_tokens = to_vector_matrix(table).any(axis=1)
    assert has_tokens.sum() > len(texts) / 2
    assert np.all(table["coverage"].to_numpy()[has_tokens] == 1)


def test_relation_evidence_comes_from_the_source(texts):
    texts = [f"{text}\n\nAda runs Acme." for text in texts]
    facts = [("Ada", "runs", "Acme"), ("Bo", "lives", "New York")]
    model = lexweave.relations.train(
        texts, facts=facts, algorithm="mintz", iterations=2, quiet=True
    )
    source = "".join(extract_letters("".join(texts)))
    for extractor in (model, FORMAT_1 / "extractor"):
        result = lexweave.relations.predict(texts, model=extractor, min_score=0, quiet=True)
        for row in read_rows(result, "facts"):
            assert all("".join(extract_letters(each)) in source for each in row["evidence"])
