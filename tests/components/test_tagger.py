"""The `Tagger` component."""

import pickle
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pyarrow as pa
import pytest

import lexweave
from lexweave.corpus.documents import DocumentBatch
from lexweave.kernels.arrays import TEXT
from lexweave.tagging.config import TaggerConfig
from tests.support import ROOT
from tests.tagging.support import TEST_LABELS, TEST_TOKENS, train_model

TEXTS = [
    "Café note.\n\n  Ada  Byron lives in New York. Oslo is far",
    "",
    "nothing happened",
    "Ada Byron lives in Paris and we met Kurt near Par-\nis and then nothing happened .",
    "we met Kurt near Paris",
]


@pytest.fixture(scope="module")
def trained():
    return train_model()


@pytest.fixture(scope="module")
def tagger(trained):
    return lexweave.Tagger(trained)


def assert_entry_points_agree(model, texts):
    tagger = lexweave.Tagger(model)
    expected = [[] for _ in texts]
    for row in lexweave.tag(texts, model=model, quiet=True).table("entities").to_pylist():
        expected[row["document"]].append({name: row[name] for name in lexweave.Entity._fields})
    assert any(expected)
    assert [[entity._asdict() for entity in tagger(text)] for text in texts] == expected
    assert tagger.transform(pa.table({"text": texts}))["entities"].to_pylist() == expected


def test_call_returns_typed_entities(tagger):
    [person, location] = tagger("Alan lives in New York.")
    assert person[:4] == ("Alan", "PER", 0, 4)
    assert (location.text, location.label, location.start, location.end) == (
        "New York",
        "LOC",
        14,
        22,
    )
    assert 0.5 < location.probability <= 1


def test_entity_text_equals_source_slice(tagger):
    for text in TEXTS:
        assert all(entity.text == text[entity.start : entity.end] for entity in tagger(text))
    assert "Par-\nis" in [entity.text for entity in tagger(TEXTS[3])]


@pytest.mark.parametrize("algorithm", ["crf", "semi-crf", "memm", "laso"])
def test_call_transform_and_command_agree(algorithm):
    assert_entry_points_agree(train_model(algorithm=algorithm, iterations=15), TEXTS)


def test_entry_points_agree_with_embeddings_and_gazetteer(model, write_file):
    gazetteer = write_file("cities.txt", "Paris\nNew York\n")
    assert_entry_points_agree(train_model(embeddings=model, gazetteer=gazetteer), TEXTS)


def test_format_1_model_agrees_with_command():
    assert_entry_points_agree(ROOT / "tests/formats/v1/tagger", TEXTS)


def test_compute_tables_matches_command(tagger, trained):
    documents = DocumentBatch(pa.array(range(len(TEXTS))), pa.array(TEXTS, TEXT), None, {})
    result = lexweave.tag(TEXTS, model=trained, quiet=True)
    for name, table in tagger.compute_tables(documents).items():
        assert table.to_pylist() == result.table(name).to_pylist()


@pytest.mark.parametrize("algorithm", ["crf", "skip-crf"])
def test_batch_size_does_not_change_entities(algorithm, monkeypatch):
    tagger = lexweave.Tagger(train_model(algorithm=algorithm, iterations=15))
    table = pa.table({"text": [TEXTS[0], "", TEXTS[4]] * 3})
    expected = tagger.transform(table)
    monkeypatch.setattr(TaggerConfig, "tokens_per_batch", 7)
    assert tagger.transform(table) == expected


def test_skip_chain_entities_do_not_depend_on_other_documents():
    tagger = lexweave.Tagger(train_model(algorithm="skip-crf", iterations=15))
    texts = [
        "we met Kurt near Paris . Kurt lives in Paris . Paris is far",
        "kurt kurt kurt and paris paris paris paris",
        "Oslo met Ada . Ada met Oslo . " * 5,
    ]
    batch_entities = tagger.transform(pa.table({"text": texts}))["entities"].to_pylist()
    assert batch_entities[0]
    for text, entities in zip(texts, batch_entities, strict=True):
        assert [pytest.approx(entity._asdict(), abs=1e-6) for entity in tagger(text)] == entities


def test_empty_and_null_texts_have_no_entities(tagger):
    assert tagger("") == tagger(" \n") == []
    frame = tagger.transform(pd.DataFrame({"text": [None, "", "Oslo is far"]}, index=[5, 3, 9]))
    assert frame["entities"].map(len).to_dict() == {5: 0, 3: 0, 9: 1}


def test_label_tokens_returns_label_lists(tagger):
    labels = tagger.label_tokens(pa.array([None, [], *TEST_TOKENS]))
    assert labels.to_pylist() == [[], [], *TEST_LABELS]
    assert len(tagger.label_tokens(pa.array([], pa.list_(pa.string())))) == 0


def test_limits_apply_to_call(trained):
    entities = lexweave.Tagger(trained, at_most="LOC=0")("Alan lives in Oslo .")
    assert {entity.label for entity in entities} == {"PER"}


def test_threads_give_same_entities(tagger):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(tagger, TEXTS * 20)) == list(map(tagger, TEXTS)) * 20


def test_unpickled_tagger_opens_no_file(tagger, trained, tmp_path):
    expected = list(map(tagger, TEXTS))
    directory = shutil.copytree(trained.path, tmp_path / "copy")
    pickled = pickle.dumps(lexweave.Tagger(directory))
    shutil.rmtree(directory)
    copy = pickle.loads(pickled)
    opened_paths, is_recording = [], True
    sys.addaudithook(
        lambda event, args: is_recording and event == "open" and opened_paths.append(args[0])
    )
    entities = list(map(copy, TEXTS))
    is_recording = False
    assert entities == expected
    assert not [path for path in opened_paths if not str(path).endswith(".nbc")]


def test_model_with_feature_columns_is_refused(write_file):
    model = lexweave.train(write_file("a.conll", "a N B-X\nb V O\n"), quiet=True)
    with pytest.raises(lexweave.InputError, match="needs the columns"):
        lexweave.Tagger(model)


def test_job_option_is_refused(trained):
    with pytest.raises(lexweave.InputError, match="n_best is an option of the job"):
        lexweave.Tagger(trained, n_best=2)
