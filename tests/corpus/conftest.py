"""Fixtures for the tests of `lexweave.corpus`."""

import pytest

from lexweave.engine.plan import step
from lexweave.inputs.documents import (
    choose_document_shard_count,
    load_documents,
    open_document_inputs,
)
from lexweave.job.context import Job
from lexweave.options.corpus import DocumentOptions
from tests.corpus.helpers import (
    collect_batches,
)


@pytest.fixture
def read_shard_batches(tmp_path):
    """Return a function from DOCS and options to the list of batches of each shard."""

    def load_batches(docs, columns=(), **option_values):
        options = DocumentOptions.create({"docs": docs, "quiet": True, **option_values})
        with Job("read", options, str(tmp_path / "out")) as job:
            files = open_document_inputs(job, options, columns)
            engine = job.start_engine(choose_document_shard_count(files))
            return engine.run(step(collect_batches, load_documents(job, options, files, columns)))

    return load_batches


@pytest.fixture
def read_documents(read_shard_batches):
    """Return a function from DOCS and options to the (id, text) of each document."""

    def read_pairs(docs, **option_values):
        batches = [
            batch
            for shard_batches in read_shard_batches(docs, **option_values)
            for batch in shard_batches
        ]
        return [
            pair
            for batch in batches
            for pair in zip(batch.ids.to_pylist(), batch.texts.to_pylist(), strict=True)
        ]

    return read_pairs
