import pyarrow as pa
import pytest

from lexweave.kernels.arrays import TEXT
from lexweave.tokenization.hyphenation import join_hyphenated_bytes, join_hyphenated_words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("photo-\nsynthesis", "photosynthesis"),
        ("(Photo\u2010 \r\n\tsynthesis).", "(Photosynthesis)."),
        ("Über\u00ad\ngröße self\u00ad\nish", "Übergröße selfish"),
        *(
            (text, text)
            for text in (
                "well-\nknown",
                "state-of-\nthe-art",
                "Anglo-\nSaxon",
                "pre-\nand post-war",
                "10-\nfold",
                "photo-\n\nsynthesis",
                "a dash -\nthen",
                "https://a.org/photo-\nsynthesis",
            )
        ),
    ],
)
def test_hyphenated_words_are_joined_and_compounds_are_not(text, expected):
    assert join_hyphenated_bytes(text.encode()).decode() == expected
    texts = pa.array(["unused", "one-\n", text, "two"], TEXT)[1:]
    assert join_hyphenated_words(texts).to_pylist() == ["one-\n", expected, "two"]
