"""The first rows of a Parquet table, as aligned text."""

from typing import Any

from lexweave.io.parquet import open_parquet
from lexweave.io.paths import InputFile

_PREVIEW_ROW_COUNT = 5
_MAX_CELL_WIDTH = 40
#: More items than these never fit in a cell.
_MAX_LIST_ITEMS = 16


def format_table_preview(name: str, parts: list[InputFile]) -> str:
    """Return the row count, the column names and the first rows of the table in `parts`."""
    rows: list[dict[str, Any]] = []
    row_count = 0
    for part in parts:
        with open_parquet(part) as parquet:
            column_names = parquet.schema_arrow.names
            row_count += parquet.metadata.num_rows
            if len(rows) < _PREVIEW_ROW_COUNT and parquet.metadata.num_rows:
                rows += next(parquet.iter_batches(_PREVIEW_ROW_COUNT - len(rows))).to_pylist()
    cells = [column_names, *([_truncate(_format_value(v)) for v in row.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
    return "\n".join([f"{name}: {row_count:,} row{'' if row_count == 1 else 's'}", *lines])


def _format_value(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3g}"
    if isinstance(value, list):
        return f"[{', '.join(map(_format_value, value[:_MAX_LIST_ITEMS]))}]"
    # Control characters in a user's text must not reach the terminal.
    characters = str(value)[: _MAX_CELL_WIDTH + 1]
    return "".join(character if character.isprintable() else " " for character in characters)


def _truncate(text: str) -> str:
    return text if len(text) <= _MAX_CELL_WIDTH else f"{text[: _MAX_CELL_WIDTH - 3]}..."
