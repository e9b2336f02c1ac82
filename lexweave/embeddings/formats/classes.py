"""Read a table of classes and their words: seeds for `expand`, or the reference of a clustering."""

from typing import Any

import pyarrow as pa

from lexweave.errors import InputError
from lexweave.io.paths import InputFile
from lexweave.io.splits import InputSplit
from lexweave.io.table_reader import ColumnSchema
from lexweave.kernels.arrays import TEXT

_SCHEMA = ColumnSchema(
    {"class": ("class", "category", "frame", "label"), "word": ("word", "member", "lemma", "seed")},
    required_count=2,
)
COLUMNS = _SCHEMA.known_names


def read_classes(
    files: list[InputFile], encoding: str, header: bool | None
) -> tuple[pa.Array, pa.Array]:
    """Return each row's class and word as text. Without a header, the class comes first."""
    classes, words = [], []
    for file in files:
        for batch in _SCHEMA.read_batches(InputSplit.from_file(file), encoding, header):
            classes.append(batch.get_text("class"))
            words.append(batch.get_text("word"))
    if not classes:
        raise InputError(f"{files[0]}: holds no rows. Each needs a class and a word.")
    return pa.concat_arrays(classes), pa.concat_arrays(words)


def convert_classes_to_table(classes: Any) -> pa.Table:
    """Convert a dict of lists of words, or (class, word) rows."""
    try:
        if isinstance(classes, dict):
            classes = [(name, word) for name, words in classes.items() for word in words]
        names, words = (pa.array(column, TEXT) for column in zip(*classes, strict=True))
    except (TypeError, ValueError):
        raise InputError('classes must be like {"fruit": ["apple", "pear"]}.') from None
    return pa.table({"class": names, "word": words})
