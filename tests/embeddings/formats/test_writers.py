"""Export vectors, and read them back with gensim and NumPy."""

import numpy as np
import pyarrow as pa
import pytest
from gensim.models import KeyedVectors

import lexweave
from lexweave import InputError
from tests.embeddings.formats.helpers import read_as_lists


@pytest.mark.parametrize("binary", [False, True])
def test_word2vec_files_round_trip_with_gensim(model, tmp_path, binary):
    gensim_path, exported_path = str(tmp_path / "gensim"), str(tmp_path / "exported.gz")
    model.words.save_word2vec_format(gensim_path, binary=binary)
    assert read_as_lists(gensim_path) == (model.words.index_to_key, model.words.vectors.tolist())
    lexweave.export(model, out=exported_path, format="word2vec-binary" if binary else "word2vec")
    loaded = KeyedVectors.load_word2vec_format(exported_path, binary=binary)
    assert loaded.index_to_key == model.words.index_to_key
    assert np.array_equal(loaded.vectors, model.words.vectors)


def test_projector_export_writes_vectors_and_labels(model, tmp_path):
    lexweave.export(model, out=tmp_path / "v.tsv", format="projector", table="senses")
    assert np.array_equal(np.loadtxt(tmp_path / "v.tsv", np.float32), model.senses.vectors)
    assert (tmp_path / "v.metadata.tsv").read_text().splitlines() == model.senses.index_to_key
    with pytest.raises(InputError, match="already exists"):
        lexweave.export(model, out=tmp_path / "v.tsv")


def test_export_keeps_or_rejects_key_with_space(tmp_path):
    result = lexweave.embed([["New York", "a\u00a0b"]] * 9, tokenized=True, quiet=True)
    with pytest.raises(InputError, match="'New York'"):
        lexweave.export(result, out=tmp_path / "v")
    lexweave.export(result, out=tmp_path / "v", format="gensim")
    assert KeyedVectors.load(str(tmp_path / "v")).index_to_key == ["New York", "a\u00a0b"]


def test_integer_ids_of_documents_are_exported(write_file, tmp_path):
    documents = pa.table({"id": [70, 5], "text": ["cat", "dog"]})
    result = lexweave.encode(documents, model=write_file("v.txt", "cat 1 0\ndog 0 1\n"), quiet=True)
    lexweave.export(result, out=tmp_path / "keyed", format="gensim")
    assert KeyedVectors.load(str(tmp_path / "keyed"))[5].tolist() == [0, 1]
    lexweave.export(result, out=tmp_path / "v.vec")
    assert (tmp_path / "v.vec").read_text() == "2 2\n70 1 0\n5 0 1\n"
