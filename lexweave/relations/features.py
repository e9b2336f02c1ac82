"""The features of a candidate: those of Mintz et al. (2009), and shorter ones to back off to.

A feature key is a hash with the index of its template in the top bits. Models store the keys.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.kernels.arrays import TEXT, freeze_arrays, get_string_buffers
from lexweave.kernels.jit import helper, kernel
from lexweave.kernels.key_table import chain_keys
from lexweave.linear_model.features import UNIT_VALUES, FeatureMatrix
from lexweave.relations.candidates import HEAD, MAX_TOKENS_BETWEEN, TAIL, CandidateBatch
from lexweave.relations.parses import DependencyParse
from lexweave.tagging.features.word_features import WordFeatures
from lexweave.tokenization.normalization import fold_spelling
from lexweave.tokenization.token_batch import TokenBatch

TEMPLATES = """bias types distance phrase tagged-phrase between between-pair edge outside entity
    path path-window path-labels path-word word-class""".split()
(
    _BIAS, _TYPES, _DISTANCE, _PHRASE, _TAGGED_PHRASE, _BETWEEN, _BETWEEN_PAIR, _EDGE, _OUTSIDE,
    _ENTITY, _PATH, _PATH_WINDOW, _PATH_LABELS, _PATH_WORD, _WORD_CLASS,
) = range(len(TEMPLATES))  # fmt: skip
_HASH_BITS = 58
_KEY_BYTES = 8
#: The words on either side of the pair, and the last words of a mention, that become features.
_MAX_OUTSIDE_WORDS, _MAX_MENTION_WORDS = 6, 3
#: The nodes from a mention towards the root, and the window nodes below a mention.
_MAX_ANCESTORS, _MAX_WINDOW_NODES = 16, 4
#: A longer phrase does not occur twice.
_MAX_PHRASE_WORDS = 15
#: An upper bound on the features of the templates that emit a constant number.
_MAX_FIXED_FEATURES = 20
_WORD_CLASS_ATTRIBUTES = ("cluster", "supersense", "sense")


class _TokenColumns(NamedTuple):
    """What the kernels read about the tokens of a batch."""

    #: int64 (sentence_count + 1,).
    sentence_offsets: np.ndarray
    #: int64 (token_count,): the hash of the lower-case token.
    keys: np.ndarray
    #: Integers (token_count,): the token's row of `class_keys`.
    word_ids: np.ndarray
    #: int64 (word_count, attribute_count): the hash of each word class, or a negative value.
    class_keys: np.ndarray
    #: int64 (token_count,): the node of the parse that holds the token. Empty without a parse.
    nodes: np.ndarray


class _CandidateColumns(NamedTuple):
    #: int64 (candidate_count, 2): the token range and the type of the head and of the tail.
    starts: np.ndarray
    stops: np.ndarray
    type_keys: np.ndarray
    #: int64 (candidate_count,).
    sentence_indices: np.ndarray


def extract_features(
    candidates: CandidateBatch, word_features: WordFeatures | None, tokenization_version: int
) -> pa.Array:
    """Return each candidate's int64 feature keys as one binary value.

    Arrow copies binary values much faster than lists.
    """
    tokens, parse, mentions = candidates.tokens, candidates.parse, candidates.mentions
    word_ids, class_keys = _look_up_word_classes(tokens, word_features, tokenization_version)
    nodes = np.empty(0, np.int64)
    if len(parse.starts):
        nodes = np.searchsorted(parse.starts, tokens.spans.starts, "right") - 1
    token_columns = _TokenColumns(tokens.offsets, tokens.token_keys, word_ids, class_keys, nodes)
    columns = _CandidateColumns(
        mentions.starts[candidates.mention_indices],
        mentions.stops[candidates.mention_indices],
        mentions.type_keys[candidates.mention_indices],
        candidates.find_sentence_indices(),
    )

    gaps = np.maximum(*columns.starts.T) - np.minimum(*columns.stops.T)
    word_counts = np.clip(gaps, 0, MAX_TOKENS_BETWEEN) + 2 * (
        _MAX_OUTSIDE_WORDS + _MAX_MENTION_WORDS
    )
    capacities = word_counts * (2 + class_keys.shape[1]) + _MAX_FIXED_FEATURES
    if len(nodes):
        capacities += 2 * _MAX_ANCESTORS + (_MAX_WINDOW_NODES + 1) ** 2
    offsets = np.zeros(len(capacities) + 1, np.int64)
    keys = np.empty(capacities.sum(), np.int64)
    ancestors = np.empty((2, _MAX_ANCESTORS), np.int64)
    _fill_feature_keys(*freeze_arrays((columns, token_columns, parse)), ancestors, offsets, keys)
    buffers = [None, pa.py_buffer(_KEY_BYTES * offsets), pa.py_buffer(keys[: offsets[-1]])]
    return pa.Array.from_buffers(pa.large_binary(), len(capacities), buffers)


def _look_up_word_classes(
    tokens: TokenBatch, word_features: WordFeatures | None, tokenization_version: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the fields `word_ids` and `class_keys` of `_TokenColumns`."""
    if not word_features:
        return tokens.form_ids, np.empty((len(tokens.forms), 0), np.int64)
    folded_forms = fold_spelling(tokens.forms, tokenization_version)
    rows, word_ids, *_ = word_features.find_rows(
        tokens.forms, folded_forms, tokens.form_ids, tokens.offsets
    )
    names = [
        name for name in word_features.attribute_names if name.startswith(_WORD_CLASS_ATTRIBUTES)
    ]
    class_keys = np.empty((len(rows), len(names)), np.int64)
    for column, name in enumerate(names):
        attribute = word_features.get_attribute(name)
        class_keys[:, column] = attribute.keys()[attribute.ids[rows]]
    return word_ids, class_keys


