"""Write and read vector files in tests."""

import numpy as np

import lexweave
from lexweave.embeddings.formats.vector_files import read_vectors
from lexweave.io.listing import list_inputs
from tests.support import to_vector_matrix

POINTS = {"a": [1.0, 2.5], "b": [3.0, 4.5], "c": [-5.0, 6.5]}


def read_as_lists(path):
    keys, rows = read_vectors(list_inputs(path), "utf-8", None)
    return keys.to_pylist(), rows.tolist()


def read_points(source, k=3, **options):
    """Return the points by key, as `kmeans` reads them: with k points, each is a centre."""
    result = lexweave.kmeans(source, k, quiet=True, **options)
    clusters, centres = (
        result.table("clusters").to_pydict(),
        to_vector_matrix(result.table("centres")),
    )
    return dict(zip(clusters["key"], centres[clusters["cluster"]].tolist(), strict=True))


def encode_binary(keys, rows, separator=b"\n"):
    entries = (
        f"{key} ".encode() + np.asarray(row, "<f4").tobytes() + separator
        for key, row in zip(keys, rows, strict=True)
    )
    return f"{len(rows)} {len(rows[0])}\n".encode() + b"".join(entries)
