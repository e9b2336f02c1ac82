"""Decide whether an input of `tag` is raw text or tokens. Raise an error if it could be either."""

import re

from lexweave.errors import InputError
from lexweave.io.columns import find_column
from lexweave.io.paths import InputFile
from lexweave.tagging.config import TaggerConfig
from lexweave.tagging.formats.column_layout import MIN_REGULAR_FRACTION, ColumnLayout
from lexweave.tagging.formats.record_columns import (
    TOKEN_KEYS,
    find_list_column,
    has_data_column,
    read_column_types,
)
from lexweave.tagging.formats.sequences import SequenceReader
from lexweave.tokenization.scripts import UNSPACED, mark_words

_COLUMN_EXTENSIONS = (".conll", ".conllu", ".conllup", ".iob", ".iob2", ".bio")
_PUNCTUATION = "[.,!?。、\uff0c\uff01\uff1f]"
#: A treebank's token may be a compound that the dictionary splits, but few have this many words.
_MIN_SENTENCE_WORDS = 3
_MAX_COMPOUND_FRACTION = 0.2


def is_raw_text(
    file: InputFile, reader: SequenceReader, config: TaggerConfig, is_text_requested: bool
) -> bool:
    """Return whether the model `config` must read `file` as documents, and not with `reader`.

    `is_text_requested` is True if the user gave `--text-column` or `--input-format text`.
    """
    file_format = reader.detect_format(file)
    if reader.token_column or file_format == "crfsuite":
        return False
    if file_format == "records":
        return _has_text_column(file, reader, is_text_requested)
    if file.format == "conll":
        return False
    if file.format in ("text", "wiki") or (file.format in ("csv", "tsv") and is_text_requested):
        return True
    layout = reader.detect_layout(file)
    if not layout.sample_sentences:
        return True
    has_text_header = reader.text_column.lower() in _get_first_row(layout)
    if layout.is_conllu or (layout.names and not has_text_header):
        return False
    if layout.width > 1 and has_text_header and file.format != "auto":
        return True
    return _has_text_rows(file, layout, reader, config)


def _get_first_row(layout: ColumnLayout) -> list[str]:
    return list(layout.names) or [field.lower() for field in layout.sample_rows[0]]


def _has_text_column(file: InputFile, reader: SequenceReader, is_text_requested: bool) -> bool:
    """Return whether records are documents with a text column, which the reader of DOCS takes."""
    types = read_column_types(file, reader.encoding)
    has_text = find_column(list(types), reader.text_column) is not None
    if is_text_requested:
        return has_text or not has_data_column(types)
    if has_text:
        return not find_list_column(types, ["tokens"])
    return not (find_column(list(types), *TOKEN_KEYS) or has_data_column(types))


def _has_text_rows(
    file: InputFile, layout: ColumnLayout, reader: SequenceReader, config: TaggerConfig
) -> bool:
    """Distinguish text from columns, which have one width and may end with the model's labels."""
    rows = [row for row in layout.sample_rows if len(row) == layout.width]
    is_regular = len(rows) > 1 and len(rows) >= MIN_REGULAR_FRACTION * len(layout.sample_rows)
    token_column = layout.get_token_column(file, None)
    extra_column_count = layout.width - token_column - 1 - config.column_count

    labels = {*config.scheme.labels, *config.scheme.get_output_labels()}
    labels |= set(map(str, range(len(reader.label_names))))
    last_fields = [row[-1] for row in rows]
    known_count = sum(field in labels for field in last_fields)
    # Lines of text end in `?` too.
    counts_unknown = known_count > 0 or (is_regular and extra_column_count == 1)
    unknown_count = last_fields.count(reader.unknown_label) if counts_unknown else 0
    if 2 * (known_count + unknown_count) > len(rows):
        if extra_column_count > 0:
            return False
        if config.column_count and known_count == len(rows):
            raise InputError(
                f"{file}: has labels where the model needs {config.column_count} more columns."
            )
    if file.extension in _COLUMN_EXTENSIONS or reader.label_column:
        return False
    if file.format == "csv" and layout.width == 1:
        return True
    if not is_regular or _get_first_row(layout) == [reader.text_column.lower()]:
        return True
    if config.column_count:
        return extra_column_count < 0
    if extra_column_count == 0:
        return _has_sentence_lines(file, layout, [row[token_column] for row in rows])
    if _has_token_groups(layout) and len(layout.sample_sentences) > 1:
        raise _create_ambiguity_error(file, f"{layout.width} CoNLL columns with other labels")
    return True


def _has_token_groups(layout: ColumnLayout) -> bool:
    """Return whether blank lines end groups of several rows, as they end CoNLL sentences."""
    groups = layout.sample_sentences
    return 2 * sum(len(rows) > 1 for rows in groups) >= len(groups)


def _has_sentence_lines(file: InputFile, layout: ColumnLayout, values: list[str]) -> bool:
    """Return whether `values`, one for each line, are sentences and not tokens."""
    sentence_fraction = sum(map(_is_sentence, values)) / len(values)
    if sentence_fraction > 0.5:
        return True
    has_punctuation_line = any(re.fullmatch(_PUNCTUATION, value) for value in values)
    has_boundaries = (
        layout.has_blank_line or has_punctuation_line or layout.index_column is not None
    )
    if sentence_fraction <= _MAX_COMPOUND_FRACTION and has_boundaries and _has_token_groups(layout):
        return False
    raise _create_ambiguity_error(file, "one-column CoNLL, with a token on each line,")


def _is_sentence(value: str) -> bool:
    if value.isascii():
        return " " in value
    import regex

    value = value[:200]
    if " " in value or regex.search(f"[{UNSPACED}]{_PUNCTUATION}", value):
        return True
    return mark_words(value, " ").count(" ") + 1 >= _MIN_SENTENCE_WORDS


def _create_ambiguity_error(file: InputFile, alternative: str) -> InputError:
    return InputError(
        f"{file}: could be {alternative} or raw text. Pass --input-format conll or "
        "--input-format text."
    )
