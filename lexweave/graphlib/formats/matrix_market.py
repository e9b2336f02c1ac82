"""Parse the header of a Matrix Market coordinate file."""

import re
from typing import NamedTuple

from lexweave.errors import InputError
from lexweave.io.dialect import SPACES, Dialect
from lexweave.io.paths import InputFile
from lexweave.io.text import read_head

#: A vertex without an edge takes memory but no input, so the file size does not bound their count.
MAX_ISOLATED_VERTICES = 1 << 25
_BANNER = "%%matrixmarket"
_SYMMETRIES = ("general", "symmetric", "skew-symmetric", "hermitian")
_MIN_ENTRY_BYTES, _MAX_COMPRESSION_RATIO = 4, 100


class MatrixHeader(NamedTuple):
    dialect: Dialect
    #: The type of the entries: "real", "integer", "complex" or "pattern".
    field: str
    symmetry: str
    vertex_count: int
    entry_count: int


def read_matrix_header(file: InputFile, encoding: str) -> MatrixHeader | None:
    """Return None unless `file` starts with the Matrix Market banner."""
    if not read_head(file, encoding, 1).lstrip().lower().startswith(_BANNER):
        return None
    file.read_options.refuse_table_options(file, "Matrix Market")
    lines = read_head(file, encoding, 1, comments=("%",)).lower().split("\n")
    banner = next(line for line in lines if line.strip()).split()
    size_line_index = next(
        (i for i, line in enumerate(lines) if line.strip()[:1] not in ("", "%")), 0
    )
    location = f"{file}:{size_line_index + 1}"
    size_match = re.fullmatch(r"\s*(\d{1,30})\s+(\d{1,30})\s+(\d{1,30})\s*", lines[size_line_index])
    is_coordinate = len(banner) == 5 and banner[1:3] == ["matrix", "coordinate"]
    if not (is_coordinate and banner[4] in _SYMMETRIES and size_match):
        raise InputError(
            f"{location}: expected `%%MatrixMarket matrix coordinate FIELD SYMMETRY` "
            "and then a line with the numbers of rows, columns and entries."
        )
    row_count, column_count, entry_count = map(int, size_match.groups())
    if row_count != column_count:
        raise InputError(
            f"{location}: the matrix has {row_count} rows and {column_count} columns; an adjacency "
            "matrix is square. For a bipartite graph, write an edge list with distinct ids for "
            "rows and columns."
        )
    max_bytes = file.size * (_MAX_COMPRESSION_RATIO if file.compression else 1)
    max_connected_count = 2 * min(entry_count, max_bytes // _MIN_ENTRY_BYTES)
    if row_count - max_connected_count > MAX_ISOLATED_VERTICES:
        raise InputError(
            f"{location}: the header declares {row_count} vertices, but the entries can connect at "
            f"most {max_connected_count}. The limit is {MAX_ISOLATED_VERTICES} vertices without "
            "an edge. Correct the header, or write an edge list."
        )
    field_count = {"pattern": 2, "complex": 4}.get(banner[3], 3)
    dialect = Dialect(SPACES, field_count, (), size_line_index + 1, "%", quoted=False)
    return MatrixHeader(dialect, banner[3], banner[4], row_count, entry_count)