def convert_to_feature_matrix(features: pa.Array) -> FeatureMatrix:
    """Wrap the result of `extract_features`. A feature is named after its template."""
    byte_offsets, data = get_string_buffers(features)
    keys = data[byte_offsets[0] : byte_offsets[-1]].view(np.int64)
    template_names = pa.array(TEMPLATES, TEXT)
    return FeatureMatrix(
        (byte_offsets - byte_offsets[0]) // _KEY_BYTES,
        np.arange(len(keys), dtype=np.int32),
        UNIT_VALUES,
        keys,
        lambda feature_ids: template_names.take(keys[feature_ids] >> _HASH_BITS),
    )


@kernel
def _fill_feature_keys(
    candidates: _CandidateColumns,
    tokens: _TokenColumns,
    parse: DependencyParse,
    ancestors: np.ndarray,
    offsets: np.ndarray,
    keys: np.ndarray,
) -> None:
    """Write the features of candidate i to keys[offsets[i]:offsets[i + 1]].

    Each `_append_*` helper writes at keys[size:] and returns the new size.

    Parameters
    ----------
    ancestors : int64 (2, _MAX_ANCESTORS), scratch space
    offsets : int64 (candidate_count + 1,), output; offsets[0] is 0
    keys : int64 (capacity,), output
    """
    size = 0
    for row in range(len(offsets) - 1):
        size = _append_lexical_features(keys, size, candidates, row, tokens, parse)
        if len(tokens.nodes):
            size = _append_path_features(keys, size, candidates, row, tokens, parse, ancestors)
        offsets[row + 1] = size


@helper
def _append_feature(keys: np.ndarray, size: int, template: int, first: Any, second: Any) -> int:
    feature_hash = chain_keys(chain_keys(template, first), second)
    keys[size] = template << _HASH_BITS | feature_hash >> (63 - _HASH_BITS)
    return size + 1


