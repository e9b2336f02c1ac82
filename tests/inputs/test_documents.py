"""Running a function over the batches of DOCS."""

import pyarrow as pa
import pyarrow.compute as pc

import lexweave
from lexweave.inputs.documents import map_documents, open_document_inputs
from lexweave.job.context import Job
from lexweave.options.corpus import DocumentOptions


def compute_lengths(documents):
    return {"lengths": pa.table({"id": documents.ids, "length": pc.utf8_length(documents.texts)})}


def test_map_documents_writes_rows_in_input_order(tmp_path):
    texts = ["a" * length for length in range(500)]
    options = DocumentOptions.create({"docs": texts, "shards": 3, "quiet": True})
    with Job("lengths", options, str(tmp_path / "out")) as job:
        files = open_document_inputs(job, options)
        row_counts = map_documents(job, options, files, compute_lengths, ["lengths"], "measure")
        manifest = job.commit()

    assert row_counts == {"lengths": 500}
    assert manifest["counts"]["documents"] == 500
    assert "measure" in manifest["timings"]
    table = lexweave.load(tmp_path / "out").table("lengths")
    assert table.to_pydict() == {"id": list(range(500)), "length": list(range(500))}
