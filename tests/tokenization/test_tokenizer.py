import re

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexweave.tokenization import tokenizer
from lexweave.tokenization.token_rules import compile_token_pattern
from lexweave.tokenization.tokenizer import Tokenizer


def tokenize_text(text, rule_set="unicode", language="en", version=2):
    tokens = Tokenizer(rule_set, language, version).tokenize(pa.array([text]))
    return tokens.decode_tokens().to_pylist()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't pay $1,200.50, (twice).", "don't pay 1,200.50 twice"),
        ("Don\u2019t—CAFE\u0301 «naïve»", "don't café naïve"),
        ("soft\u00adware and\u00a0more", "software and more"),
        ("Привет, МИР! हिन्दी भाषा", "привет мир हिन्दी भाषा"),
        ("東京タワーはtall", "東京タワー は tall"),
        ("我们在北京学习。ภาษาไทยง่าย", "我们 在 北京 学习 ภาษา ไทย ง่าย"),
        ("XR-500/B, ＸＲ－５００／Ｂ; COVID-19 v2.1-rc", "xr-500/b xr-500/b covid-19 v2.1-rc"),
        ("well-known 19th-century km/h 1990-95 ﬁne", "well known 19th century km h 1990 95 fine"),
    ],
)
def test_raw_text_is_lower_cased_and_split(text, expected):
    assert tokenize_text(text) == expected.split()


# The two differ on a code beside an underscore: the kernel drops that of `_1-b` first.
@given(st.text("aBé1'.,_ —", max_size=40) | st.text("aBé1'., -—", max_size=40))
def test_byte_kernel_agrees_with_token_pattern(text):
    assert tokenize_text(text, version=1) == compile_token_pattern(1).findall(text.lower())


@given(st.text("ab1'.,_ -&+#(", max_size=40))
def test_byte_kernel_keeps_the_characters_of_symbol_terms_in_order(text):
    tokens = tokenize_text(text)
    assert re.fullmatch(r"[^ab1]*".join(["", *map(re.escape, tokens), ""]), text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("We use C++ and C# on .NET, and some C.", "we use c++ and c# on .net and some c"),
        ("F#, g++, CD4+ (Notepad++) Ｃ＋＋", "f# g++ cd4+ notepad++ c++"),
        ("AT&T R&D S&P500 PG&E", "at&t r&d s&p500 pg&e"),
        ("Node.js D3.js ASP.NET (.com)", "node.js d3.js asp.net .com"),
        ("使用.NET和C++", "使用 .net 和 c++"),
        ("a+b 1+ page# #tag x&lt;y Smith&Sons", "a b 1 page tag x lt y smith sons"),
        ("end.Next ...and .The U.S. e.g. Ph.D.", "end next and the u s e g ph d"),
        ("photo-\n  synthesis photo\xad\r\nsynthesis", "photosynthesis photosynthesis"),
        ("photo\u200bsyn\u2060the\u200csis", "photosynthesis"),
        ("well-\nknown", "well known"),
        ("O'Neil O’Neil OʼNeil O‘Neil O´Neil", "o'neil " * 5),
        ("COVID\u201119 COVID\u201319", "covid-19 covid-19"),
        ("كتاب كِتَاب كتـــاب", "كتاب " * 3),
        ("שלום שָׁלוֹם", "שלום " * 2),
        ("سأل हिन्दी ง่าย می\u200cخواهم", "سأل हिन्दी ง่าย می\u200cخواهم"),
    ],
)
def test_version_2_keeps_terms_and_folds_typography(text, expected):
    assert tokenize_text(text) == expected.split()


def test_version_1_tokens_are_unchanged():
    text = "C++ C# .NET AT&T Node.js photo-\nsynthesis كِتَاب OʼNeil"
    expected = "c c net at t node js photo synthesis كِتَاب oʼneil"
    assert tokenize_text(text, version=1) == expected.split()


@pytest.mark.parametrize(("language", "expected"), [("fa", "کیک"), ("ar", "كيك")])
def test_yeh_and_kaf_take_the_spelling_of_the_language(language, expected):
    assert tokenize_text("کیک كيك", language=language) == [expected] * 2


def test_normalize_words_does_not_split():
    words = pa.array(["ISPARTA", None, "a\nb", "O’Neil"])
    normalized = Tokenizer(language="tr").normalize_words(words)
    assert normalized.to_pylist() == ["ısparta", "", "a b", "o'neil"]


@given(st.text("aB.é \t\u00a0\u2003", max_size=60))
def test_pretokenized_text_matches_str_split(text):
    assert tokenize_text(text, "whitespace") == text.split()


def test_text_larger_than_one_segment_is_tokenized_completely(monkeypatch):
    monkeypatch.setattr(tokenizer, "_MAX_SEGMENT_CHUNKS", 64)
    words = [f"{i % 700}longerthaneight{i % 3}" for i in range(3000)]
    assert tokenize_text(" ".join(words)) == words


def test_segment_counts_words_and_initial_capitals():
    [segment] = Tokenizer().tokenize_blocks(["Été été Rain rain rain RAIN\n".encode()], 32)
    assert segment.words.to_pylist() == ["rain", "été"]
    assert (segment.counts.tolist(), segment.capitals.tolist()) == ([4, 2], [0.5, 0.5])


def test_manifest_keys_are_stable():
    settings = {"kind": "whitespace", "language": "de", "version": 1}
    assert Tokenizer("whitespace", "de", 1).to_manifest() == settings
    assert Tokenizer.from_manifest(settings) == Tokenizer("whitespace", "de", 1)
