import pickle

import pyarrow as pa

from lexweave.tokenization.phrases import PhraseTable, TextPipeline
from lexweave.tokenization.tokenizer import Tokenizer


def test_pipeline_merges_longest_phrases_within_each_text():
    phrases = PhraseTable.from_texts(pa.array(["New York", "new_york_city", "rain"]), Tokenizer())
    pipeline = TextPipeline(phrases=PhraseTable.from_table(phrases.to_table()))
    texts = pa.array(["New York City in New York", "new", "York rain"])
    tokens = pickle.loads(pickle.dumps(pipeline)).tokenize(texts)
    assert tokens.offsets.tolist() == [0, 3, 4, 6]
    assert tokens.decode_tokens().to_pylist() == "new_york_city in new_york new york rain".split()
