"""The format of a result directory and of its parts."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lexweave
from lexweave import InputError
from lexweave.io import results
from lexweave.kernels import arrays


def test_large_part_is_split_into_row_groups(tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "MAX_LIST_VALUES", 1000)
    monkeypatch.setattr(results, "MAX_ROW_GROUP_BYTES", 3000)
    rows = np.random.default_rng(0).normal(size=(501, 8)).astype(np.float32)
    keys = pa.array(map(str, range(501)), pa.large_string())
    directory = tmp_path / "vectors.parquet"
    directory.mkdir()
    results.write_part(
        str(directory), 0, {"key": keys, "vector": arrays.create_vector_column(rows)}
    )
    metadata = pq.read_metadata(next(directory.iterdir()))
    row_counts = [metadata.row_group(i).num_rows for i in range(metadata.num_row_groups)]
    assert max(row_counts) * rows[0].nbytes <= 3000
    table = results.read_table(str(tmp_path), "vectors")
    assert table.to_pydict() == {"key": keys.to_pylist(), "vector": rows.tolist()}


def test_error_names_vector_file_passed_as_result(write_file):
    with pytest.raises(InputError, match="is a file of word2vec vectors; expected a lexweave"):
        lexweave.load(write_file("vectors.txt", "1 2\nriver 0.5 1\n"))


def test_incomplete_or_newer_result_is_refused(previous_result):
    next(previous_result.glob("words.parquet/*")).unlink()
    with pytest.raises(InputError, match="missing or changed"):
        lexweave.load(previous_result)
    manifest = json.loads((previous_result / "manifest.json").read_text())
    (previous_result / "manifest.json").write_text(json.dumps(manifest | {"format_version": 99}))
    with pytest.raises(InputError, match="Upgrade lexweave"):
        lexweave.load(previous_result)


def test_vector_column_is_chunked_below_the_offset_limit(monkeypatch):
    monkeypatch.setattr(arrays, "MAX_LIST_VALUES", 5)
    rows = pa.array(range(10)).to_numpy().reshape(5, 2)
    column = arrays.create_vector_column(rows)
    assert [len(chunk) for chunk in column.chunks] == [2, 2, 1]
    assert arrays.extract_vector_rows(column, 2).tolist() == rows.tolist()
