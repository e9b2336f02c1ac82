"""The `Disambiguator` component."""

import json
import pickle
import shutil
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

import lexweave
from lexweave.components.disambiguator import Disambiguator, WordSense

SENTENCE = "The bank lends money to Zzyzx, and gave up its café."


@pytest.fixture(scope="module", params=["network", "model"])
def options(request):
    return {"model": request.getfixturevalue("model")} if request.param == "model" else {}


@pytest.fixture(scope="module")
def disambiguator(options):
    return Disambiguator(**options)


@pytest.fixture(scope="module")
def texts(news):
    return [SENTENCE, "", "of the", *news.read_text().splitlines()[:8]]


def run_command(texts, **options):
    """Return the `WordSense` records that the job writes for each of `texts`."""
    senses = [[] for _ in texts]
    for row in lexweave.disambiguate(texts, **options).table("tokens").to_pylist():
        text_index = row.pop("id")
        senses[text_index].append(WordSense(**row))
    return senses


def test_call_returns_typed_records(disambiguator):
    senses = {sense.word: sense for sense in disambiguator(SENTENCE)}
    assert senses["bank"].sense == "bank%1:14:00::"
    assert senses["bank"].synset == "depository_financial_institution.n.01"
    assert senses["Zzyzx"] == WordSense("Zzyzx", None, None, None, 24, 29)
    assert [SENTENCE[sense.start : sense.end] for sense in senses.values()] == list(senses)
    assert "gave up" in senses


def test_call_transform_and_command_agree(disambiguator, options, texts):
    expected = run_command(texts, **options)
    assert [disambiguator(text) for text in texts] == expected
    column = disambiguator.transform(pa.table({"text": texts}))["senses"]
    assert [[WordSense(**row) for row in rows] for rows in column.to_pylist()] == expected


def test_empty_and_null_texts_have_no_senses(disambiguator):
    assert disambiguator("") == []
    table = disambiguator.transform(pa.table({"text": ["", None, "dog"]}))
    assert [len(rows) for rows in table["senses"].to_pylist()] == [0, 0, 1]
    assert len(disambiguator.transform(pa.table({"text": pa.array([], pa.string())}))) == 0


def test_unpickled_copy_gives_equal_senses(disambiguator):
    assert pickle.loads(pickle.dumps(disambiguator))(SENTENCE) == disambiguator(SENTENCE)


def test_concurrent_calls_match_sequential_calls(disambiguator, texts):
    expected = [disambiguator(text) for text in texts]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(disambiguator, texts * 4)) == expected * 4


def test_call_allocates_less_than_one_byte_per_synset(disambiguator, wordnet):
    disambiguator("violin")
    tracemalloc.start()
    try:
        disambiguator("violin")
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < wordnet.synset_count


def test_call_opens_no_file_after_model_is_deleted(model, tmp_path):
    directory = shutil.copytree(model, tmp_path / "model")
    disambiguator = Disambiguator(model=directory)
    expected = disambiguator(SENTENCE)
    shutil.rmtree(directory)
    opened_paths, is_recording = [], True

    def record_open(event, arguments):
        if is_recording and event == "open":
            opened_paths.append(arguments[0])

    sys.addaudithook(record_open)
    try:
        actual = disambiguator(SENTENCE)
    finally:
        is_recording = False
    assert (actual, opened_paths) == (expected, [])


def test_format_1_model_uses_tokenization_version_1(model, tmp_path):
    directory = shutil.copytree(model, tmp_path / "model")
    manifest = json.loads((directory / "manifest.json").read_text())
    manifest["format_version"] = 1
    manifest.pop("tokenization_version", None)
    manifest["tokeniser"].pop("version", None)
    (directory / "manifest.json").write_text(json.dumps(manifest))
    disambiguator = Disambiguator(model=directory)
    text = "The bank opens at nine o’clock."
    assert disambiguator.tokenization_version == 1
    assert [disambiguator(text)] == run_command([text], model=directory)


def test_default_network_skips_texts_in_other_languages():
    table = pa.table({"text": ["pain", "pain"], "language": ["en", "fr"]})
    column = Disambiguator(language_column="language").transform(table)["senses"]
    assert [rows[0]["sense"] is None for rows in column.to_pylist()] == [False, True]
