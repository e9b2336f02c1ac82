"""The tokens of raw text, and their positions."""

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from lexweave.tagging.formats.raw_text import TextTokenizer

TEXTS = st.text(st.sampled_from("ab. '\t\n\u0301é北\u00a0\u200d\u0600😀-@"), max_size=12)


def test_raw_text_tokens_follow_treebank_rules():
    text = "Dr. O'Neil's XR-500/B (U.S., $3.50) isn't @ann's: see www.a.org/x, 北京 #1."
    expected = (
        "Dr. O'Neil 's XR-500/B ( U.S. , $ 3.50 ) is n't @ann 's : see www.a.org/x , 北 京 # 1 ."
    )
    assert TextTokenizer().split_texts([0], [text]).fields["token"].to_pylist() == expected.split()


@given(st.lists(TEXTS, min_size=1))
def test_token_offsets_select_token_source(texts):
    sentences = TextTokenizer().split_texts(range(len(texts)), texts)
    sources_by_text = [[] for _ in texts]
    for row in range(sentences.sentence_count):
        text_index = int(sentences.documents[row].as_py())
        fields = sentences.slice(row, row + 1).fields
        names = "token", "start", "end", "source", "byte_count"
        for token, start, end, source, byte_count in zip(
            *(pa.array(fields[name]).to_pylist() for name in names), strict=True
        ):
            expected = texts[text_index][start:end]
            assert source.encode()[:byte_count].decode() == expected
            assert token == expected or "\n" in expected
            sources_by_text[text_index].append(expected)
    for text, sources in zip(texts, sources_by_text, strict=True):
        assert "".join("".join(sources).split()) == "".join(text.split())
