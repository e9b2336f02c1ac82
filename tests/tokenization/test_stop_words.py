import pyarrow as pa
import pytest

from lexweave.tokenization.stop_words import is_function_word, is_stop_word


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("language", "stop_word", "content_word"),
    [("en", "the", "computer"), ("de", "für", "hund"), ("sv", "och", "hund"), ("xx", "の", "the")],
)
def test_stop_list_depends_on_language(language, stop_word, content_word, version):
    actual = is_stop_word(pa.array([stop_word, content_word]), language, version)
    assert actual.tolist() == [True, False]


def test_english_function_words_omit_numerals():
    assert is_function_word(pa.array(["of", "first"]), "en").tolist() == [True, False]
