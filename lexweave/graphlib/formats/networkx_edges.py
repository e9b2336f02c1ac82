"""Read the lines that `networkx.write_edgelist` writes by default: `a b {'weight': 2.5}`."""

import functools
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.io import rejects
from lexweave.io.delimited import find_cast_failures
from lexweave.io.dialect import Dialect
from lexweave.io.paths import InputFile
from lexweave.io.splits import InputSplit
from lexweave.io.table_batch import TableBatch
from lexweave.io.text import read_blocks, read_head, starts_with
from lexweave.kernels.arrays import TEXT, to_numpy

_WEIGHT_KEY_PATTERN = r"""['"]weight['"]:"""
# Strings and nested dicts are consumed whole, so a key inside them does not match.
_WEIGHT_PATTERN = (
    r"""^\{(?:[^{}'"]|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\{[^{}]*\})*?"""
    rf"{_WEIGHT_KEY_PATTERN} *(?:np\.\w+\()?(?P<weight>[^,)}}]*)"
)
_COMMENT_PREFIXES = ("# ", "#\n", "#-", "##")


def detect_dialect(file: InputFile, encoding: str) -> Dialect | None:
    """Return the dialect if the first record is two ids and a dict of attributes."""
    options = file.read_options
    head = read_head(file, encoding, 1 + options.skip_rows, comments=_COMMENT_PREFIXES)
    lines = head.split("\n")
    non_record_prefixes = ("\n", *_COMMENT_PREFIXES)
    records = (
        line for line in lines[options.skip_rows :] if not starts_with(line, non_record_prefixes)
    )
    first_record = next(records, "").strip()
    for delimiter in options.delimiter or "\t;|, ":
        escaped_delimiter = re.escape(delimiter)
        id_pattern = f"[^{escaped_delimiter}{{]+{escaped_delimiter}+"
        if re.fullmatch(rf"""({id_pattern}){{2}}\{{(['"].*)?\}}""", first_record):
            skipped_lines = enumerate(lines[: options.skip_rows])
            return Dialect(
                delimiter,
                column_count=3,
                names=(),
                skipped_line_count=options.skip_rows,
                comments="#",
                quoted=False,
                has_marked_rows=True,
                has_open_last_column=True,
                skipped_lines=tuple((index, line) for index, line in skipped_lines if line.strip()),
            )
    return None


@functools.lru_cache(maxsize=1024)
def has_weight_attribute(file: InputFile, encoding: str) -> bool:
    """Return whether any edge of `file` has the attribute `weight`."""
    with rejects.ignore_rejects():
        blocks = read_blocks(InputSplit.from_file(file), encoding, block_bytes=1 << 16)
        return any(b"'weight':" in block.data or b'"weight":' in block.data for block in blocks)


def reject_rows_without_attributes(rows: TableBatch) -> TableBatch:
    """Reject the rows whose last column is not a dict, and return the others."""
    attributes = rows.get_text(2)
    is_dict = to_numpy(pc.and_(pc.starts_with(attributes, "{"), pc.ends_with(attributes, "}")))
    if is_dict.all():
        return rows
    # A line that starts with "#" and is not an edge is a comment.
    is_comment = ~is_dict & to_numpy(pc.starts_with(rows.get_text(0), "#"))
    cause = "expected two ids and a dict of attributes, as in `a b {'weight': 2.5}`."
    return rows.filter(~is_comment).reject_rows(~is_dict[~is_comment], cause)


def parse_weights(rows: TableBatch) -> np.ndarray:
    """Return each row's `weight` as float64: 1 if absent, as in NetworkX, and NaN if rejected."""
    attributes = rows.get_text(2)
    values = pc.struct_field(pc.extract_regex(attributes, _WEIGHT_PATTERN), "weight")
    has_key = pc.match_substring_regex(attributes, _WEIGHT_KEY_PATTERN)
    values = pc.coalesce(values, pc.if_else(has_key, attributes, pa.scalar("1", TEXT)))
    is_invalid = np.zeros(len(rows), bool)
    for row in find_cast_failures(values, pa.float64()):
        is_invalid[row] = True
        rows.reject_row(row, f"expected a number for 'weight', found {values[row].as_py()[:40]!r}.")
    return to_numpy(pc.if_else(is_invalid, "nan", values).cast(pa.float64()))
