"""Read vectors from files of any supported format, and validate their keys and values."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.cluster.value_range import MAX_FLOAT32_VALUE, MAX_FLOAT64_VALUE, compute_magnitude
from lexweave.embeddings.formats import repeated_keys, word2vec_binary, word2vec_text
from lexweave.embeddings.formats.detection import detect_vector_format
from lexweave.embeddings.formats.npy import read_npy
from lexweave.embeddings.formats.parquet_tables import read_parquet_table
from lexweave.embeddings.formats.text_tables import read_text_table
from lexweave.embeddings.formats.vector_batch import VectorBatch
from lexweave.engine.collectives.grouping import group_batch
from lexweave.errors import InputError
from lexweave.io import rejects, text
from lexweave.io.paths import InputFile
from lexweave.io.splits import InputSplit
from lexweave.io.table_batch import RowLocator
from lexweave.kernels.arrays import TEXT, is_text, to_numpy

_CANONICAL_INTEGER = r"^(0|-?[1-9][0-9]{0,17})$"


class VectorRows(NamedTuple):
    #: (row_count,), or empty if the files have no keys.
    keys: pa.Array
    #: (row_count, dim) of `VectorReader.dtype`.
    vectors: np.ndarray
    #: The largest absolute value in the files.
    magnitude: float


@dataclass(frozen=True)
class VectorReader:
    """Reads a set of files, which must agree with the first one that has a vector."""

    first_file: InputFile
    encoding: str
    header: bool | None
    dim: int = 0
    #: The type of the keys in memory: int64 or TEXT, or None if there are no keys.
    key_type: pa.DataType | None = None
    #: The type of the keys in a result. None for a text table, where it depends on all the keys.
    result_key_type: pa.DataType | None = None
    #: The number of vectors that a word2vec header declares.
    declared_count: int | None = None
    dtype: type = np.float32
    #: A vector with a larger absolute value is a bad record.
    max_value: float = MAX_FLOAT32_VALUE

    @property
    def has_keys(self) -> bool:
        return self.key_type is not None

    def can_split(self, file: InputFile) -> bool:
        format_name = detect_vector_format(file, self.encoding, self.header)
        if format_name in ("parquet", "npy"):
            return not file.compression
        return text.can_split(file, self.encoding) and format_name != "word2vec-binary"

    def check_row_count(self, row_count: int) -> None:
        """Raise if `row_count` valid vectors are none, or contradict the header."""
        if not rejects.matches_declared_count(self.declared_count, row_count):
            raise InputError(
                f"{self.first_file}:1: the header declares {self.declared_count} vectors, "
                f"but the file has {row_count}. Copy the file again."
            )
        if not row_count:
            raise InputError(f"{self.first_file}: holds no valid vectors.")

    def read_splits(
        self, splits: Sequence[InputSplit], record_rows: Callable[[int], None] | None = None
    ) -> VectorRows:
        """Read `splits`, and pass the size of each batch to `record_rows`.

        In float32, values beyond `MAX_FLOAT32_VALUE` are clipped.
        """
        key_parts = [pa.array([], self.key_type or TEXT)]
        vector_parts: list[np.ndarray] = [np.empty((0, self.dim), self.dtype)]
        max_magnitude = 0.0
        for batch, magnitude in self._read_valid_batches(splits):
            max_magnitude = max(max_magnitude, magnitude)
            vectors = batch.vectors
            if magnitude > MAX_FLOAT32_VALUE and self.dtype is np.float32:
                vectors = vectors.clip(-MAX_FLOAT32_VALUE, MAX_FLOAT32_VALUE)
            if batch.keys is not None:
                key_parts.append(self._cast_keys(batch.keys, batch.locate_row))
            vector_parts.append(vectors.astype(self.dtype, copy=False))
            if record_rows:
                record_rows(len(vectors))
        return VectorRows(pa.concat_arrays(key_parts), np.concatenate(vector_parts), max_magnitude)

    def locate_rows(self, splits: Sequence[InputSplit], rows: np.ndarray) -> list[str]:
        """Read `splits` again, and return the location of the sorted `rows` of `read_splits`."""
        locations: list[str] = []
        start = 0
        for batch, _ in self._read_valid_batches(splits if len(rows) else []):
            stop = start + len(batch.vectors)
            batch_rows = rows[(start <= rows) & (rows < stop)] - start
            locations += map(batch.locate_row, batch_rows.tolist())
            start = stop
            if len(locations) == len(rows):
                break
        return locations

    def read_batches(self, split: InputSplit) -> Iterator[VectorBatch]:
        """Yield the non-empty batches of `split`, before validation."""
        return (batch for batch in self._read_by_format(split) if len(batch.vectors))

    def _read_by_format(self, split: InputSplit) -> Iterator[VectorBatch]:
        match detect_vector_format(split.file, self.encoding, self.header):
            case "parquet":
                return read_parquet_table(split, self.encoding, self.dim)
            case "npy":
                return read_npy(split)
            case "word2vec-binary":
                return word2vec_binary.read_binary(split.file, self.encoding)
            case "text":
                return read_text_table(split, self.encoding, self.header)
        layout = word2vec_text.detect_line_layout(split.file, self.encoding, self.header)
        return word2vec_text.read_vector_lines(split, layout, self.encoding) if layout else iter(())

    def _read_valid_batches(
        self, splits: Sequence[InputSplit]
    ) -> Iterator[tuple[VectorBatch, float]]:
        """Yield each batch without its bad records, and its largest absolute value."""
        for split in splits:
            for batch in self.read_batches(split):
                if batch.vectors.shape[1] != self.dim or (batch.keys is not None) != self.has_keys:
                    key_phrase = "a key and " if self.has_keys else ""
                    raise InputError(
                        f"{batch.locate_row(0)}: expected {key_phrase}{self.dim} numbers, as in "
                        f"{self.first_file}."
                    )
                if batch.keys is not None and batch.keys.null_count:
                    is_null = to_numpy(batch.keys.is_null())
                    batch = batch.reject_rows(is_null, lambda row: "the key is null.")
                magnitude = compute_magnitude(batch.vectors)
                if not magnitude < self.max_value:  # Also true for NaN.
                    batch = _reject_out_of_range(batch, self.max_value)
                    magnitude = compute_magnitude(batch.vectors)
                yield batch, magnitude

    def _cast_keys(self, keys: pa.Array, locate_row: RowLocator) -> pa.Array:
        try:
            if self.result_key_type not in (None, TEXT):
                # Every key must survive the cast back to the first file's type.
                restored = keys.cast(self.result_key_type)
                if not restored.cast(keys.type).equals(keys):
                    raise pa.ArrowInvalid
            return keys.cast(self.key_type)
        except pa.ArrowException:
            raise InputError(
                f"{locate_row(0)}: the keys have type {keys.type}; expected integers or strings, "
                "of the same type in every file."
            ) from None


def _reject_out_of_range(batch: VectorBatch, max_value: float) -> VectorBatch:
    is_bad = ~(np.abs(batch.vectors, dtype=np.float64) < max_value)

    def describe_row(row: int) -> str:
        key_phrase = "" if batch.keys is None else f" of {batch.keys[row].as_py()!r}"
        return (
            f"the vector{key_phrase} holds {batch.vectors[row, is_bad[row].argmax()]}. "
            f"Every value must be a finite number within ±{max_value:.0e}."
        )

    return batch.reject_rows(is_bad.any(axis=1), describe_row)


def are_integer_keys(keys: pa.Array) -> bool:
    """Return whether all the text `keys` are written as canonical integers. `007` is not."""
    # The first key alone decides it for most files.
    return all(
        pc.all(pc.match_substring_regex(sample, _CANONICAL_INTEGER), min_count=0).as_py()
        for sample in (keys[:1], keys)
    )


def open_vectors(files: Sequence[InputFile], encoding: str, header: bool | None) -> VectorReader:
    """Return a reader with the dimension and the key type of the first vector in `files`."""
    for file in files:
        reader = VectorReader(file, encoding, header)
        for batch in reader.read_batches(InputSplit.from_file(file)):
            return _configure_reader(reader, batch, is_only_file=len(files) == 1)
    raise InputError(f"{files[0]}: holds no vectors.")


def _configure_reader(reader: VectorReader, batch: VectorBatch, is_only_file: bool) -> VectorReader:
    file, keys, dim = reader.first_file, batch.keys, batch.vectors.shape[1]
    if not dim:
        raise InputError(
            f"{batch.locate_row(0)}: expected a vector, but found no numbers. Check --delimiter "
            "and --input-format."
        )
    format_name = detect_vector_format(file, reader.encoding, reader.header)
    if format_name == "word2vec" and is_only_file:
        layout = word2vec_text.detect_line_layout(file, reader.encoding, reader.header)
        reader = replace(reader, declared_count=layout.declared_count if layout else None)
    if keys is not None:
        fits_int64 = pa.types.is_integer(keys.type) and keys.type != pa.uint64()
        reader = replace(reader, key_type=pa.int64() if fits_int64 else TEXT)
        if format_name != "text":
            reader = replace(reader, result_key_type=TEXT if is_text(keys.type) else keys.type)
    return replace(reader, dim=dim)


def read_vectors(
    files: Sequence[InputFile], encoding: str, header: bool | None, dtype: type = np.float32
) -> tuple[pa.Array, np.ndarray]:
    """Return the keys, int64 or text, and the vectors (row_count, dim), in this process.

    Files without keys get their row numbers as keys.
    """
    reader = open_vectors(files, encoding, header)
    if dtype is np.float64:
        reader = replace(reader, dtype=dtype, max_value=MAX_FLOAT64_VALUE)
    return read_vector_files(reader, files)


def read_vector_files(
    reader: VectorReader, files: Sequence[InputFile]
) -> tuple[pa.Array, np.ndarray]:
    """Like `read_vectors`, with a reader that is already open."""
    splits = [InputSplit.from_file(file) for file in files]
    keys, vectors, _ = reader.read_splits(splits)
    reader.check_row_count(len(vectors))
    rows = np.arange(len(vectors))
    if not reader.has_keys:
        return pa.array(rows), vectors
    if len(keys.unique()) == len(keys):
        return keys, vectors
    max_count = repeated_keys.count_reportable_repeats()
    repeats = repeated_keys.find_repeats(group_batch((keys, rows)), max_count)
    repeated_keys.reject_repeats(repeats, lambda rows: reader.locate_rows(splits, rows))
    kept_rows = np.delete(rows, repeats.rows)
    return keys.take(kept_rows), vectors[kept_rows]
