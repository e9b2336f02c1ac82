"""Helpers for the tests of `lexweave.corpus`."""

import json

import pyarrow as pa
import pyarrow.parquet as pq

from lexweave.corpus.reader import CorpusReader
from lexweave.io.listing import list_inputs
from lexweave.io.splits import compute_splits

EMBED_OPTIONS = {"dim": 4, "epochs": 1, "min_count": 2, "shards": 5, "quiet": True}


def format_json_lines(values):
    return "".join(json.dumps({"id": i, "text": value}) + "\n" for i, value in enumerate(values))


def read_corpus(path, shard_count=1, **settings):
    reader = CorpusReader(**settings)
    shards = compute_splits(list_inputs(path), shard_count, reader.can_split)
    return b"".join(
        block for splits in shards for split in splits for block in reader.read_blocks(split)
    )


def collect_batches(shard, documents):
    return list(documents.iterate_batches(shard))


def write_json_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def write_parquet(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)
    return path
