"""python-crfsuite with lexweave's default features of words, made in Python.

train FILE MODEL, or tag FILE MODEL OUT. FILE has a token on each line, and optionally its label.
"""

import functools
import itertools
import re
import sys

import pycrfsuite


@functools.cache
def describe_spelling(token):
    word = token.lower()
    shape = re.sub("[0-9]+", "d", re.sub("[a-z]+", "x", re.sub("[A-Z]+", "X", token)))
    features = ["bias", f"token={token}", f"word={word}", f"shape={shape}"]
    for length in range(1, min(5, len(word))):
        features += [f"prefix{length}={word[:length]}", f"suffix{length}={word[-length:]}"]
    return word, shape, features


def extract_features(tokens):
    words, shapes, word_features = zip(*map(describe_spelling, tokens), strict=True)
    upper_count, lower_count = (sum(shape[0] == letter for shape in shapes) for letter in "Xx")
    casing = 1 + (upper_count > lower_count) if upper_count else 0
    token_count = len(tokens)
    rows = []
    for i in range(token_count):
        row = [*word_features[i], f"{shapes[i]}|casing={casing}"]
        if i:
            row += [f"-1w={words[i - 1]}", f"-1s={shapes[i - 1]}", f"-1x={words[i - 1][-3:]}"]
        row.append(f"-1w|w={words[i - 1]}|{words[i]}" if i else "first")
        if i + 1 < token_count:
            row += [f"+1w={words[i + 1]}", f"+1s={shapes[i + 1]}", f"+1x={words[i + 1][-3:]}"]
        row.append(f"w|+1w={words[i]}|{words[i + 1]}" if i + 1 < token_count else "last")
        if 0 < i < token_count - 1:
            row.append(f"sss={shapes[i - 1]}|{shapes[i]}|{shapes[i + 1]}")
        row += [f"{j - i}w={words[j]}" for j in (i - 2, i + 2) if 0 <= j < token_count]
        rows.append(row)
    return rows


def read_sentences(path):
    with open(path) as lines:
        for is_filled, rows in itertools.groupby(map(str.split, lines), bool):
            if is_filled:
                yield list(zip(*rows, strict=True))


if __name__ == "__main__":
    action, input_path, model_path, *output_paths = sys.argv[1:]
    if action == "train":
        trainer = pycrfsuite.Trainer(params={"c2": 0.5, "max_iterations": 50}, verbose=False)
        for tokens, *_, labels in read_sentences(input_path):
            trainer.append(extract_features(tokens), labels)
        trainer.train(model_path)
    else:
        tagger = pycrfsuite.Tagger()
        tagger.open(model_path)
        with open(output_paths[0], "w") as output:
            for tokens, *_ in read_sentences(input_path):
                pairs = zip(tokens, tagger.tag(extract_features(tokens)), strict=True)
                output.write("".join(f"{token} {label}\n" for token, label in pairs) + "\n")
