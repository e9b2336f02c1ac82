"""Read Roget's Thesaurus of 1911, as Project Gutenberg publishes it.

The words between two semicolons are a synset. Its hypernym is the first synset of its paragraph,
whose hypernym is the first synset of its section: one part of speech under one head.
"""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.errors import InputError
from lexweave.io.paths import InputFile
from lexweave.io.text import read_lines
from lexweave.kernels.arrays import TEXT, join_to_bytes, to_numpy
from lexweave.kernels.hashing import find_indices
from lexweave.lexicon.builder import (
    NetworkBuilder,
    compute_ranks_in_runs,
    concatenate_relations,
    create_synset_relations,
)
from lexweave.lexicon.formats.lines import extract_group, match_pattern, split_fields
from lexweave.lexicon.network import PartOfSpeech, Relation, RelationTable

_HEAD = r"#\d+[a-z]?\."
_LABELS = pa.array(["N", "V", "Adj", "Adv", "Int", "Phr"], TEXT)
_LABEL = "|".join(_LABELS.to_pylist())
#: Applied in order, these leave a line for each head's title and for each paragraph.
_PARAGRAPH_REWRITES = (
    (r"(?s)\n[^\n]*End of (the )?Project Gutenberg.*", ""),
    (r"(?s)<--.*?-->", ""),
    (r"(?ms)^[ \t]*%.*?%[ \t]*$", ""),
    (r"\n(\S)", r" \1"),
    (rf"({_HEAD})", "\n\\1"),
    (rf"(--|\.|\]) *({_LABEL})\. ", "\\1\n\\2. "),
)
_ANNOTATIONS = r'\[[^\]]*\]|\{[^}]*\}|\([^)]*\)|<[^>]*>|"[^"]*"'
_REFERENCE_MARKS = r"&c\.? *((n|v|adj|adv)\b\.?)?|@?\b\d+[a-z]?\b|[|!*?]"
_TERM = r"^\pL[\pL' -]*$"
_MAX_TERM_WORDS = 4


def is_roget(head: str) -> bool:
    return bool(re.search(rf"(?m)^\s*{_HEAD}[^#]*?--\s*N\.", head))


class _Paragraphs(NamedTuple):
    """Columns of shape (paragraph_count,)."""

    texts: pa.Array
    heads: np.ndarray
    parts_of_speech: np.ndarray


class _Groups(NamedTuple):
    """The text between semicolons, as columns of shape (synset_count,)."""

    texts: pa.Array
    paragraphs: np.ndarray
    heads: np.ndarray
    parts_of_speech: np.ndarray


def read_roget(file: InputFile, encoding: str) -> NetworkBuilder:
    """Read the thesaurus. The supersense of a synset is the title of its head."""
    titles, paragraphs = _split_paragraphs(read_lines(file, encoding))
    plain_texts = pc.replace_substring_regex(
        paragraphs.texts, rf"^({_LABEL})\.|{_ANNOTATIONS}", " "
    )
    paragraph_indices, group_texts = split_fields(plain_texts, "[;:]")
    group_indices, terms = _split_terms(group_texts)
    if not len(terms):
        raise InputError(f"{file}: looks like Roget's Thesaurus, but no head lists any word.")
    used_groups, term_synsets = np.unique(group_indices, return_inverse=True)
    paragraph_indices = paragraph_indices[used_groups]
    groups = _Groups(
        group_texts.take(used_groups),
        paragraph_indices,
        paragraphs.heads[paragraph_indices],
        paragraphs.parts_of_speech[paragraph_indices],
    )
    topics = pc.replace_substring_regex(titles, rf"{_ANNOTATIONS}|--.*", " ")
    topics = pc.utf8_trim(pc.replace_substring_regex(pc.utf8_lower(topics), r"\W+", "_"), "_")
    # A word that is listed early in a section is central to it.
    rank_in_section = compute_ranks_in_runs(groups.heads, groups.parts_of_speech)
    return NetworkBuilder(
        spellings=terms,
        entry_synsets=term_synsets,
        priorities=rank_in_section[term_synsets] + compute_ranks_in_runs(term_synsets),
        parts_of_speech=groups.parts_of_speech,
        relations=_create_relations(titles, groups, rank_in_section),
        is_english=True,
        supersenses=topics.take(groups.heads),
    )


