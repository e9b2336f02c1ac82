"""Detect the delimiter, the header and the first data line of delimited text."""

import contextlib
import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from lexweave.errors import InputError
from lexweave.io import rejects
from lexweave.io.dialect import (
    ERROR_VALUES,
    SPACES,
    UNQUOTED_DELIMITERS,
    Dialect,
    TableSpec,
    is_number,
)
from lexweave.io.paths import InputFile
from lexweave.io.quoting import resolve_quoting
from lexweave.io.read_options import ReadOptions
from lexweave.io.text import read_head, starts_with

#: The delimiter of a table with one column. Valid text contains no NUL.
_NO_DELIMITER = "\0"
_MISSING_VALUES = frozenset({"na", "n/a", "#n/a", "null", "none", "-", "?", "\\n"})
_SAMPLE_ROW_COUNT = 200
_TYPE_SAMPLE_ROW_COUNT = 20
_MAX_TITLE_ROWS = 10


class _SampleRow(NamedTuple):
    fields: list[str]
    #: The record is on the lines [start_line, stop_line).
    start_line: int
    stop_line: int


class _Sample(NamedTuple):
    """The first rows of a file, parsed with one delimiter."""

    delimiter: str
    rows: list[_SampleRow]


def detect_dialect(
    file: InputFile, encoding: str, spec: TableSpec, header: bool | None = None
) -> Dialect | None:
    """Infer the dialect from the read options and the first rows. Return None if there are none.

    `header` says whether the table starts with a header; None detects it.
    """
    options = file.read_options
    spec = replace(spec, delimiters=_list_candidate_delimiters(spec, options))
    markers = tuple(spec.comments)
    # A line with one of these prefixes is a comment even in a table of hashtags.
    strict_prefixes = tuple(marker + end for marker in markers for end in (" ", "\n", *markers))
    head = _read_sample_text(file, encoding, strict_prefixes)
    lines = head.split("\n")
    sample_lines = _prepare_sample_lines(head, file, encoding)
    delimiter, rows = _select_delimiter(sample_lines, spec, markers, options.quoting)
    has_marked_rows = bool(markers) and not (rows and is_number(rows[-1].fields[0]))
    if has_marked_rows:
        delimiter, rows = _select_delimiter(sample_lines, spec, strict_prefixes, options.quoting)
    if not rows:
        return None
    width = _find_modal_width(rows)
    rows = [r for r in rows if len(r.fields) == width or not r.fields[0].startswith(markers)]

    # `--skip-rows` states where the table starts, so no title is searched for.
    candidates = rows[: 1 if options.skip_rows else _MAX_TITLE_ROWS]
    header_indices = [i for i, row in enumerate(candidates) if _has_known_names(row, spec)]
    has_known_header = bool(header_indices) and header is not False
    if has_known_header:
        first_index = header_indices[0]
        _refuse_data_above_header(file, lines, rows, first_index)
    else:
        first_index = 0 if options.skip_rows else _count_title_rows(rows, width)
    first_row = rows[first_index]
    reported_rows = rows[:first_index]
    if has_known_header:
        header, width = True, len(first_row.fields)
    elif header is None:
        header = _is_text_above_numbers(first_row.fields, rows[first_index + 1 :])
        # A header that is only a guess is reported, as a title is.
        reported_rows = rows[: first_index + header]
    if header:
        width = max(width, len(first_row.fields))

    if width < spec.min_columns:
        raise InputError(
            f"{file}:{first_row.start_line + 1}: expected at least {spec.min_columns} columns, "
            f"found {lines[first_row.start_line][:60]!r}. Check --delimiter and --skip-rows."
        )
    if width == 1 and delimiter == "\t" and not options.delimiter and file.format == "csv":
        # Tab won only as the first candidate. A CSV of one column is quoted, and may hold tabs.
        delimiter = _NO_DELIMITER
    reported_lines = list(range(options.skip_rows))
    for row in reported_rows:
        reported_lines += range(row.start_line, row.stop_line)
    names = tuple(name.lower().lstrip(spec.comments) for name in first_row.fields)
    return Dialect(
        delimiter,
        width,
        names=names if header else (),
        skipped_line_count=first_row.stop_line if header else first_row.start_line,
        comments=spec.comments,
        quoted=_is_quoted(delimiter, options.quoting),
        has_marked_rows=has_marked_rows,
        partition_values=file.partition_values,
        quoting=options.quoting,
        skipped_lines=tuple((i, lines[i]) for i in reported_lines if lines[i].strip()),
        header=tuple(first_row.fields) if header else (),
    )


