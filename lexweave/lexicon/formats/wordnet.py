"""Read a WordNet 3.x database, in the format of its manual pages wndb(5) and senseidx(5)."""

import hashlib
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.errors import InputError
from lexweave.kernels.arrays import TEXT, compute_offsets
from lexweave.kernels.hashing import find_indices
from lexweave.lexicon.formats.wordnet_files import DATA_FILES, EXCEPTION_FILES, INDEX_FILES
from lexweave.lexicon.formats.wordnet_records import WordNetRecords
from lexweave.lexicon.morphology import list_english_rules
from lexweave.lexicon.network import (
    PART_OF_SPEECH_CODES,
    Inflections,
    IrregularForms,
    Network,
    Relation,
    RelationTable,
    SenseTable,
    SynsetTable,
)

_SYNSET_TYPE_DIGITS = {"n": 1, "v": 2, "a": 3, "r": 4, "s": 5}
_ADJECTIVE_MARKER = r"\((a|p|ip)\)"
# The lexicographer files, by number. Debian's copy has no `lexnames` that lists them.
_NOUN_FILES = """Tops act animal artifact attribute body cognition communication event feeling food
    group location motive object person phenomenon plant possession process quantity relation
    shape state substance time"""
_VERB_FILES = """body change cognition communication competition consumption contact creation
    emotion motion perception possession social stative weather"""
SUPERSENSES = (
    *("adj.all", "adj.pert", "adv.all"),
    *(f"noun.{name}" for name in _NOUN_FILES.split()),
    *(f"verb.{name}" for name in _VERB_FILES.split()),
    "adj.ppl",
)
_POINTER_RELATIONS = {
    symbol: relation
    for relation, symbols in {
        Relation.HYPERNYM: "@",
        Relation.HYPONYM: "~",
        Relation.INSTANCE_HYPERNYM: "@i",
        Relation.INSTANCE_HYPONYM: "~i",
        Relation.HOLONYM: "#m #s #p",
        Relation.MERONYM: "%m %s %p",
        Relation.ANTONYM: "!",
        Relation.SIMILAR: "&",
        Relation.DERIVATION: "+ <",
        Relation.PERTAINYM: "\\",
        Relation.ATTRIBUTE: "=",
        Relation.ENTAILMENT: "*",
        Relation.CAUSE: ">",
        Relation.SEE_ALSO: "^",
        Relation.VERB_GROUP: "$",
        Relation.TOPIC: ";c",
        Relation.TOPIC_MEMBER: "-c",
    }.items()
    for symbol in symbols.split()
}


class _SynsetWords(NamedTuple):
    """The words that the lines of the data files list."""

    #: int64 (synset_count + 1,). Synset i has the words offsets[i]:offsets[i + 1].
    offsets: np.ndarray
    #: Columns of shape (word_count,). A lexical id has two digits.
    synsets: np.ndarray
    spellings: pa.Array
    lexical_ids: pa.Array


def _parse_hexadecimal(text: str) -> int:
    return int.from_bytes(bytes.fromhex(text.zfill(4)[:8]), "big")


def _format_digits(numbers: np.ndarray, width: int = 2) -> pa.Array:
    return pc.ascii_lpad(pa.array(numbers).cast(TEXT), width, "0")


def _join_columns(separator: str, *columns: Any) -> pa.Array:
    return pc.binary_join_element_wise(*columns, pa.scalar(separator, TEXT))


def _find_integers(queries: np.ndarray, known: np.ndarray) -> np.ndarray:
    return find_indices(pa.array(queries), pa.array(known))