def _split_paragraphs(lines: pa.Array) -> tuple[pa.Array, _Paragraphs]:
    """Return the title of each head, and the paragraphs of the four parts of speech."""
    text = pa.array([join_to_bytes(lines, "\n")], TEXT)
    for pattern, replacement in _PARAGRAPH_REWRITES:
        text = pc.replace_substring_regex(text, pattern, replacement)
    _, texts = split_fields(text, "\n")
    is_title = match_pattern(texts, f"^{_HEAD}")
    heads = np.cumsum(is_title) - 1
    # A label such as `Adj.` applies until the next one.
    labels = find_indices(extract_group(texts, rf"^(?P<label>{_LABEL})\."), _LABELS)
    label_rows = np.maximum.accumulate(np.arange(len(labels)) * (is_title | (labels >= 0)))
    parts_of_speech = np.maximum(labels[label_rows], PartOfSpeech.NOUN)
    is_used = (heads >= 0) & ~is_title & (parts_of_speech <= PartOfSpeech.ADVERB)
    paragraphs = _Paragraphs(texts.filter(is_used), heads[is_used], parts_of_speech[is_used])
    return texts.filter(is_title), paragraphs


def _split_terms(group_texts: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """Return the index in `group_texts` of each term, and the terms."""
    plain_texts = pc.replace_substring_regex(group_texts, _REFERENCE_MARKS, ",")
    group_indices, terms = split_fields(plain_texts, r",|\.( |$)")
    terms = pc.replace_substring_regex(terms, r"\s+", " ")
    is_short = to_numpy(pc.count_substring(terms, " ")) < _MAX_TERM_WORDS
    is_term = is_short & match_pattern(terms, _TERM)
    return group_indices[is_term], terms.filter(is_term)


def _create_relations(
    titles: pa.Array, groups: _Groups, rank_in_section: np.ndarray
) -> RelationTable:
    """Return the hierarchy, the links between a head's sections, and the cross-references."""
    heads, parts_of_speech = groups.heads, groups.parts_of_speech
    synsets = np.arange(len(heads))
    rank_in_paragraph = compute_ranks_in_runs(groups.paragraphs)
    parents = synsets - np.where(rank_in_paragraph > 0, rank_in_paragraph, rank_in_section)
    section_starts = np.flatnonzero(rank_in_section == 0)
    head_starts = (synsets - compute_ranks_in_runs(heads))[section_starts]
    head_numbers = extract_group(titles, r"^#(?P<number>\d+[a-z]?)")
    section_keys = pa.array((heads * len(PartOfSpeech) + parts_of_speech)[section_starts])

    def link_to_heads(sources: np.ndarray, cited: pa.Array, relation: Relation) -> RelationTable:
        """Link each source to the section with its part of speech in the `cited` head, if any."""
        query_keys = (
            find_indices(cited, head_numbers) * len(PartOfSpeech) + parts_of_speech[sources]
        )
        sections = find_indices(pa.array(query_keys), section_keys)
        exists = sections >= 0
        return create_synset_relations(sources[exists], section_starts[sections[exists]], relation)

    cited_heads = extract_group(groups.texts, r"&c\.? +(?P<number>\d+[a-z]?)")
    opposite_heads = extract_group(titles, r"\{(?:opp|ant)\.? +(?:of +|to +)?(?P<number>\d+[a-z]?)")
    return concatenate_relations(
        create_synset_relations(synsets, parents, Relation.HYPERNYM),
        create_synset_relations(section_starts, head_starts, Relation.DERIVATION),
        link_to_heads(synsets, cited_heads, Relation.SEE_ALSO),
        link_to_heads(section_starts, opposite_heads.take(heads[section_starts]), Relation.ANTONYM),
    )
