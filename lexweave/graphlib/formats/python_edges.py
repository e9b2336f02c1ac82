"""Convert edges and vertices that are given as Python objects to tables."""

import contextlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from lexweave.errors import InputError


def convert_edges_to_table(edges: Any) -> pa.Table:
    """Convert (source, target[, weight]) rows, an array of them, or a SciPy sparse matrix."""
    columns = _extract_columns(edges)
    if len(columns) in (2, 3):
        with contextlib.suppress(pa.ArrowException, TypeError, OverflowError):
            names = ["src", "dst", "weight"][: len(columns)]
            return pa.table([pa.array(column) for column in columns], names)
    raise InputError(
        "edges must be rows of (source, target) or (source, target, weight), with ids of one type."
    )


def convert_vertices_to_table(vertices: Any) -> pa.Table:
    """Convert a sequence of ids, or a mapping from ids to initial values."""
    try:
        if isinstance(vertices, Mapping):
            return pa.table({"id": list(vertices), "value": list(vertices.values())})
        return pa.table({"id": vertices})
    except (pa.ArrowException, TypeError, OverflowError):
        raise InputError(
            "vertices must be ids of one type, or a dict from such ids to numbers or to vectors."
        ) from None


def _extract_columns(edges: Any) -> list[Any]:
    """Return the columns of `edges`, or an empty list if it is not rows of one length."""
    if hasattr(edges, "tocoo"):
        matrix = edges.tocoo()
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
            raise InputError(f"edges has shape {matrix.shape}; an adjacency matrix is square.")
        return [matrix.row, matrix.col, matrix.data]
    if isinstance(edges, np.ndarray):
        return list(edges.T)
    try:
        return list(zip(*edges, strict=True))
    except (TypeError, ValueError):
        return []