def parse_wordnet(directory: str, files: dict[str, bytes]) -> Network:
    """Build the network from `files`, the result of `read_database`. `directory` is for errors."""
    data = WordNetRecords(directory, files, DATA_FILES)
    if not len(data.indices):
        raise InputError(f"{directory}: this WordNet has no synsets.")
    # Pointers and index entries identify a synset by its file and its byte offset.
    addresses = data.file_indices << 32 | data.parse_integers(data.indices, 0)
    words = _read_words(data)
    relations = _read_pointers(data, addresses, np.diff(words.offsets), words.offsets)
    synset_types = data.decode_fields(data.indices, 2, _SYNSET_TYPE_DIGITS.__getitem__)
    is_head_link = synset_types[relations.sources] == _SYNSET_TYPE_DIGITS["s"]
    is_head_link &= relations.types == Relation.SIMILAR
    heads = np.full(len(addresses), -1, np.int32)
    heads[relations.sources[is_head_link]] = relations.targets[is_head_link]
    file_numbers = data.parse_integers(data.indices, 1)
    data.check_records(data.indices, file_numbers < len(SUPERSENSES), "no such lexicographer file")
    keys = _format_sense_keys(words, synset_types, file_numbers, heads)

    lemmas = pc.unique(words.spellings).sort()
    word_lemmas = find_indices(words.spellings, lemmas).astype(np.int64)
    word_ranks = _read_ranks(directory, files, lemmas, addresses, word_lemmas << 32 | words.synsets)
    data.check_records(words.synsets, word_ranks > 0, "a word of this synset is not in the index")
    # A synset may list a word twice, in upper and lower case. That is one sense.
    sort_keys = word_lemmas << 20 | data.file_indices[words.synsets] << 16 | word_ranks
    _, sense_words, word_senses = np.unique(sort_keys, return_index=True, return_inverse=True)
    senses = SenseTable(
        keys=keys.take(sense_words),
        lemmas=word_lemmas[sense_words].astype(np.int32),
        synsets=words.synsets[sense_words].astype(np.int32),
        counts=np.bincount(word_senses, _read_counts(directory, files, keys)).astype(np.int32),
        ranks=word_ranks[sense_words].astype(np.int32),
    )
    # The extra element maps word -1 to sense -1.
    word_senses = np.append(word_senses, -1).astype(np.int32)
    relations = relations._replace(
        source_senses=word_senses[relations.source_senses],
        target_senses=word_senses[relations.target_senses],
    )
    glosses = pc.binary_join(pc.list_slice(data.sections, 1), pa.scalar("", TEXT))
    synsets = SynsetTable(
        names=_format_synset_names(data, words, word_ranks),
        parts_of_speech=data.file_indices.astype(np.uint8),
        supersenses=pa.array(SUPERSENSES, TEXT).take(file_numbers),
        glosses=pc.ascii_trim_whitespace(glosses),
        heads=heads,
    )
    inflections = Inflections(_read_exceptions(directory, files), list_english_rules())
    digest = hashlib.sha256(b"".join(files.values())).hexdigest()
    return Network(lemmas, senses, synsets, relations, inflections, digest)


def _read_words(data: WordNetRecords) -> _SynsetWords:
    word_counts = data.decode_fields(data.indices, 3, _parse_hexadecimal)
    data.check_records(data.indices, word_counts > 0, "a synset has no word")
    synsets, positions = data.enumerate_items(word_counts)
    spellings = data.get_fields(synsets, 4 + 2 * positions)
    spellings = pc.utf8_lower(pc.replace_substring_regex(spellings, _ADJECTIVE_MARKER, ""))
    lexical_ids = data.decode_fields(synsets, 5 + 2 * positions, _parse_hexadecimal)
    return _SynsetWords(
        compute_offsets(word_counts), synsets, spellings, _format_digits(lexical_ids)
    )


def _format_sense_keys(
    words: _SynsetWords, synset_types: np.ndarray, file_numbers: np.ndarray, heads: np.ndarray
) -> pa.Array:
    """Return each word's `lemma%type:file:id:head:head_id`. The arrays are (synset_count,)."""
    head_words = pa.array(words.offsets[heads], mask=heads < 0).take(words.synsets)
    return _join_columns(
        ":",
        _join_columns("%", words.spellings, _format_digits(synset_types[words.synsets], 1)),
        _format_digits(file_numbers[words.synsets]),
        words.lexical_ids,
        words.spellings.take(head_words).fill_null(""),
        words.lexical_ids.take(head_words).fill_null(""),
    )