@helper
def _append_word_features(
    keys: np.ndarray, size: int, template: int, role: int, tokens: _TokenColumns, token: int
) -> int:
    """Append a feature for the word at index `token`, and one for each of its classes."""
    size = _append_feature(keys, size, template, role, tokens.keys[token])
    for attribute in range(tokens.class_keys.shape[1]):
        class_key = tokens.class_keys[tokens.word_ids[token], attribute]
        if class_key >= 0:
            context = (attribute * 16 + template) * 16 + role
            size = _append_feature(keys, size, _WORD_CLASS, context, class_key)
    return size


@helper
def _get_token_key(tokens: _TokenColumns, sentence: int, token: int) -> int:
    """Return the key at index `token`, or 0 outside `sentence`."""
    is_inside = tokens.sentence_offsets[sentence] <= token < tokens.sentence_offsets[sentence + 1]
    return tokens.keys[token] if is_inside else 0


@helper
def _append_lexical_features(
    keys: np.ndarray,
    size: int,
    candidates: _CandidateColumns,
    row: int,
    tokens: _TokenColumns,
    parse: DependencyParse,
) -> int:
    starts, stops, sentence = candidates.starts, candidates.stops, candidates.sentence_indices[row]
    has_parse = len(tokens.nodes) > 0
    first_argument = np.int64(starts[row, TAIL] < starts[row, HEAD])
    pair_start, pair_stop = starts[row, first_argument], max(stops[row, HEAD], stops[row, TAIL])
    gap_stop = starts[row, 1 - first_argument]
    gap_start = min(stops[row, first_argument], gap_stop)
    gap_length = gap_stop - gap_start

    signature = chain_keys(first_argument, candidates.type_keys[row, HEAD])
    signature = chain_keys(signature, candidates.type_keys[row, TAIL])
    distance_bin = np.int64(2 * np.log2(1 + gap_length))
    size = _append_feature(keys, size, _BIAS, 0, 0)
    size = _append_feature(keys, size, _TYPES, signature, 0)
    size = _append_feature(keys, size, _DISTANCE, first_argument, distance_bin)

    phrase = tag_sequence = signature
    for token in range(gap_start, min(gap_stop, gap_start + MAX_TOKENS_BETWEEN)):
        size = _append_word_features(keys, size, _BETWEEN, 0, tokens, token)
        if token + 1 < gap_stop:
            bigram = chain_keys(tokens.keys[token], tokens.keys[token + 1])
            size = _append_feature(keys, size, _BETWEEN_PAIR, first_argument, bigram)
        phrase = chain_keys(phrase, tokens.keys[token])
        if has_parse:
            tag_sequence = chain_keys(tag_sequence, parse.tag_keys[tokens.nodes[token]])

    # The phrase between the mentions, with a window of 0, 1 and 2 words around the pair.
    for width in range(3 if gap_length <= _MAX_PHRASE_WORDS else 0):
        if width:
            phrase = chain_keys(phrase, _get_token_key(tokens, sentence, pair_start - width))
            phrase = chain_keys(phrase, _get_token_key(tokens, sentence, pair_stop + width - 1))
        size = _append_feature(keys, size, _PHRASE, width, phrase)
        if has_parse:
            size = _append_feature(keys, size, _TAGGED_PHRASE, tag_sequence, phrase if width else 0)

    for argument in range(2):
        start, stop = starts[row, argument], stops[row, argument]
        for token in range(max(start, stop - _MAX_MENTION_WORDS), stop):
            size = _append_word_features(keys, size, _ENTITY, argument, tokens, token)
        preceding = following = 0
        for i in range(2):
            preceding = chain_keys(preceding, _get_token_key(tokens, sentence, start - i - 1))
            following = chain_keys(following, _get_token_key(tokens, sentence, stop + i))
            size = _append_feature(keys, size, _EDGE, argument, preceding)
            size = _append_feature(keys, size, _EDGE, 2 + argument, following)

    for i in range(_MAX_OUTSIDE_WORDS):
        for token in (pair_start - i - 1, pair_stop + i):
            if tokens.sentence_offsets[sentence] <= token < tokens.sentence_offsets[sentence + 1]:
                size = _append_feature(keys, size, _OUTSIDE, 0, tokens.keys[token])
    return size


