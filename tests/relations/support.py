"""Synthetic data and helpers of the relation extraction tests."""

import numpy as np
import pyarrow as pa

import lexweave
from lexweave.io.table_reader import ColumnBatch
from lexweave.relations.annotated_rows import read_annotated_rows
from lexweave.relations.knowledge_base import KnowledgeBase

#: The phrases that express each relation, or none.
CUES = {
    "founded": ["founded", "started up", "set up"],
    "runs": ["runs", "is the head of"],
    "left": ["left", "walked out of"],
    None: ["visited", "wrote about", "was seen near", "criticised"],
}
_RELATION_SETS = [
    [],
    ["left"],
    ["runs"],
    ["founded", "runs"],
    ["founded", "runs"],
    ["founded", "left"],
]


def generate_bags(bag_count, seed):
    """Return rows and facts. Two relations are correlated, and half the sentences express none."""
    rng, rows, facts = np.random.default_rng(seed), [], []
    for index in range(bag_count):
        relations = _RELATION_SETS[rng.integers(len(_RELATION_SETS))]
        head, tail = f"Person{seed}x{index}", f"Firm{seed}x{index}"
        facts += [(head, relation, tail) for relation in relations]
        unrelated_count = rng.integers(0 if relations else 1, 4)
        for relation in relations + [None] * unrelated_count:
            text = f"{head} {rng.choice(CUES[relation])} {tail} ."
            rows.append({"text": text, "head": head, "tail": tail, "truth": relation})
    return rows, facts


ROWS, FACTS = generate_bags(400, 0)
TEST_ROWS, TEST_FACTS = generate_bags(60, 1)


def train_extractor(rows=ROWS, facts=FACTS, **options):
    return lexweave.relations.train(rows, facts=facts, quiet=True, **options)


def predict_fact_rows(rows, model, **options):
    result = lexweave.relations.predict(rows, model=model, quiet=True, **options)
    return result.table("facts").to_pylist()


def collect_confident_facts(fact_rows):
    return {(row["head"], row["relation"], row["tail"]) for row in fact_rows if row["score"] > 0.5}


def build_knowledge_base(names, version=2):
    """Return a knowledge base with `names` and no facts."""
    facts = pa.table(dict.fromkeys(("head", "relation", "tail"), pa.array([], "string")))
    aliases = pa.table({"entity": names, "alias": [""] * len(names)})
    return KnowledgeBase.from_tables(facts, aliases, [], version)


def read_one_row(**row):
    """Return the candidate of one annotated row."""
    batch = ColumnBatch({name: pa.array([value]) for name, value in row.items()}, str)
    return read_annotated_rows(batch, build_knowledge_base(["other"]))
