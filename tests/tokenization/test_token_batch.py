import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest

from lexweave.kernels.arrays import TEXT
from lexweave.tokenization.names import tokenize_names
from lexweave.tokenization.tokenizer import Tokenizer
from lexweave.tokenization.treebank import tokenize_treebank
from lexweave.tokenization.words import tokenize_words

TEXTS = pa.array(["unused", " Émile met  Émile ", None, "", "in Paris"], TEXT)[1:]
RULE_SETS_WITH_SPANS = [tokenize_words, tokenize_treebank, tokenize_names]
RULE_SETS = [Tokenizer().tokenize, *RULE_SETS_WITH_SPANS]


@pytest.mark.parametrize("tokenize", RULE_SETS)
def test_tokens_are_dictionary_encoded_and_picklable(tokenize):
    tokens = pickle.loads(pickle.dumps(tokenize(TEXTS)))
    assert tokens.offsets.tolist() == [0, 3, 3, 3, 5]
    assert tokens.text_indices.tolist() == [0, 0, 0, 3, 3]
    assert len(tokens.forms) == 4
    forms = [form.lower() for form in tokens.decode_tokens().to_pylist()]
    assert forms == ["émile", "met", "émile", "in", "paris"]


@pytest.mark.parametrize("tokenize", RULE_SETS)
def test_empty_batch_has_no_tokens(tokenize):
    tokens = tokenize(pa.array([], TEXT))
    assert (tokens.text_count, tokens.token_count) == (0, 0)


@pytest.mark.parametrize("tokenize", RULE_SETS_WITH_SPANS)
def test_spans_and_gaps_slice_the_source(tokenize):
    tokens = tokenize(TEXTS)
    firsts, lasts = np.array([4, 0]), np.array([4, 1])
    assert tokens.slice_source(firsts, lasts).to_pylist() == ["Paris", "Émile met"]
    assert np.array_equal(tokens.compute_character_spans(firsts, lasts), [[3, 1], [8, 10]])
    assert tokens.slice_gaps_before().to_pylist() == [" ", " ", "  ", "", " "]
    replaced = tokens.replace_spans(firsts, lasts, pa.array(["Orléans", "A"], TEXT))
    assert replaced.to_pylist() == [" A  Émile ", "", "", "in Orléans"]


def test_field_that_the_rule_set_omits_raises():
    with pytest.raises(ValueError, match="does not record spans"):
        Tokenizer().tokenize(TEXTS).compute_character_spans()


@pytest.mark.parametrize("tokenize", RULE_SETS)
def test_threads_agree_with_one_thread(tokenize):
    # Each text needs a different page of the character tables.
    texts = [f"a{chr(code_point) * 2} b" for code_point in range(0x410, 0x3000, 0x100)]

    def tokenize_text(text):
        return tokenize(pa.array([text], TEXT)).decode_tokens().to_pylist()

    with ThreadPoolExecutor(4) as pool:
        actual = list(pool.map(tokenize_text, texts))
    assert actual == list(map(tokenize_text, texts))