def _list_candidate_delimiters(spec: TableSpec, options: ReadOptions) -> Sequence[str]:
    if options.delimiter:
        return [options.delimiter]
    if options.input_format == "tsv":
        return ["\t"]
    if options.input_format in ("text", "wiki") and SPACES in spec.delimiters:
        return [SPACES]
    if options.input_format == "csv":
        return [d for d in spec.delimiters if d != SPACES] or spec.delimiters
    return spec.delimiters


def _read_sample_text(file: InputFile, encoding: str, comment_prefixes: tuple[str, ...]) -> str:
    """Return the head of `file`, with its invalid lines blank."""
    line_count = _SAMPLE_ROW_COUNT + file.read_options.skip_rows
    if rejects.get_limit():
        # Only the parser knows which invalid lines belong to one record, so it reports them.
        with rejects.ignore_rejects() as ignored:
            head = read_head(file, encoding, line_count, comments=comment_prefixes)
        # An invalid first line means a wrong --encoding, which must be the error that is shown.
        if f"{file}:1" not in ignored.records:
            return head
    return read_head(file, encoding, line_count, comments=comment_prefixes)


def _prepare_sample_lines(head: str, file: InputFile, encoding: str) -> list[str]:
    """Return the lines of `head`, blank up to `--skip-rows` and without backslash escapes."""
    options = file.read_options
    if resolve_quoting(options.quoting, head.encode(), file, encoding) == "backslash":
        head = re.sub(r'\\[\\"]', "_", head)
    return ["" if i < options.skip_rows else line for i, line in enumerate(head.split("\n"))]


def _is_quoted(delimiter: str, quoting: str) -> bool:
    return delimiter != SPACES if quoting == "auto" else quoting != "none"


def _select_delimiter(
    lines: list[str], spec: TableSpec, comment_prefixes: tuple[str, ...], quoting: str
) -> _Sample:
    """Parse `lines` with each candidate delimiter, and return the best sample."""
    data_lines = [
        "" if starts_with(line, comment_prefixes) and not starts_with(line, ERROR_VALUES) else line
        for line in lines
    ]
    samples = [
        _Sample(delimiter, rows)
        for delimiter in spec.delimiters
        if (rows := _parse_sample(data_lines, delimiter, quoting))
    ]
    return max(samples, key=lambda sample: _score_sample(sample, spec), default=_Sample(SPACES, []))


def _score_sample(sample: _Sample, spec: TableSpec) -> tuple[int, ...]:
    """Rank a delimiter. Ties go to the earlier one, so `1;2,5` has a decimal comma."""
    delimiter, rows = sample
    min_width = max(2, spec.min_columns)
    headers = [row for row in rows[:_MAX_TITLE_ROWS] if _has_known_names(row, spec)]
    if headers and len(headers[0].fields) >= min_width:
        return (3,)
    width = _find_modal_width(rows)
    regular_rows = [row for row in rows if len(row.fields) == width]
    if width >= min_width and 2 * len(regular_rows) >= len(rows):
        number_count = sum(map(is_number, regular_rows[-1].fields))
        # Names may hold spaces, so spaces beat another delimiter only between numbers.
        return 2, number_count if delimiter != SPACES or number_count == width else -1
    # With one named column, prefer a delimiter that does not split the first row.
    return (1, -len(rows[0].fields)) if headers else (0,)


def _parse_sample(lines: list[str], delimiter: str, quoting: str) -> list[_SampleRow]:
    if quoting == "auto" and delimiter in UNQUOTED_DELIMITERS:
        # If every line is a row, a stray quote must not join them. `read_rows` reports it.
        rows = list(itertools.islice(_parse_unquoted_rows(lines, delimiter), _SAMPLE_ROW_COUNT))
        widths = {len(row.fields) for row in rows}
        if len(widths) == 1 and widths != {1}:
            return [row._replace(fields=[field.strip('"') for field in row.fields]) for row in rows]
    parse_rows = _parse_quoted_rows if _is_quoted(delimiter, quoting) else _parse_unquoted_rows
    return list(itertools.islice(parse_rows(lines, delimiter), _SAMPLE_ROW_COUNT))


def _parse_unquoted_rows(lines: list[str], delimiter: str) -> Iterator[_SampleRow]:
    for index, line in enumerate(lines):
        fields = re.findall(r"[^ \t]+", line) if delimiter == SPACES else line.split(delimiter)
        if fields := _strip_fields(fields):
            yield _SampleRow(fields, index, index + 1)


