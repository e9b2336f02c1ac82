"""Split the lines of WordNet's files into fields, and report a bad field by its file and line."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.errors import InputError
from lexweave.io.delimited import find_cast_failures
from lexweave.kernels.arrays import TEXT, expand_ranges, to_numpy
from lexweave.kernels.hashing import intern_keys


class WordNetRecords:
    """The lines of some files, as one flat array of their space-separated fields."""

    def __init__(self, directory: str, files: dict[str, bytes], names: Sequence[str]) -> None:
        self._paths = [f"{directory}/{name}" for name in names]
        lines, line_numbers = [], []
        for path, name in zip(self._paths, names, strict=True):
            try:
                text = pa.array([files.get(name, b"").decode("utf-8-sig")], TEXT)
            except UnicodeDecodeError as error:
                line_number = files[name].count(b"\n", 0, error.start) + 1
                raise InputError(
                    f"{path}:{line_number}: not UTF-8. Install WordNet again."
                ) from None
            all_lines = pc.ascii_rtrim_whitespace(pc.split_pattern(text, "\n").flatten())
            # The license at the top is indented.
            is_record = pc.and_not(pc.not_equal(all_lines, ""), pc.starts_with(all_lines, " "))
            lines.append(all_lines.filter(is_record))
            line_numbers.append(np.flatnonzero(to_numpy(is_record)) + 1)
        #: The index in `names` of each record's file.
        self.file_indices = np.repeat(
            np.arange(len(names)), [len(file_lines) for file_lines in lines]
        )
        self._line_numbers = np.concatenate(line_numbers)
        #: The fields of each record, and then any gloss.
        self.sections = pc.split_pattern(pa.concat_arrays(lines), " |", max_splits=1)
        fields = pc.ascii_split_whitespace(pc.list_element(self.sections, 0))
        self._fields, self._offsets = fields.flatten(), to_numpy(fields.offsets)
        self.indices = np.arange(len(fields))
        self.field_counts = np.diff(self._offsets)

    def create_error(self, record: Any, cause: str) -> InputError:
        location = f"{self._paths[self.file_indices[record]]}:{self._line_numbers[record]}"
        return InputError(f"{location}: {cause}. The file is damaged; install WordNet again.")

    def check_records(self, records: np.ndarray, is_valid: np.ndarray, cause: str) -> None:
        if not is_valid.all():
            raise self.create_error(records[np.argmin(is_valid)], cause)

    def get_fields(self, records: np.ndarray, positions: Any) -> pa.Array:
        """Return field `positions[i]` of each `records[i]`. One position may serve all records."""
        is_present = (positions >= 0) & (positions < self.field_counts[records])
        self.check_records(records, is_present, "the line has too few fields")
        return self._fields.take(self._offsets[records] + positions)

    def parse_integers(self, records: np.ndarray, positions: Any) -> np.ndarray:
        fields = self.get_fields(records, positions)
        try:
            return to_numpy(fields.cast(pa.uint32())).astype(np.int64)
        except pa.ArrowInvalid:
            raise self.create_error(
                records[next(find_cast_failures(fields, pa.uint32()))], "not a number"
            ) from None

    def decode_fields(
        self, records: np.ndarray, positions: Any, decode: Callable[[str], int]
    ) -> np.ndarray:
        """Return `decode(field)` for fields that have few distinct values."""
        distinct, value_ids = intern_keys(self.get_fields(records, positions))
        codes = np.empty(len(distinct), np.int64)
        for i, value in enumerate(distinct.to_pylist()):
            try:
                codes[i] = decode(value)
            except (KeyError, ValueError):
                raise self.create_error(
                    records[np.argmax(value_ids == i)], f"unexpected {value!r}"
                ) from None
        return codes[value_ids]

    def enumerate_items(self, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Record i has `counts[i]` items. Return each item's record and its index in it."""
        self.check_records(
            self.indices,
            (counts >= 0) & (counts <= self.field_counts),
            "the line has too few fields",
        )
        return np.repeat(self.indices, counts), expand_ranges(np.zeros_like(counts), counts)
