"""The driver receives a record for each shard, however many batches the input has."""

import pyarrow as pa
import pytest

import lexweave
from lexweave.corpus import document_set


@pytest.mark.parametrize("shard_count", [1, 3, 40])
def test_driver_traffic_and_parts_do_not_grow_with_the_batches(shard_count, monkeypatch):
    texts = [f"Red foxes eat number {i}." + " More words." * (i % 7) for i in range(120)]
    few_batches = lexweave.keywords(texts, shards=1, quiet=True)
    monkeypatch.setattr(document_set, "_MAX_BATCH_BYTES", 100)
    many_batches = lexweave.keywords(texts, shards=shard_count, quiet=True)
    assert many_batches.table("keywords").equals(few_batches.table("keywords"))
    assert len(many_batches.manifest["files"]) <= shard_count
    single_shard_bytes = few_batches.manifest["engine"]["bytes_to_driver"]
    assert many_batches.manifest["engine"]["bytes_to_driver"] <= shard_count * single_shard_bytes


def test_table_without_rows_gives_empty_result_with_its_id_type():
    documents = pa.table({"id": pa.array([], pa.int32()), "text": pa.array([], pa.string())})
    keywords = lexweave.keywords(documents, quiet=True).table("keywords")
    assert (len(keywords), keywords.schema.field("id").type) == (0, pa.int32())
