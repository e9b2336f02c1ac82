"""Benchmark the senses that `build` learns from a narrow corpus: NLTK's Reuters.

NLTK_DATA names the directory with NLTK's `reuters` and `senseval`. The sense-tagged `line`, `hard`
and `serve` are development data: the weights of the method were chosen on them.
"""

import re
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import escape, quoteattr

import pyarrow.compute as pc
from harness import print_row
from tagging_inputs import CORPORA

import lexweave
from lexweave.lexicon.loading import load_network
from lexweave.tokenization.stop_words import is_stop_word

NOUN_COUNT = 50
#: For each label of the lexical samples, the WordNet senses that it covers.
LABEL_SENSES = {
    "cord": "1:06:00:: 1:06:01::",
    "division": "1:09:00:: 1:15:00::",
    "formation": "1:14:03:: 1:14:01::",
    "phone": "1:06:07::",
    "product": "1:06:08::",
    "text": "1:10:02:: 1:10:04::",
    "HARD1": "3:00:06:: 5:00:00:bad:00",
    "HARD2": "3:00:02:: 5:00:01:effortful:00",
    "HARD3": "3:00:01:: 5:00:00:stale:00",
    "SERVE10": "2:34:00:: 2:34:01::",
    "SERVE12": "2:33:00::",
    "SERVE2": "2:42:03::",
    "SERVE6": "2:41:00::",
}
PARTS_OF_SPEECH = {"line": "NOUN", "hard": "ADJ", "serve": "VERB"}
PENN_TAGS = {"NN": "NOUN", "VB": "VERB", "JJ": "ADJ", "RB": "ADV"}


class Instance(NamedTuple):
    label: str
    is_wall_street_journal: bool
    #: For each token: "<head>" if it is the target, its Penn tag and its text.
    tokens: list[tuple[str, str, str]]


def read_instances(word: str) -> list[Instance]:
    blocks = (CORPORA / "senseval" / f"{word}.pos").read_text("latin1").split('<instance id="')
    return [
        Instance(
            re.search('senseid="(.*?)"', block)[1],
            block.split(".")[1].startswith("w"),
            re.findall(r"(<head>)? ?<wf pos=.(.*?).>(.*?)</wf>", block),
        )
        for block in blocks[1:]
    ]


def format_instance(word: str, index: int, instance: Instance) -> str:
    elements = [
        f'<instance id="{index}" lemma="{word}" pos="{PARTS_OF_SPEECH[word]}">{text}</instance>'
        if is_target
        else f'<wf lemma={quoteattr(text)} pos="{PENN_TAGS.get(tag[:2])}">{escape(text)}</wf>'
        for is_target, tag, text in instance.tokens
    ]
    return f"<text>{''.join(elements)}</text>"


def score_instances(
    word: str, instances: list[Instance], models: list[lexweave.Result | None], directory: Path
) -> None:
    """Print the share of the commonest label, and the accuracy of each model over all senses."""
    path = directory / "instances.xml"
    texts = [format_instance(word, index, instance) for index, instance in enumerate(instances)]
    path.write_text(f"<corpus>{''.join(texts)}</corpus>")
    accuracies = []
    for model in models:
        rows = lexweave.disambiguate(path, model=model, quiet=True).table("tokens").to_pylist()
        correct_count = sum(
            row["sense"].partition("%")[2] in LABEL_SENSES[instances[int(row["id"])].label].split()
            for row in rows
        )
        accuracies.append(100 * correct_count / len(rows))
    commonest_count = max(Counter(instance.label for instance in instances).values())
    print_row(word, len(instances), 100 * commonest_count / len(instances), *accuracies)


def list_first_senses(model: lexweave.Result) -> None:
    """Print the most frequent words that are mainly nouns, with senses in several supersenses."""
    network = load_network()
    glosses = network.synsets.glosses.take(network.senses.synsets)
    words = model.table("words")["word"].combine_chunks()
    lemmas = set(model.table("senses")["word"].to_pylist())
    noun_count = 0
    for word in words.filter(~is_stop_word(words, "en")).to_pylist():
        if word not in lemmas or len(word) < 3 or not word.isalpha():
            continue
        nouns = [(key, weight) for key, weight in model.senses_of(word) if "%1" in key]
        supersenses = {key.split(":")[1] for key, _ in nouns if key.startswith(f"{word}%")}
        if len(supersenses) > 1 and sum(weight for _, weight in nouns) > 0.5:
            key, weight = model.senses_of(word)[0]
            gloss = glosses[pc.index(network.senses.keys, key).as_py()].as_py()
            print_row(word, key, weight, gloss[:70])
            if (noun_count := noun_count + 1) == NOUN_COUNT:
                return


def count_chosen_senses(stories: list[str], model: lexweave.Result) -> None:
    """Print the senses that "bank" and the "share" of "per share" get in every fifth story."""
    stories = stories[::5]
    counts = {"bank": Counter(), "per share": Counter()}
    for row in lexweave.disambiguate(stories, model=model, quiet=True).table("tokens").to_pylist():
        if row["word"] == "bank":
            counts["bank"][row["sense"]] += 1
        elif row["word"] == "share" and stories[row["id"]][: row["start"]].split()[-1:] == ["per"]:
            counts["per share"][row["sense"]] += 1
    for phrase, sense_counts in counts.items():
        print_row(phrase, sense_counts.total(), dict(sense_counts.most_common(4)))


def main(directory: Path) -> None:
    stories = [path.read_text("latin1") for path in sorted((CORPORA / "reuters").glob("t*/*"))]
    model = lexweave.build(stories, out=directory / "reuters", quiet=True)
    list_first_senses(model)
    count_chosen_senses(stories, model)

    samples = {word: read_instances(word) for word in PARTS_OF_SPEECH}
    unlabeled_texts = [
        " ".join(text for _, _, text in instance.tokens)
        for instances in samples.values()
        for index, instance in enumerate(instances)
        if index % 3
    ]
    extended_model = lexweave.build(stories + unlabeled_texts, quiet=True)
    print_row("word", "uses", "commonest", "no model", "Reuters", "with the other two thirds")
    for word, instances in samples.items():
        # Nearly all uses of `hard` are from another newspaper.
        tested = [use for use in instances[::3] if use.is_wall_street_journal or word == "hard"]
        score_instances(word, tested, [None, model, extended_model], directory)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(Path(temporary_directory))