def _parse_quoted_rows(lines: list[str], delimiter: str) -> Iterator[_SampleRow]:
    if delimiter == SPACES:
        lines = [line.replace("\t", " ") for line in lines]
    # Long fields are truncated, since only their number matters and `csv` limits their size.
    plain_character = f'[^{re.escape(delimiter)}"]'
    long_field = re.compile(f"(?<!{plain_character})({plain_character}{{256}}){plain_character}+")
    truncated_lines = (long_field.sub(r"\1", line) + "\n" for line in lines)
    reader = csv.reader(truncated_lines, delimiter=delimiter, skipinitialspace=True)
    start_line = 0
    # The rows before a field that is still too long are a sufficient sample.
    with contextlib.suppress(csv.Error):
        for record in reader:
            if fields := _strip_fields(record):
                yield _SampleRow(fields, start_line, reader.line_num)
            start_line = reader.line_num


def _strip_fields(fields: list[str]) -> list[str]:
    """Remove the padding of each field, and the empty fields after trailing delimiters."""
    fields = [field.strip() for field in fields]
    while fields and not fields[-1]:
        fields.pop()
    return fields


def _find_modal_width(rows: list[_SampleRow]) -> int:
    """Return the most frequent field count. A row of one field has half the weight."""
    row_counts = Counter(len(row.fields) for row in rows)
    return max(row_counts, key=lambda width: (row_counts[width] * min(width, 2), width))


def _has_known_names(row: _SampleRow, spec: TableSpec) -> bool:
    names = (field.lower().lstrip(spec.comments) for field in row.fields)
    known_count = sum(name in spec.known_names for name in names)
    required_count = min(spec.min_columns, 2)
    has_leading_number = any(map(is_number, row.fields[: required_count + 1]))
    return known_count >= required_count and not has_leading_number


def _list_regular_rows(rows: list[_SampleRow], width: int) -> list[list[str]]:
    """Return the fields of those of the first `rows` that have `width` fields."""
    return [row.fields for row in rows[:_TYPE_SAMPLE_ROW_COUNT] if len(row.fields) == width]


def _find_numeric_columns(rows: list[_SampleRow], width: int) -> list[int]:
    """Return the columns that hold a number in each of the first `rows` with `width` fields."""
    records = _list_regular_rows(rows, width)
    return [i for i in range(width) if records and all(is_number(fields[i]) for fields in records)]


def _refuse_data_above_header(
    file: InputFile, lines: list[str], rows: list[_SampleRow], header_index: int
) -> None:
    """Raise if a row above `rows[header_index]`, which has known names, could be data."""
    names, header_line, _ = rows[header_index]
    numeric_columns = _find_numeric_columns(rows[header_index + 1 :], len(names))
    for fields, start_line, _ in rows[:header_index]:
        fits = len(fields) == len(names) and all(is_number(fields[i]) for i in numeric_columns)
        if len(names) == 1:
            # Any line fits one column. A title has a blank line below it, or a prefix.
            is_adjacent = rows[header_index - 1].stop_line == header_line
            fits &= is_adjacent and not fields[0].startswith(("# ", "sep="))
        if fits or all(map(is_number, fields)):
            raise InputError(
                f"{file}:{start_line + 1}: {lines[start_line][:60]!r} could be data, but line "
                f"{header_line + 1}, {lines[header_line][:60]!r}, could be a header. Pass "
                f"--skip-rows {header_line} to start at that header, or --no-header to read "
                "every line as data."
            )


def _count_title_rows(rows: list[_SampleRow], width: int) -> int:
    """Count the leading rows that cannot be records, in a table that has no known names.

    Such a row is one field of text, or holds no number and more fields than a record. Unless
    the table has a numeric column, it cannot be distinguished from a malformed record.
    """
    for index, (fields, _, _) in enumerate(rows[:_MAX_TITLE_ROWS]):
        if 1 < len(fields) <= width or len(fields) == width or any(map(is_number, fields)):
            # This row may be a header, so the rows below it determine the column types.
            records = rows[index + 1 :] or rows[index:]
            return index if _find_numeric_columns(records, width) else 0
    return 0


def _is_text_above_numbers(fields: list[str], rows_below: list[_SampleRow]) -> bool:
    """Return whether `fields` has a name above each numeric column of `rows_below`."""
    numeric_columns = _find_numeric_columns(rows_below, len(fields))
    names = [fields[i] for i in numeric_columns]
    is_missing = any(name.lower() in _MISSING_VALUES or name in ERROR_VALUES for name in names)
    if not names or is_missing or any(map(is_number, names)):
        return False
    # A value that recurs below is data, even beside a malformed number.
    text_columns = [i for i in range(len(fields)) if i not in numeric_columns]
    records = _list_regular_rows(rows_below, len(fields))
    values_below = {record[i] for record in records for i in text_columns}
    return not any(fields[i] in values_below for i in text_columns)
