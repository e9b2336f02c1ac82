"""Read a MyThes thesaurus, as LibreOffice uses: `word|n`, then n lines of `(part)|term|term`."""

import codecs
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.errors import InputError
from lexweave.io.paths import InputFile
from lexweave.io.text import read_lines
from lexweave.kernels.arrays import to_numpy
from lexweave.kernels.hashing import intern_keys
from lexweave.lexicon.builder import mark_run_starts
from lexweave.lexicon.formats.headwords import SYNONYM, MeaningTable
from lexweave.lexicon.formats.lines import extract_group, match_pattern, split_fields
from lexweave.lexicon.network import PartOfSpeech, Relation

_START = re.compile(r"\s*(?:([\w-]+)\s*\n)?\s*[^|\n]*\|\d+\s*\n[^\n]*\|(?!\d+\s*\n)")
_ENTRY = r"^[^|]*\|\d+\s*$"
_NOTE = r"\s*\([^()]*\)"
_PART_OF_SPEECH_PATTERNS = {
    PartOfSpeech.ADVERB: "adv",
    PartOfSpeech.ADJECTIVE: "adj",
    PartOfSpeech.VERB: "verb",
    PartOfSpeech.NOUN: "noun|nom|subst",
}
_NOTE_RELATIONS = {
    "generic term": Relation.HYPERNYM,
    "oberbegriff": Relation.HYPERNYM,
    "unterbegriff": Relation.HYPONYM,
    "similar term": Relation.SIMILAR,
    "related term": Relation.SEE_ALSO,
    **dict.fromkeys(("antonym", "antonyme", "antónimo", "gegenteil"), Relation.ANTONYM),
}


def is_mythes(head: str) -> bool:
    return bool(_START.match(head))


def read_mythes(file: InputFile, head: str, encoding: str) -> MeaningTable:
    """`head` is the start of the file, whose first line declares its encoding."""
    start = _START.match(head)
    if not start:
        raise InputError(
            f"{file}:1: expected a MyThes entry `word|count` and its meanings. "
            "Check --network-format."
        )
    if start[1] and encoding == "utf-8":
        encoding = start[1].lower().removeprefix("microsoft-")
        try:
            codecs.lookup(encoding)
        except LookupError:
            raise InputError(
                f"{file}:1: no text encoding is named {start[1]!r}. Name it with --encoding."
            ) from None
    lines = read_lines(file, encoding)
    line_indices = np.flatnonzero(match_pattern(lines, r"\S"))[bool(start[1]) :]
    lines = lines.take(line_indices)
    is_entry = _mark_entry_lines(file, lines, line_indices)
    headwords = pc.utf8_trim_whitespace(extract_group(lines.filter(is_entry), r"^(?P<word>[^|]*)"))
    headwords = headwords.take((np.cumsum(is_entry) - 1)[~is_entry])
    lines = lines.filter(~is_entry)
    labels = extract_group(lines, r"^(?P<part>[^|]*)")
    parts_of_speech = np.full(len(lines), PartOfSpeech.UNKNOWN)
    for part_of_speech, pattern in _PART_OF_SPEECH_PATTERNS.items():
        parts_of_speech[match_pattern(labels, rf"(?i)^\W*({pattern})")] = part_of_speech

    term_lists = pc.replace_substring_regex(lines, r"^[^|]*", "", max_replacements=1)
    meaning_indices, terms = split_fields(
        pc.binary_join_element_wise(headwords, term_lists, pa.scalar("", term_lists.type)), r"\|"
    )
    notes, note_ids = intern_keys(pc.utf8_lower(extract_group(terms, r"\((?P<note>[^()]*)\)$")))
    relation_types = np.array([_NOTE_RELATIONS.get(note, SYNONYM) for note in notes.to_pylist()])[
        note_ids
    ]
    plain_terms = pc.utf8_trim_whitespace(pc.replace_substring_regex(terms, _NOTE, ""))
    relation_types[mark_run_starts(meaning_indices)] = SYNONYM
    used_meanings, meaning_indices = np.unique(meaning_indices, return_inverse=True)
    return MeaningTable(
        pc.if_else(pc.equal(plain_terms, ""), terms, plain_terms),
        meaning_indices,
        relation_types,
        parts_of_speech[used_meanings],
    )


def _mark_entry_lines(file: InputFile, lines: pa.Array, line_indices: np.ndarray) -> np.ndarray:
    """Return a mask of the `word|count` lines, and check that `count` meanings follow each."""
    # `(noun)|12` is a meaning of "twelve".
    is_entry = match_pattern(lines, _ENTRY) & ~match_pattern(lines, r"^(\([^|]*\)|-)\|")
    entries = np.flatnonzero(is_entry)
    declared_counts = to_numpy(
        extract_group(lines.take(entries), r"\|(?P<n>\d{1,9})").cast(pa.int64())
    )
    actual_counts = np.diff(entries, append=len(lines)) - 1
    is_entry_first = len(entries) and entries[0] == 0
    if not is_entry_first or (mismatches := np.flatnonzero(declared_counts != actual_counts)).size:
        bad_line = entries[mismatches[0]] if is_entry_first else 0
        raise InputError(
            f"{file}:{line_indices[bad_line] + 1}: {lines[bad_line].as_py()[:40]!r} is not "
            "followed by that many meanings. The file is damaged or truncated."
        )
    return is_entry
