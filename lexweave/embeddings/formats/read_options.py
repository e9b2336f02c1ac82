"""The settings that say how to read a vector file. `lexweave --help` imports this module."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from lexweave.io.read_options import ReadOptions

TEXT_TABLE_FORMATS = ("text", "csv", "tsv")
TABLE_FORMATS = (*TEXT_TABLE_FORMATS, "parquet")
VECTOR_FORMATS = ("word2vec", "word2vec-binary", "glove", "npy")


@dataclass(frozen=True)
class ColumnSelection:
    """The columns of a table of points: names, numbers from 1, or ranges such as `2-5`."""

    id_column: str | None = None
    columns: tuple[str, ...] = ()
    #: True for a second input, such as `--init`, which need not have the columns of VECTORS.
    is_optional: bool = False

    def __bool__(self) -> bool:
        return self.id_column is not None or bool(self.columns)


@dataclass(frozen=True)
class VectorReadOptions(ReadOptions):
    selection: ColumnSelection = dataclasses.field(default_factory=ColumnSelection)


def add_selection(read_options: ReadOptions, selection: ColumnSelection) -> ReadOptions:
    """Return `read_options` with `selection`, or unchanged if `selection` is empty."""
    if not selection:
        return read_options
    values: dict[str, Any] = vars(read_options) | {"selection": selection}
    return VectorReadOptions(**values)


def get_selection(read_options: ReadOptions) -> ColumnSelection:
    if isinstance(read_options, VectorReadOptions):
        return read_options.selection
    return ColumnSelection()
