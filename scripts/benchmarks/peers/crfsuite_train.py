"""Train python-crfsuite on a file in CRFsuite's format: train FILE MODEL ITERATIONS.

It holds the features in lists first, as its tutorials and sklearn-crfsuite do.
`tag FILE MODEL OUT` writes the labels that it gives another such file.
"""

import itertools
import json
import sys

import pycrfsuite


def read_sentences(path):
    with open(path) as lines:
        for is_filled, group in itertools.groupby(lines, lambda line: line != "\n"):
            if is_filled:
                rows = [line.rstrip("\n").split("\t") for line in group]
                yield [row[1:] for row in rows], [row[0] for row in rows]


if __name__ == "__main__":
    action, input_path, model_path = sys.argv[1:4]
    if action == "train":
        parameters = {"c2": 1, "max_iterations": int(sys.argv[4])}
        trainer = pycrfsuite.Trainer(params=parameters, verbose=False)
        for features, labels in list(read_sentences(input_path)):
            trainer.append(features, labels)
        trainer.train(model_path)
        print(json.dumps({"iterations": trainer.logparser.last_iteration["num"]}))
    else:
        tagger = pycrfsuite.Tagger()
        tagger.open(model_path)
        with open(sys.argv[4], "w") as output:
            for features, _ in read_sentences(input_path):
                output.write("".join(f"_ {label}\n" for label in tagger.tag(features)) + "\n")
