"""Relation extraction: the area under the precision-recall curve beside scikit-learn, and speed."""

import re
import tempfile
from collections import defaultdict
from pathlib import Path

import harness
from harness import print_row
from relation_inputs import RelationData, load_fewrel_bags, load_gids, prepare_corpus_and_facts
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

import lexweave

ALGORITHMS = ("mintz", "multir", "miml")


def collect_words_between(sentences: list[dict]) -> dict[tuple[str, str], str]:
    """Return the words between the entities, merged over the sentences of each pair."""
    bags = defaultdict(str)
    for sentence in sentences:
        head, tail = re.escape(sentence["head"]), re.escape(sentence["tail"])
        match = re.search(f"{head}(.*?){tail}|{tail}(.*?){head}", sentence["text"])
        bags[sentence["head"], sentence["tail"]] += (
            f" {match[1] or match[2] or ''}" if match else ""
        )
    return bags


def score_baseline(training: RelationData, test: RelationData) -> float:
    """Return the area of logistic regression on the words between the entities."""
    relations_by_pair = defaultdict(list)
    for head, relation, tail in training.facts:
        relations_by_pair[head, tail].append(relation)
    texts, labels = [], []
    for pair, text in collect_words_between(training.sentences).items():
        for relation in relations_by_pair[pair] or ["NA"]:
            texts.append(text)
            labels.append(relation)
    vectorizer = CountVectorizer(binary=True)
    model = LogisticRegression(max_iter=1000).fit(vectorizer.fit_transform(texts), labels)

    test_bags = collect_words_between(test.sentences)
    probabilities = model.predict_proba(vectorizer.transform(test_bags.values()))
    predictions = [
        {"head": head, "relation": str(relation), "tail": tail, "score": score}
        for (head, tail), scores in zip(test_bags, probabilities, strict=True)
        for relation, score in zip(model.classes_, scores, strict=True)
        if relation != "NA"
    ]
    return lexweave.evaluate("relations", predictions, test.facts)["area"]


def score_learner(training: RelationData, test: RelationData, algorithm: str) -> float:
    model = lexweave.relations.train(
        training.sentences, facts=training.facts, algorithm=algorithm, quiet=True
    )
    predictions = lexweave.relations.predict(test.sentences, model=model, min_score=0, quiet=True)
    return lexweave.evaluate("relations", predictions, test.facts)["area"]


def measure_quality() -> None:
    print_row("area", "scikit-learn", *ALGORITHMS)
    for name, (training, test) in (("GIDS", load_gids()), ("FewRel bags", load_fewrel_bags())):
        areas = [score_learner(training, test, algorithm) for algorithm in ALGORITHMS]
        print_row(name, score_baseline(training, test), *areas)


def measure_speed(output_directory: Path) -> None:
    print_row("a million names", "sentences", "command s", "names s", "align s", "train s", "MB")
    for sentence_count in (100_000, 1_000_000):
        corpus, facts = prepare_corpus_and_facts(sentence_count, 1_000_000)
        for algorithm in ("multir", "mintz"):
            arguments = corpus, "--facts", facts, "--algorithm", algorithm
            run = harness.time_lexweave("relations", "train", *arguments, out=output_directory)
            stage_seconds = [run.metrics["timings"][stage] for stage in ("facts", "align", "train")]
            print_row(algorithm, sentence_count, run.seconds, *stage_seconds, round(run.peak_mb))


if __name__ == "__main__":
    measure_quality()
    with tempfile.TemporaryDirectory() as directory:
        measure_speed(Path(directory, "model"))
