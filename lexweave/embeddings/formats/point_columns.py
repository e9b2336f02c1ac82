"""Choose the key column and the coordinate columns of a table of points."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from lexweave.embeddings.formats.read_options import ColumnSelection, get_selection
from lexweave.errors import InputError
from lexweave.io.paths import InputFile

KEY_NAMES = ("key", "word", "sense", "id", "cluster")
VECTOR_NAMES = ("vector", "features")
COLUMN_REMEDY = "Name the coordinates with --columns, and the keys with --id-column."
_NUMBER_RANGE = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9}))?")


class PointColumns(NamedTuple):
    """Column indices, from 0."""

    key: int | None
    coordinates: list[int]


def find_named_column(names: Sequence[str], *candidates: str) -> int | None:
    """Return the index of the first of `candidates` that is a name. Exact case is preferred."""
    lower_names = [name.strip().lower() for name in names]
    for candidate in candidates:
        if candidate in names:
            return names.index(candidate)
        if candidate.lower() in lower_names:
            return lower_names.index(candidate.lower())
    return None


def resolve_selection(file: InputFile, names: Sequence[str], column_count: int) -> PointColumns:
    """Return the columns that the options name. `coordinates` is empty without `--columns`.

    `names` is the header, which is empty if there is none.
    """
    selection = get_selection(file.read_options)
    if selection.is_optional:
        return _resolve_optional_selection(selection, names)
    key = None
    if selection.id_column is not None:
        key, *surplus = _resolve_reference(
            file, "--id-column", selection.id_column, names, column_count
        )
        if surplus:
            raise InputError(f"--id-column takes one column, not {selection.id_column!r}.")
    coordinates = []
    for reference in selection.columns:
        coordinates += _resolve_reference(file, "--columns", reference, names, column_count)
    return PointColumns(key, coordinates)


def _resolve_optional_selection(selection: ColumnSelection, names: Sequence[str]) -> PointColumns:
    """Numbers refer to the columns of VECTORS, so only names carry over to a second input."""
    key = find_named_column(names, selection.id_column) if selection.id_column else None
    references = [part.strip() for value in selection.columns for part in value.split(",")]
    matches = [find_named_column(names, reference) for reference in references]
    indices = [index for index in matches if index is not None]
    return PointColumns(key, indices if len(indices) == len(references) else [])


def _resolve_reference(
    file: InputFile, flag: str, reference: str, names: Sequence[str], column_count: int
) -> list[int]:
    """Return the indices of a name, a number from 1, a range, or a list of these with commas."""
    if (index := find_named_column(names, reference.strip())) is not None:
        # In a DataFrame with integer labels, an integer is a label, as it is in pandas.
        number = int(reference) if reference.strip().isdecimal() and file.origin != "memory" else 0
        if 1 <= number <= column_count and number != index + 1:
            raise InputError(
                f"{file}: {flag} {number} may be the name of column {index + 1} or a column "
                f"number. Write a range: {index + 1}-{index + 1} or {number}-{number}."
            )
        return [index]
    if "," in reference:
        indices = []
        for part in reference.split(","):
            indices += _resolve_reference(file, flag, part, names, column_count)
        return indices
    if bounds := _NUMBER_RANGE.fullmatch(reference.strip()):
        first, last = int(bounds[1]), int(bounds[2] or bounds[1])
        if 1 <= first <= last <= column_count:
            return list(range(first - 1, last))
    listing = ", ".join(map(repr, names)) or "no header"
    raise InputError(
        f"{file}: no column {reference!r} for {flag}; it has {listing}, and its columns are "
        f"numbered 1 to {column_count}."
    )


def complete_columns(
    file: InputFile, selected: PointColumns, names: Sequence[str], is_numeric: Sequence[bool]
) -> PointColumns:
    """Choose the key and the coordinates that `selected` leaves open. No column is dropped."""
    key = _infer_key_column(names, is_numeric) if selected.key is None else selected.key
    if selected.coordinates:
        is_key_a_coordinate = selected.key is None and key in selected.coordinates
        return PointColumns(None if is_key_a_coordinate else key, selected.coordinates)
    coordinates = [index for index in range(len(is_numeric)) if index != key]
    for index in coordinates:
        if not is_numeric[index]:
            label = f"{index + 1} ({names[index]!r})" if index < len(names) else index + 1
            raise InputError(f"{file}: column {label} does not hold numbers. {COLUMN_REMEDY}")
    return PointColumns(key, coordinates)


def _infer_key_column(names: Sequence[str], is_numeric: Sequence[bool]) -> int | None:
    # In a CSV, the index of pandas has no name.
    if (index := find_named_column(names, *KEY_NAMES, "")) is not None:
        return index
    if (index := find_named_column(names, "name")) is not None and not is_numeric[index]:
        return index
    return None if is_numeric[0] else 0