def _format_synset_names(
    data: WordNetRecords, words: _SynsetWords, word_ranks: np.ndarray
) -> pa.Array:
    """Name each synset after the sense of its first word, as in `dog.n.01`."""
    first_words = words.offsets[:-1]
    type_letters = data.get_fields(data.indices, 2)
    ranks = _format_digits(word_ranks[first_words])
    return _join_columns(".", words.spellings.take(first_words), type_letters, ranks)


def _read_pointers(
    data: WordNetRecords, addresses: np.ndarray, word_counts: np.ndarray, word_offsets: np.ndarray
) -> RelationTable:
    """Return the relations, with indices of the data files' words in place of sense indices."""
    sources, pointer_indices = data.enumerate_items(
        data.parse_integers(data.indices, 4 + 2 * word_counts)
    )
    positions = 5 + 2 * word_counts[sources] + 4 * pointer_indices
    types = data.decode_fields(
        sources, positions, lambda symbol: _POINTER_RELATIONS.get(symbol, Relation.OTHER)
    )
    parts_of_speech = data.decode_fields(sources, positions + 2, PART_OF_SPEECH_CODES.__getitem__)
    targets = _find_integers(
        parts_of_speech << 32 | data.parse_integers(sources, positions + 1), addresses
    )
    data.check_records(sources, targets >= 0, "a relation points to no synset")
    word_numbers = np.divmod(data.decode_fields(sources, positions + 3, _parse_hexadecimal), 256)
    word_columns = []
    for synsets, numbers in zip((sources, targets), word_numbers, strict=True):
        data.check_records(sources, numbers <= word_counts[synsets], "a relation points to no word")
        word_columns.append(np.where(numbers > 0, word_offsets[synsets] + numbers - 1, -1))
    return RelationTable(sources.astype(np.int32), targets, types.astype(np.uint8), *word_columns)


def _read_ranks(
    directory: str,
    files: dict[str, bytes],
    lemmas: pa.Array,
    addresses: np.ndarray,
    words: np.ndarray,
) -> np.ndarray:
    """Return the rank of each word, given as `lemma << 32 | synset`, or 0 if it has none."""
    index = WordNetRecords(directory, files, INDEX_FILES)
    sense_counts = index.parse_integers(index.indices, 2)
    entries, sense_positions = index.enumerate_items(sense_counts)
    offsets = index.parse_integers(
        entries, (index.field_counts - sense_counts)[entries] + sense_positions
    )
    synsets = _find_integers(index.file_indices[entries] << 32 | offsets, addresses)
    index.check_records(entries, synsets >= 0, "a sense points to no synset")
    entry_lemmas = find_indices(index.get_fields(index.indices, 0), lemmas).astype(np.int64)[
        entries
    ]
    return np.append(sense_positions + 1, 0)[_find_integers(words, entry_lemmas << 32 | synsets)]


def _read_counts(directory: str, files: dict[str, bytes], keys: pa.Array) -> np.ndarray:
    # The count is the third field of `cntlist.rev`, and the fourth of `index.sense`.
    name, count_field = ("cntlist.rev", 2) if "cntlist.rev" in files else ("index.sense", 3)
    counts = WordNetRecords(directory, files, [name])
    counted_keys = pc.replace_substring_regex(
        counts.get_fields(counts.indices, 0), _ADJECTIVE_MARKER, ""
    )
    words = find_indices(counted_keys, keys)
    return np.bincount(
        words + 1, counts.parse_integers(counts.indices, count_field), len(keys) + 1
    )[1:]


def _read_exceptions(directory: str, files: dict[str, bytes]) -> IrregularForms:
    exceptions = WordNetRecords(directory, files, EXCEPTION_FILES)
    lines, lemma_indices = exceptions.enumerate_items(exceptions.field_counts - 1)
    return IrregularForms(
        forms=exceptions.get_fields(lines, 0),
        lemmas=exceptions.get_fields(lines, lemma_indices + 1),
        parts_of_speech=exceptions.file_indices[lines].astype(np.uint8),
    )