@helper
def _list_ancestors(parse: DependencyParse, span: tuple[int, int], ancestors: np.ndarray) -> int:
    """Write the head node of the inclusive `span`, and then its ancestors. Return their count."""
    first_node, last_node = span
    node = last_node
    for candidate_node in range(first_node, last_node + 1):
        if not first_node <= parse.heads[candidate_node] <= last_node:
            node = candidate_node
    ancestor_count = 0
    while node >= 0 and ancestor_count < len(ancestors):
        ancestors[ancestor_count] = node
        ancestor_count += 1
        node = parse.heads[node]
    return ancestor_count


@helper
def _find_window_node(
    parse: DependencyParse,
    sentence: int,
    parent: int,
    span: tuple[int, int],
    path_nodes: np.ndarray,
    ordinal: int,
) -> int:
    """Return the key of the `ordinal`th child of `parent` outside `span` and `path_nodes`.

    `ordinal` counts from 1. The key is 0 if there is no such child.
    """
    for node in range(parse.offsets[sentence], parse.offsets[sentence + 1] if ordinal else 0):
        is_eligible = parse.heads[node] == parent and not span[0] <= node <= span[1]
        for path_node in path_nodes:
            is_eligible &= path_node != node
        ordinal -= is_eligible
        if is_eligible and not ordinal:
            return chain_keys(parse.label_keys[node], parse.word_keys[node])
    return 0


@helper
def _append_path_features(
    keys: np.ndarray,
    size: int,
    candidates: _CandidateColumns,
    row: int,
    tokens: _TokenColumns,
    parse: DependencyParse,
    ancestors: np.ndarray,
) -> int:
    """Describe the dependency path up from the head to a common ancestor and down to the tail."""
    starts, stops, sentence = candidates.starts, candidates.stops, candidates.sentence_indices[row]
    head_span = tokens.nodes[starts[row, HEAD]], tokens.nodes[stops[row, HEAD] - 1]
    tail_span = tokens.nodes[starts[row, TAIL]], tokens.nodes[stops[row, TAIL] - 1]
    head_ancestors, tail_ancestors = ancestors[HEAD], ancestors[TAIL]
    head_depth = _list_ancestors(parse, head_span, head_ancestors)
    tail_depth = _list_ancestors(parse, tail_span, tail_ancestors)
    up_count = down_count = -1
    for i in range(head_depth - 1, -1, -1):
        for j in range(tail_depth):
            if head_ancestors[i] == tail_ancestors[j]:
                up_count, down_count = i, j
    if up_count < 0:
        return size

    edge_count = up_count + down_count
    path = chain_keys(candidates.type_keys[row, HEAD], candidates.type_keys[row, TAIL])
    label_path = path
    for i in range(edge_count):
        is_upward = i < up_count
        child = head_ancestors[i] if is_upward else tail_ancestors[edge_count - 1 - i]
        target = parse.heads[child] if is_upward else child
        edge = chain_keys(is_upward, parse.label_keys[child])
        word = parse.word_keys[target] if i < edge_count - 1 else 0
        path = chain_keys(chain_keys(path, edge), word)
        label_path = chain_keys(label_path, edge)
        size = _append_feature(keys, size, _PATH_WORD, edge, word)
    size = _append_feature(keys, size, _PATH_LABELS, label_path, 0)

    # The path with at most one window node at either end. Ordinal 0 stands for no node.
    for i in range(_MAX_WINDOW_NODES + 1):
        head_window = _find_window_node(
            parse, sentence, head_ancestors[0], head_span, tail_ancestors[:down_count], i
        )
        if i and not head_window:
            continue
        for j in range(_MAX_WINDOW_NODES + 1):
            tail_window = _find_window_node(
                parse, sentence, tail_ancestors[0], tail_span, head_ancestors[:up_count], j
            )
            if tail_window or not j:
                template = _PATH_WINDOW if i or j else _PATH
                windows = chain_keys(head_window, tail_window)
                size = _append_feature(keys, size, template, path, windows)
    return size
