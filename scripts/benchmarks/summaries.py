"""Summaries against sumy, and keywords against summa and YAKE: quality and speed."""

import json
import statistics
import tempfile
from pathlib import Path

from collection_inputs import prepare_reuters_leads
from harness import LEXWEAVE, print_row, time_lexweave, time_peer, time_process
from inputs import create_once
from text_inputs import (
    prepare_gum,
    prepare_hulth,
    prepare_long_document,
    prepare_opinosis,
    prepare_scitldr,
    prepare_wikipedia_articles,
)


def count_lines(path: Path) -> int:
    return len(path.read_bytes().splitlines())


def score_summaries(summaries: Path, references: Path) -> float:
    return (
        100 * time_lexweave("evaluate", "summaries", summaries, references).metrics["rouge1"]["f1"]
    )


def score_keywords(keywords: Path, references: Path) -> float:
    return 100 * time_lexweave("evaluate", "keywords", keywords, references).metrics["f1"]


def measure_summary_quality(result: Path, peer_output: Path) -> None:
    print_row("ROUGE-1 F", "sentences", "default", "lead", "sumy LexRank", "sumy TextRank")
    data_sets = [(prepare_gum("test"), 3), (prepare_reuters_leads("test"), 3)]
    data_sets += [(prepare_scitldr("test"), 1), (prepare_opinosis(), 2)]
    for documents, sentence_count in data_sets:
        scores = []
        for method in ("coverage", "lead"):
            options = "--sentences", sentence_count, "--method", method
            time_lexweave("summarize", documents, *options, out=result)
            scores.append(score_summaries(result, documents))
        for method in ("lexrank", "textrank"):
            time_peer("sumy_summaries", method, documents, sentence_count, peer_output)
            scores.append(score_summaries(peer_output, documents))
        print_row(documents.stem, sentence_count, *scores)


def measure_trained_summarizers(result: Path, model: Path) -> None:
    print_row("ROUGE-1 F, SciTLDR test", "training s")
    training_documents, test_documents = prepare_scitldr("train"), prepare_scitldr("test")
    for algorithm in ("crf", "maxent", "naive-bayes"):
        run = time_lexweave(
            "train-summarizer", training_documents, "--algorithm", algorithm, out=model
        )
        options = "--sentences", 1, "--method", "crf", "--model", model
        time_lexweave("summarize", test_documents, *options, out=result)
        print_row(algorithm, score_summaries(result, test_documents), run.seconds)


def measure_summary_speed(result: Path, peer_output: Path) -> None:
    """sumy gets a sample, which takes it longer than the whole input takes lexweave."""
    print_row("documents a second", "documents", "lexweave", "sumy's documents", "sumy", "ratio")
    abstracts, article_sample = prepare_scitldr("train"), prepare_wikipedia_articles(40)
    repeated_abstracts = create_once(
        "abstracts.jsonl", lambda path: path.write_bytes(abstracts.read_bytes() * 25)
    )
    data_sets = (prepare_wikipedia_articles(), article_sample), (repeated_abstracts, abstracts)
    for documents, sample in data_sets:
        document_count, sample_count = count_lines(documents), count_lines(sample)
        rate = document_count / time_lexweave("summarize", documents, out=result, repeats=3).seconds
        sumy_rate = (
            sample_count / time_peer("sumy_summaries", "lexrank", sample, 3, peer_output).seconds
        )
        ratio = round(rate / sumy_rate)
        print_row(documents.stem, document_count, round(rate), sample_count, sumy_rate, ratio)

    article = result.with_name("article.txt")
    article.write_text(json.loads(article_sample.read_bytes().splitlines()[0])["text"])
    runs = [time_process(LEXWEAVE, "summarize", article) for _ in range(5)]
    print_row("one article, s", statistics.median(run.seconds for run in runs))
    for method in ("coverage", "lexrank", "textrank"):
        run = time_lexweave(
            "summarize", prepare_long_document(50_000), "--method", method, out=result
        )
        print_row(f"50,000 sentences, {method}", run.seconds, f"{run.peak_mb:.0f} MB")


def measure_keywords(result: Path, peer_output: Path) -> None:
    print_row("keywords", "F1 at 10", "documents a second")
    test_documents, sample = prepare_hulth("Test"), prepare_hulth("Training")
    documents = prepare_hulth("Training", copy_count=50)
    rate = (
        count_lines(documents) / time_lexweave("keywords", documents, out=result, repeats=3).seconds
    )
    time_lexweave("keywords", test_documents, out=result)
    print_row("lexweave", score_keywords(result, test_documents), round(rate))
    for library in ("summa", "yake"):
        rate = (
            count_lines(sample)
            / time_peer("keyword_extractors", library, sample, peer_output).seconds
        )
        time_peer("keyword_extractors", library, test_documents, peer_output)
        print_row(library, score_keywords(peer_output, test_documents), round(rate))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        result_path, peer_path = Path(directory, "result"), Path(directory, "peer.jsonl")
        measure_summary_quality(result_path, peer_path)
        measure_trained_summarizers(result_path, Path(directory, "summarizer"))
        measure_summary_speed(result_path, peer_path)
        measure_keywords(result_path, peer_path)
