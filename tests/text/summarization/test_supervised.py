import numpy as np
import pyarrow as pa
import pytest

import lexweave
from lexweave.kernels.arrays import TEXT
from lexweave.text.summarization import sentence_measures
from lexweave.text.summarization.terms import TermAnalyzer, count_terms
from lexweave.text.summarization.tfidf import compute_idf, compute_sentence_vectors
from tests.text.summarization.support import summarize_to_rows


def generate_documents(document_count, seed):
    """The summary sentence is at a random position, and starts with an indicator word."""
    rng = np.random.default_rng(seed)
    for _ in range(document_count):
        sentences = [" ".join(f"w{i}" for i in rng.integers(200, size=8)) + "." for _ in range(6)]
        index = rng.integers(6)
        summary = sentences[index]
        sentences[index] = f"Overall, {summary}"
        yield {"text": sentences, "summary": summary}


@pytest.mark.parametrize("algorithm", ["crf", "maxent", "naive-bayes"])
def test_summarizer_learns_an_indicator_word(algorithm):
    degenerate_records = [{"text": [], "summary": "a"}, {"text": ["One."], "summary": None}]
    training_records = [*generate_documents(300, 0), *degenerate_records]
    model = lexweave.train_summarizer(training_records, algorithm=algorithm, l2=1)
    test_records = [*generate_documents(30, 1), *degenerate_records]
    options = {"method": "crf", "model": model, "sentences": 1}
    rows = summarize_to_rows(test_records, **options)
    expected = [f"Overall, {record['summary']}" for record in test_records[:30]]
    assert [row["summary"] for row in rows] == [*expected, "", "One."]
    assert summarize_to_rows(test_records[3:4], **options)[0]["scores"] == rows[3]["scores"]


def test_lsa_and_hits_equal_dense_svd(monkeypatch):
    monkeypatch.setattr(sentence_measures, "ITERATION_COUNT", 300)
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{i}" for i in rng.integers(15, size=6)) for _ in range(9)]
    bags = count_terms(pa.array(texts, TEXT), np.array([0, 9]), TermAnalyzer("en"))
    measures = sentence_measures.compute_sentence_measures(bags, np.arange(9))

    vectors = compute_sentence_vectors(bags, compute_idf(bags)).matrix.to_scipy().toarray()
    svd = np.linalg.svd(vectors)
    expected_lsa = np.square(svd.U[:, :2] * svd.S[:2]).sum(axis=1)
    expected_hits = abs(np.linalg.svd(np.tril(vectors @ vectors.T, -1)).Vh[0])
    assert measures["lsa"] == pytest.approx(expected_lsa, abs=1e-6)
    assert measures["hits"] == pytest.approx(expected_hits, abs=1e-6)


def test_unusable_references_and_models_are_rejected(
    write_file, run_failing_command, model, tmp_path
):
    path = write_file("a.jsonl", '{"text": "One. Two.", "summary": "Three"}\n')
    assert "nothing to learn" in run_failing_command(
        "train-summarizer", path, "--out", tmp_path / "out"
    )
    assert "not a summarizer" in run_failing_command(
        "summarize", path, "--method", "crf", "--model", model.path
    )
