import json

import pytest

import lexweave


def test_similarity_equals_gensim(model, gensim_data, run_command):
    pairs = gensim_data / "wordsim353.tsv"
    pearson, spearman, unknown = model.words.evaluate_word_pairs(pairs)
    [scores] = json.loads(run_command("evaluate", "similarity", model.path, pairs, "--json")[1])[
        "sets"
    ].values()
    assert (scores["pearson"], scores["spearman"]) == pytest.approx(
        (pearson[0], spearman[0]), abs=1e-5
    )
    assert 100 * (1 - scores["covered"] / scores["total"]) == pytest.approx(unknown)


def test_analogies_equal_gensim(model, gensim_data):
    accuracy, _ = model.words.evaluate_word_analogies(gensim_data / "questions-words.txt")
    assert accuracy > 0
    assert lexweave.evaluate("analogy", model)["accuracy"] == pytest.approx(accuracy)


def test_uncovered_test_set_is_an_error(model, write_file, run_failing_command):
    pairs = write_file("pairs.csv", "word1,word2,score\nzzz,yyy,1\n")
    assert "cover 0 of its 1 pairs" in run_failing_command(
        "evaluate", "similarity", model.path, pairs
    )
