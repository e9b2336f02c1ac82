import numpy as np

from lexweave.relations.features import TEMPLATES, convert_to_feature_matrix, extract_features
from tests.relations.support import (
    TEST_FACTS,
    TEST_ROWS,
    collect_confident_facts,
    predict_fact_rows,
    read_one_row,
    train_extractor,
)


def extract_keys_by_template(text, head="A", tail="B", **other_columns):
    candidates = read_one_row(text=text, head=head, tail=tail, **other_columns)
    features = convert_to_feature_matrix(extract_features(candidates, None, 2))
    names = np.array(features.get_names(features.ids).to_pylist())
    return {name: set(features.keys[names == name]) for name in TEMPLATES}


def test_phrase_features_encode_order_types_and_windows_of_up_to_two_words():
    phrases = extract_keys_by_template("w x A met B y z")["phrase"]
    for text, shared_count in (
        ("v w x A MET B y z q", 3),
        ("x A met B y z", 2),
        ("w x A met B q z", 1),
        ("w x B met A y z", 0),
        ("w x A saw B y z", 0),
    ):
        assert len(phrases & extract_keys_by_template(text)["phrase"]) == shared_count
    assert not phrases & extract_keys_by_template("w x A met B y z", head_type="PER")["phrase"]
    assert extract_keys_by_template("A q q w x A met B y z")["phrase"] == phrases
    assert (
        extract_keys_by_template("é w x A met B y z A", head_start=6, head_end=7)["phrase"]
        == phrases
    )
    assert (
        extract_keys_by_template("w x Ada_Byron met Parisian y z", "ada byron", "Paris")["phrase"]
        == phrases
    )


def test_embeddings_add_word_classes(model):
    extractor = train_extractor(embeddings=model)
    assert "word-class" in extractor.table("weights")["feature"].to_pylist()
    assert collect_confident_facts(predict_fact_rows(TEST_ROWS, extractor)) == set(TEST_FACTS)
