"""Detect the layout of a file with a token on each line: CoNLL, CoNLL-U (Plus) or a table."""

import csv
import functools
import itertools
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lexweave.errors import InputError
from lexweave.io import text
from lexweave.io.paths import InputFile

#: The delimiter that stands for any run of spaces and tabs.
WHITESPACE = " "
SENTENCE_HEADERS = ("sentence_#", "sentence", "sentence_id", "sentence_idx", "sent_id")
#: A token index. pandas writes 1 as 1.0 in a column that has blank rows.
INDEX_PATTERN = r"([0-9]{1,18})(?:\.0+)?"
_TOKEN_HEADERS = ("token", "tokens", "word", "words", "form")
_LABEL_HEADERS = ("label", "labels", "tag", "tags", "ner", "ner_tag", "ner_tags")
_CONLLU_NAMES = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_CONLLU_ROW = re.compile(r"^\d+(\t[^\t\n]+){9}\s*$", re.MULTILINE)
_GLOBAL_COLUMNS = re.compile(r"^# *global\.columns *= *(\S.*)$", re.MULTILINE)
_METADATA_LINE = re.compile(r"-DOCSTART-|# [\w .:]+ = ")
_QUOTED_LINE = re.compile(r'"[^\t]*"(\t"[^\t]*")+')
#: The first field of a comment, a multiword token such as 1-2, or an empty node such as 8.1.
_NON_TOKEN_FIELD = re.compile(r"#|\d+(-|\.(?!0+$))\d+$")
_COLUMN_NUMBER = re.compile(r"-?\d+")
_MAX_SAMPLE_LINES = 200
_MAX_SAMPLE_SENTENCES = 30
_MAX_TITLE_ROWS = 10
#: The fraction of the rows that must follow a rule. The parser reports the others as malformed.
MIN_REGULAR_FRACTION = 0.9


class ColumnLayout(NamedTuple):
    delimiter: str
    quoting: str
    width: int
    is_conllu: bool
    #: The fields of the first rows, grouped as blank lines group them.
    sample_sentences: list[list[list[str]]]
    #: Normalized. Empty if the file names no columns.
    names: tuple[str, ...]
    #: The lines of `--skip-rows` and of the header.
    skipped_line_count: int
    #: The column that numbers the tokens of each sentence, if there is one.
    index_column: int | None
    #: Whether a blank line follows some row of the sample.
    has_blank_line: bool

    @property
    def sample_rows(self) -> list[list[str]]:
        return [row for sentence in self.sample_sentences for row in sentence]

    def check_no_late_header(self, file: InputFile) -> None:
        """Refuse a table with lines above its header, since both would be read as tokens."""
        if self.names or file.format not in ("csv", "tsv"):
            return
        for row in self.sample_rows[1:_MAX_TITLE_ROWS]:
            if _is_header(tuple(map(_normalize_name, row)), None):
                raise InputError(
                    f"{file}: has the header {self.delimiter.join(row)[:60]!r} below other lines. "
                    "Skip those with --skip-rows, or pass --no-header if it is data."
                )

    def find_named_column(self, candidates: Sequence[str]) -> int | None:
        return next((self.names.index(name) for name in candidates if name in self.names), None)

    def get_token_column(self, file: InputFile, token_column: str | None) -> int:
        """Return the index of the tokens. `token_column` is the value of that option."""
        if token_column:
            return self._resolve_column(file, "--token-column", token_column)
        if (named_column := self.find_named_column(_TOKEN_HEADERS)) is not None:
            return named_column
        if self.is_conllu:
            raise InputError(f"{file}: global.columns has no FORM. Pass --token-column.")
        return 0 if self.index_column is None else self.index_column + 1

    def get_label_column(
        self, file: InputFile, label_column: str | None, token_index: int
    ) -> int | None:
        """Return the index of the labels, or None if no column after `token_index` holds them."""
        if label_column:
            label_index = self._resolve_column(file, "--label-column", label_column)
            if label_index == token_index:
                raise InputError(
                    f"{file}: --label-column {label_column} is the column of the tokens. Choose "
                    "another, or pass --token-column."
                )
            return label_index
        if self.is_conllu:
            # A file is in CoNLL-U Plus for the sake of the columns that it adds.
            added_names = [name for name in reversed(self.names) if name not in _CONLLU_NAMES]
            named_column = self.find_named_column([*added_names, "upos"])
        else:
            named_column = self.find_named_column(_LABEL_HEADERS)
        if named_column is not None and named_column != token_index:
            return named_column
        return self.width - 1 if self.width - 1 > token_index else None

    def _resolve_column(self, file: InputFile, flag: str, value: str) -> int:
        """Return the index of the column `value`: a name, or a number from 1 or from the end."""
        if (name := _normalize_name(value)) in self.names:
            return self.names.index(name)
        if _COLUMN_NUMBER.fullmatch(value) and 1 <= abs(number := int(value)) <= self.width:
            return number - 1 if number > 0 else self.width + number
        listing = f" ({', '.join(self.names)})" if self.names else ""
        raise InputError(f"{file}: has {self.width} columns{listing}, and no {flag} {value}.")


