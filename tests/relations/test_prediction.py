import json
import tracemalloc
from xml.etree import ElementTree

import pyarrow as pa
import pytest

import lexweave
from lexweave import InputError
from lexweave.relations.candidates import HEAD, TAIL, match_known_names, pair_mentions
from lexweave.relations.evidence import MAX_EXCERPT_BYTES, extract_evidence
from lexweave.relations.parses import DependencyParse
from tests.relations.support import (
    CUES,
    FACTS,
    ROWS,
    TEST_FACTS,
    TEST_ROWS,
    build_knowledge_base,
    collect_confident_facts,
    predict_fact_rows,
    train_extractor,
)


@pytest.mark.parametrize("algorithm", ["mintz", "multir", "miml"])
def test_all_relations_of_a_pair_are_ranked_with_evidence(algorithm):
    predictions = predict_fact_rows(
        TEST_ROWS + ROWS[:9], train_extractor(algorithm=algorithm, shards=3), shards=5
    )
    assert {
        fact for fact in collect_confident_facts(predictions) if fact[0].startswith("Person1")
    } == set(TEST_FACTS)
    scores = [row["score"] for row in predictions]
    assert scores == sorted(scores, reverse=True)
    assert 0.01 <= scores[-1] <= scores[0] <= 1
    for row in predictions:
        assert row["known"] == ((row["head"], row["relation"], row["tail"]) in FACTS)
        assert len(set(row["evidence"])) == len(row["evidence"]) <= 3
        if (row["head"], row["relation"], row["tail"]) in TEST_FACTS:
            assert any(cue in row["evidence"][0] for cue in CUES[row["relation"]])


def test_held_out_pairs_are_scored(tmp_path, run_command):
    model = train_extractor(hold_out=0.3)
    held_out = {tuple(row.values()) for row in model.table("held_out").to_pylist()}
    result = lexweave.relations.predict(ROWS, model=model, held_out=True, quiet=True)
    assert collect_confident_facts(result.table("facts").to_pylist()) == held_out
    output = run_command(
        "evaluate", "relations", result.path, model.path, "--plot", tmp_path / "a.svg", "--json"
    )[1]
    assert json.loads(output)["area"] == pytest.approx(1)
    assert (
        ElementTree.parse(tmp_path / "a.svg")
        .find("{*}polyline")
        .get("points")
        .endswith("400.0,0.0 ")
    )


def test_integer_ids_keep_their_type_and_are_not_matched_in_text():
    names = sorted({row[column] for row in ROWS for column in ("head", "tail")})
    ids = {name: index for index, name in enumerate(names)}
    facts = [(ids[head], relation, ids[tail]) for head, relation, tail in FACTS]
    aliases = pa.table({"entity": list(ids.values()), "alias": names})
    model = train_extractor([row["text"] for row in ROWS], facts, aliases=aliases)
    assert model.table("known").schema.field("head").type == pa.int64()
    predictions = predict_fact_rows(["Person0x1 runs Firm0x2 .", "7 runs 8 ."], model, shards=2)
    assert collect_confident_facts(predictions) == {(ids["Person0x1"], "runs", ids["Firm0x2"])}
    mixed_predictions = predict_fact_rows(
        [{"text": "Zed runs Firm0x2 .", "head": "Zed", "tail": "Firm0x2"}], model
    )
    assert collect_confident_facts(mixed_predictions) == {("Zed", "runs", ids["Firm0x2"])}


def test_model_of_another_type_is_rejected(model):
    with pytest.raises(InputError, match="Make one with `lexweave relations train`"):
        predict_fact_rows(ROWS, model)


def test_evidence_memory_is_linear_in_the_mentions_of_a_sentence():
    names = [f"Né{index}" for index in range(4000)]
    texts, knowledge = pa.array([", ".join(names)], pa.large_string()), build_knowledge_base(names)
    tokens = knowledge.tokenize(texts)
    candidates = next(
        pair_mentions(
            texts, tokens, DependencyParse.create_empty(), match_known_names(tokens, knowledge)
        )
    )
    tracemalloc.start()
    evidence = extract_evidence(candidates)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    evidence.validate(full=True)
    assert max(peak_bytes, evidence.nbytes) < 4 * MAX_EXCERPT_BYTES * len(evidence)
    for argument in (HEAD, TAIL):
        pairs = zip(
            candidates.get_entity_names(argument).to_pylist(), evidence.to_pylist(), strict=True
        )
        assert all(name in text for name, text in pairs)
