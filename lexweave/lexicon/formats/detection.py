"""Detect the format of a network's file, and raise an error if it is ambiguous."""

import contextlib
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.errors import InputError
from lexweave.graphlib.formats.edge_files import EdgeReader
from lexweave.io.paths import InputFile
from lexweave.io.table_reader import is_typed_table
from lexweave.io.text import read_lines
from lexweave.kernels.arrays import to_numpy
from lexweave.lexicon.formats.concepts import is_concept_table
from lexweave.lexicon.formats.lines import match_pattern
from lexweave.lexicon.formats.mythes import is_mythes
from lexweave.lexicon.formats.roget import is_roget
from lexweave.lexicon.formats.skos import is_skos
from lexweave.lexicon.formats.synonyms import MAX_TITLE_LINES, has_synonym_header
from lexweave.lexicon.network import RELATION_NAMES

_RELATION = "|".join(name.replace("_", "[-_ ]") for name in ("synonym", *RELATION_NAMES))
_WEIGHT = r"[-+]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?|\{[^{}]*\}"
_SOURCE_NAME = r"(?i)\b(src|source|from(nodeid)?|(node|id)_?1)\b"
_TARGET_NAME = r"(?i)\b(dst|target|to(nodeid)?|dest(ination)?|(node|id)_?2)\b"
_EDGE_COLUMN_NAMES = ("src", "source", "from", "fromnodeid", "node1", "node_1", "id1", "id_1")
_EDGE_DELIMITERS = "\t;|,"


def detect_signature(file: InputFile, head: str) -> str | None:
    """Return the format that the extension or the start `head` of `file` identifies, if any."""
    if is_skos(file, head) and "<Lexical" not in head:
        return "skos"
    if file.extension == ".xml" or head.lstrip().startswith(("<?xml", "<!", "<Lexical")):
        return "lmf"
    if is_mythes(head):
        return "mythes"
    return "roget" if is_roget(head) else None


def detect_table_format(file: InputFile, encoding: str, header: bool | None) -> str:
    """Return "concepts", "edges" or "synonyms" for a file that has no signature."""
    if file.extension == ".idx":
        raise InputError(f"{file}: is the index of a MyThes thesaurus. Name its .dat file.")
    if is_typed_table(file):
        return "concepts" if is_concept_table(file, encoding, header) else "edges"
    lines = read_lines(file, encoding)
    first_lines = lines.filter(match_pattern(lines, r"\S"))[:MAX_TITLE_LINES]
    # A synonym list is no table, so the table reader sees only files that may have a header.
    has_concept = match_pattern(first_lines, r"(?i)\bconcept(_id)?\b")
    has_concept_names = has_concept & match_pattern(
        first_lines, r"(?i)\b(label|term|parent(_id)?)\b"
    )
    if has_concept_names.any() and is_concept_table(file, encoding, header):
        return "concepts"
    reader = EdgeReader(encoding, header)
    has_edge_names = match_pattern(first_lines, _SOURCE_NAME) & match_pattern(
        first_lines, _TARGET_NAME
    )
    if has_edge_names.any() and _has_edge_header(file, reader):
        return "edges"
    has_solr_mapping = to_numpy(pc.match_substring(lines, "=>")).any()
    if has_solr_mapping or (header is not False and has_synonym_header(first_lines)):
        return "synonyms"
    return _classify_lines(file, lines, reader)


def _has_edge_header(file: InputFile, reader: EdgeReader) -> bool:
    with contextlib.suppress(InputError):
        edge_format = reader.detect_format(file)
        dialect = edge_format and edge_format.dialect
        return bool(dialect and dialect.find_column(*_EDGE_COLUMN_NAMES) is not None)
    return False


def _classify_lines(file: InputFile, lines: pa.Array, reader: EdgeReader) -> str:
    """Distinguish an edge list from a synonym list, by the third field of every line.

    A line of two words reads the same either way. The file is an edge list if every line has
    three fields, with a weight or a relation. It is a synonym list if most lines of three or more
    fields have neither. Anything between is ambiguous.
    """
    line_indices = np.flatnonzero(match_pattern(lines, r"^\s*([^#%\s]|%[^%\s])"))
    lines = lines.take(line_indices)
    has_three_fields, starts_as_edge, is_edge = np.zeros((3, len(lines)), bool)
    for separator in f"{_EDGE_DELIMITERS} ":
        applies = to_numpy(pc.match_substring(lines, separator))
        if separator == " ":
            # A comma between digits may be a decimal mark, unless the file declares a delimiter.
            delimiters = r"[;|\t]|\D,|,\D" if file.format == "auto" else f"[{_EDGE_DELIMITERS}]"
            applies = applies & ~match_pattern(lines, delimiters)
        long_pattern, edge_pattern, delimiter = _build_patterns(separator)
        long_lines = np.flatnonzero(applies)[match_pattern(lines.filter(applies), long_pattern)]
        edges = long_lines[
            match_pattern(lines.take(long_lines), f"{edge_pattern}({delimiter}|\\s*$)")
        ]
        has_three_fields[long_lines], starts_as_edge[edges] = True, True
        is_edge[edges] |= match_pattern(lines.take(edges), f"{edge_pattern}({delimiter}|\\s)*$")
    if not starts_as_edge.any() or 2 * starts_as_edge.sum() < has_three_fields.sum():
        return "synonyms"
    other_lines = np.flatnonzero(~is_edge & match_pattern(lines, f"[^\\s{_EDGE_DELIMITERS}]"))
    if len(other_lines) and other_lines[0] < np.argmax(is_edge):
        other_lines = other_lines[line_indices[other_lines] >= _count_header_lines(file, reader)]
    if not len(other_lines):
        return "edges"
    edge_line, other_line = np.argmax(starts_as_edge), other_lines[0]
    raise InputError(
        f"{file}:{line_indices[other_line] + 1}: {lines[other_line].as_py()[:40]!r} is not two "
        f"words and a weight or relation, but line {line_indices[edge_line] + 1}, "
        f"{lines[edge_line].as_py()[:40]!r}, starts as such an edge. "
        "Pass --network-format edges or --network-format synonyms."
    )


def _build_patterns(separator: str) -> tuple[str, str, str]:
    """Return patterns for the start of a line of three fields, of an edge, and for a delimiter."""
    if separator == " ":
        field, delimiter = r"\S+", r"\s+"
    else:
        escaped = re.escape(separator) if separator != "\t" else r"\t"
        field, delimiter = f'(?:"[^"]*"|[^{escaped}]+)', f" *{escaped} *"
    # With commas between fields, `1,5` is two fields.
    weight = _WEIGHT.replace("[.,]", r"\.") if separator == "," else _WEIGHT
    label_third = f'{field}{delimiter}"?({weight}|{_RELATION})"?'
    label_second = f'"?({_RELATION})"?{delimiter}{field}'
    # Other names of relations are common words, which may start a line of synonyms.
    label_first = f'"?(syn|ant|hyper|hyp)o?nym"?{delimiter}{field}{delimiter}{field}'
    return (
        f"^\\s*{field}{delimiter}{field}{delimiter}[^\\s{_EDGE_DELIMITERS}]",
        f"(?i)^\\s*({field}{delimiter}({label_third}|{label_second})|{label_first})",
        delimiter,
    )


def _count_header_lines(file: InputFile, reader: EdgeReader) -> int:
    """Return the number of lines of title and header that the edge reader finds."""
    with contextlib.suppress(InputError):
        edge_format = reader.detect_format(file)
        if edge_format and edge_format.dialect:
            return edge_format.dialect.skipped_line_count
    return 0