@functools.lru_cache(maxsize=16)
def detect_layout(
    file: InputFile, encoding: str, header: bool | None = None, token_column: str | None = None
) -> ColumnLayout:
    """Inspect the first lines of `file`. `header` and `token_column` are those options."""
    skipped_line_count = file.read_options.skip_rows
    head = text.read_head(file, encoding, _MAX_SAMPLE_LINES + skipped_line_count, comments=("# ",))
    lines = [line.strip() for line in head.split("\n")[skipped_line_count:]]
    names = _detect_conllu_names(file, "\n".join(lines))
    is_conllu = bool(names)

    lines = ["" if _METADATA_LINE.match(line) else line for line in lines]
    delimiter = _choose_delimiter(file, list(filter(None, lines)))
    quoting = file.read_options.quoting
    if quoting == "auto" and delimiter in ("\t", WHITESPACE):
        is_quoted = all(_QUOTED_LINE.fullmatch(line) for line in lines if line)
        quoting = "double" if is_quoted else "none"
    rows = [split_line(line, delimiter, quoting) for line in lines]
    if not is_conllu and header is not False and any(rows):
        first_index = next(index for index, row in enumerate(rows) if row)
        first_row = tuple(map(_normalize_name, rows[first_index]))
        if header or _is_header(first_row, token_column):
            names, rows = first_row, rows[first_index + 1 :]
            skipped_line_count += first_index + 1

    sentences = [list(group) for is_row, group in itertools.groupby(rows, any) if is_row]
    width_counts = Counter(len(row) for sentence in sentences for row in sentence)
    width = len(names) or max(width_counts, key=width_counts.__getitem__, default=1)
    if is_conllu:
        index_column = names.index("id") if "id" in names else None
    else:
        index_column = _find_index_column(sentences[:_MAX_SAMPLE_SENTENCES], width)
    # The last of `rows` is the empty string after the final line break.
    has_blank_line = len(sentences) > 1 or (len(rows) > 2 and not any(rows[-2]))
    return ColumnLayout(
        delimiter,
        quoting,
        width,
        is_conllu,
        sentences,
        names,
        skipped_line_count,
        index_column,
        has_blank_line,
    )


def _detect_conllu_names(file: InputFile, head: str) -> tuple[str, ...]:
    """Return the column names if `file`, which starts with `head`, is CoNLL-U. Else return ()."""
    if declaration := _GLOBAL_COLUMNS.search(head):
        return tuple(map(_normalize_name, declaration[1].split()))
    is_declared = file.extension == ".conllu" or file.format == "conllu"
    return _CONLLU_NAMES if is_declared or _CONLLU_ROW.search(head) else ()


def _normalize_name(name: str) -> str:
    return re.sub(r"[ -]+", "_", name.lower())


def _choose_delimiter(file: InputFile, lines: list[str]) -> str:
    if file.read_options.delimiter:
        return file.read_options.delimiter
    if file.read_options.input_format == "tsv":
        return "\t"
    lines = [line for line in lines if not line.startswith("# ")] or lines
    # With tabs between the columns, a token may hold spaces.
    line_counts = {candidate: sum(candidate in line for line in lines) for candidate in "\t,;"}
    delimiter = max(line_counts, key=line_counts.__getitem__) if file.format == "csv" else "\t"
    return delimiter if 2 * line_counts[delimiter] > len(lines) else WHITESPACE


def split_line(line: str, delimiter: str, quoting: str) -> list[str]:
    """Return the fields of one stripped `line`."""
    if quoting != "none" and '"' in line:
        escape = "\\" if quoting == "backslash" else None
        reader = csv.reader(
            [line], delimiter=delimiter, escapechar=escape, skipinitialspace=True, strict=True
        )
        try:
            return next(reader)
        except csv.Error:
            pass  # A quote that encloses no field is a token.
    if delimiter == WHITESPACE:
        return re.findall(r"[^ \t]+", line)
    return [field.strip(" ") for field in line.split(delimiter)] if line else []


def _is_header(fields: tuple[str, ...], token_column: str | None) -> bool:
    if token_column and not _COLUMN_NUMBER.fullmatch(token_column):
        return _normalize_name(token_column) in fields
    has_token = any(field in _TOKEN_HEADERS for field in fields)
    return has_token and any(field in (*_LABEL_HEADERS, *SENTENCE_HEADERS) for field in fields)


def _find_index_column(sentences: list[list[list[str]]], width: int) -> int | None:
    """Return the last leading column that counts the rows. Only sentence ids may precede it."""
    sentences = [
        [row for row in sentence if len(row) == width and not _NON_TOKEN_FIELD.match(row[0])]
        for sentence in sentences
    ]
    sentences = list(filter(None, sentences))
    if all(len(rows) == 1 for rows in sentences):
        # A leading column of one-row sentences is an index only if a token and a label follow it.
        first_indices = {_parse_index(rows[0][0]) for rows in sentences}
        return 0 if width > 2 and first_indices == {1} else None
    index_column = None
    for column in range(width - 1):
        values_by_sentence = [[row[column] for row in rows] for rows in sentences]
        if _is_index(values_by_sentence):
            index_column = column
        elif index_column is not None or any(len(set(values)) > 1 for values in values_by_sentence):
            break
    return index_column


def _parse_index(value: str) -> int | None:
    match = re.fullmatch(INDEX_PATTERN, value)
    return int(match[1]) if match else None


def _is_index(values_by_sentence: list[list[str]]) -> bool:
    """Return whether the values count up from 0 or 1, in each sentence or through the file."""
    parsed = [_parse_index(value) for values in values_by_sentence for value in values]
    indices = np.array([index for index in parsed if index is not None])
    if len(indices) < MIN_REGULAR_FRACTION * len(parsed):
        return False
    is_successor = np.diff(indices, prepend=-2) == 1
    successor_count = int(is_successor.sum())
    if not successor_count or 2 * successor_count < len(parsed) - len(values_by_sentence):
        return False
    return bool(np.mean(is_successor | (indices <= 1)) >= MIN_REGULAR_FRACTION)
