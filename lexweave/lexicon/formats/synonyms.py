"""Read a list with a word and its synonyms on each line, including Solr's synonym format."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.errors import InputError
from lexweave.io.paths import InputFile
from lexweave.io.table_reader import is_typed_table
from lexweave.io.task_log import record_skipped_line
from lexweave.io.text import read_lines
from lexweave.kernels.arrays import TEXT
from lexweave.lexicon.formats.headwords import SYNONYM, MeaningTable
from lexweave.lexicon.formats.lines import match_pattern, split_fields
from lexweave.lexicon.network import PartOfSpeech

_DELIMITER = r"[\t;,|]|:\s|=>"
_WORD_NAME = "(word|headword|lemma|term)"
_HEADER = rf"(?i)^\W*({_WORD_NAME}\W+synonyms?([\W\d_]|synonym)*|synonyms\W+{_WORD_NAME}\W*)$"
_HEADER_WITH_OTHER_COLUMNS = rf"(?i)^(.*\W)?{_WORD_NAME}\W+synonyms?\W"
MAX_TITLE_LINES = 10
#: Unicode noncharacters that replace escaped delimiters while a line is split.
_PLACEHOLDERS = {character: chr(0xFDD0 + i) for i, character in enumerate("\\,=#;|:\t")}
_QUOTED_FIELD = r'(^|[\t;,|]) *"([^"]*[\t;,|:][^"]*)"'
#: A delimiter that is not inside a number such as `1,800`.
_PROBABLE_DELIMITER = r"[\t;|]|:\s|=>|\D,|,\D"
#: A delimiter that cannot be part of a word in a line of words and spaces.
_CERTAIN_DELIMITER = r"\t|=>|[\pL\pM\pN][,;:] |^[^ ]*\pL[,;|]\pL[^ ]*$"


def has_synonym_header(lines: pa.Array) -> bool:
    return bool(match_pattern(lines[:MAX_TITLE_LINES], _HEADER).any())


def _count_header_lines(
    file: InputFile, lines: pa.Array, line_numbers: np.ndarray, header: bool | None
) -> int:
    """Return the number of `lines` of title and header. A line with a synonym is no title."""
    is_undecided = header is None and not has_synonym_header(lines)
    if is_undecided and match_pattern(lines[:1], _HEADER_WITH_OTHER_COLUMNS).any():
        raise InputError(
            f"{file}:{line_numbers[0]}: {lines[0].as_py()[:60]!r} may be a header with columns "
            "that are not synonyms. Remove those, or pass --header or --no-header to read them all."
        )
    if header is False or not has_synonym_header(lines):
        return int(bool(header))
    header_index = int(np.argmax(match_pattern(lines[:MAX_TITLE_LINES], _HEADER)))
    is_header_delimited = re.search(_DELIMITER, lines[header_index].as_py())
    line_indices, _ = split_fields(
        lines[:header_index], _DELIMITER if is_header_delimited else r"\s+"
    )
    if header is None and len(line_indices) > len(np.unique(line_indices)):
        raise InputError(
            f"{file}:{line_numbers[header_index]}: {lines[header_index].as_py()[:40]!r} may be a "
            "header, but a line above it may list synonyms. Pass --header to skip the lines up to "
            "it, or --no-header to read them all."
        )
    return header_index + 1


def _detect_delimiters(file: InputFile, lines: pa.Array, line_numbers: np.ndarray) -> bool:
    """Return True if delimiters separate the terms, and False if spaces do."""
    has_delimiter = match_pattern(lines, _DELIMITER)
    is_spaced = ~has_delimiter & match_pattern(lines, r"\S +\S")
    if not is_spaced.any() and match_pattern(lines, _PROBABLE_DELIMITER).any():
        return True
    if file.format in ("csv", "tsv") and has_delimiter.any():
        return True
    is_delimited = match_pattern(lines, _CERTAIN_DELIMITER)
    if not is_delimited.any():
        # In a long list of words and spaces, a few words are punctuation or contain it.
        is_delimited = match_pattern(lines, _PROBABLE_DELIMITER)
        if 100 * is_delimited.sum() <= is_spaced.sum():
            return not match_pattern(lines, r"\S +\S").any()
    spaced_row, delimited_row = np.argmax(is_spaced), np.argmax(is_delimited)
    raise InputError(
        f"{file}:{line_numbers[spaced_row]}: {lines[spaced_row].as_py()[:40]!r} may be one term "
        f"or several, since line {line_numbers[delimited_row]}, "
        f"{lines[delimited_row].as_py()[:40]!r}, has a delimiter. "
        "Pass --network-format delimited-synonyms or --network-format spaced-synonyms."
    )


def _protect_quoted_delimiters(lines: pa.Array) -> pa.Array:
    """Replace the delimiters inside each quoted field with placeholders."""
    translation = str.maketrans(_PLACEHOLDERS)
    has_quoted_delimiter = match_pattern(lines, _QUOTED_FIELD)
    protected = [
        re.sub(
            r'(^|[\t;,|]) *"([^"]*)"',
            lambda match: match[1] + match[2].translate(translation),
            line,
        )
        for line in lines.filter(has_quoted_delimiter).to_pylist()
    ]
    return pc.replace_with_mask(lines, pa.array(has_quoted_delimiter), pa.array(protected, TEXT))


def read_synonyms(
    file: InputFile, encoding: str, header: bool | None, is_delimited: bool | None = None
) -> MeaningTable:
    """Read one meaning from each line.

    If `is_delimited`, a term may contain spaces; if False, spaces separate terms; None detects it.
    """
    if is_typed_table(file):
        raise InputError(
            f"{file}: is {file.format}, and a synonym list is text. Check --network-format."
        )
    lines = read_lines(file, encoding)
    line_numbers = np.flatnonzero(match_pattern(lines, r"^\s*[^#\s]")) + 1
    lines = lines.take(line_numbers - 1)
    header_line_count = _count_header_lines(file, lines, line_numbers, header)
    for index in range(header_line_count - 1):
        record_skipped_line(f"{file}:{line_numbers[index]}", lines[index].as_py())
    # Under the header `word,synonyms`, a quoted field is a list of terms.
    has_list_field = match_pattern(lines[:header_line_count], r"(?i)\bsynonyms\b").any()
    lines, line_numbers = lines[header_line_count:], line_numbers[header_line_count:]
    # Solr escapes a delimiter that is part of a term.
    for character, placeholder in _PLACEHOLDERS.items():
        lines = pc.replace_substring(lines, f"\\{character}", placeholder)
    if is_delimited is None:
        is_delimited = _detect_delimiters(file, lines, line_numbers)
    if is_delimited:
        lines = lines if has_list_field else _protect_quoted_delimiters(lines)
        lines = pc.replace_substring(lines, '"', "")
    line_indices, terms = split_fields(lines, _DELIMITER if is_delimited else r"[ \t]+")
    for character, placeholder in _PLACEHOLDERS.items():
        terms = pc.replace_substring(terms, placeholder, character)
    has_synonym = np.bincount(line_indices)[line_indices] > 1
    if not has_synonym.any():
        raise InputError(
            f"{file}: not a network, since no line has a word and a synonym. Name WN-LMF, Roget's "
            "text, MyThes, a synonym list or an edge list."
        )
    used_lines, line_indices = np.unique(line_indices[has_synonym], return_inverse=True)
    relation_types, parts_of_speech = (
        np.full(len(line_indices), SYNONYM),
        np.full(len(used_lines), PartOfSpeech.UNKNOWN),
    )
    return MeaningTable(terms.filter(has_synonym), line_indices, relation_types, parts_of_speech)
