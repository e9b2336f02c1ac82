"""Correct a token's scores by what the first stage predicts elsewhere in the passage.

The two stages are those of Krishnan and Manning (2006), with two differences: the evidence is the
first stage's marginals instead of its majority labels, and the second stage is a small linear
term that is added to the first one's scores instead of a second full model.

A unit is a predicted entity, or a mention outside one. The evidence for a token of a unit is the
mean probability of each entity type, and of none, in a set of other tokens, less its own
probability. So tokens that already agree change nothing. The three sets are:

- `same`: its word, in units with the same text;
- `other`: its word, in units with another text, as `Bill Clinton` is for `Clinton`;
- `parallel`: units with another text between the same kinds of token, as in the rows of a table.
"""

from typing import NamedTuple

import numpy as np

from lexweave.kernels.arrays import freeze_arrays
from lexweave.kernels.dense import matmul
from lexweave.kernels.jit import kernel
from lexweave.kernels.key_table import KeyTable, chain_keys
from lexweave.tagging.features.mentions import Mentions
from lexweave.tagging.inference.decoding import ChainBatch
from lexweave.tagging.labels import LabelScheme

_RELATIONS = ("same", "other", "parallel")
#: A token is in one group of each kind. Each set is the difference of two groups.
_WORD_AND_TEXT, _WORD, _CONTEXT_AND_TEXT, _CONTEXT = range(4)
_GROUP_KIND_COUNT = 4
#: Added to the size of a set, so that one other token counts less than several that agree.
_PRIOR_COUNT = 1.0
_SENTENCE_BOUNDARY = -1
#: The names of the second stage's weights. They do not depend on the entity type, since weights
#: for each pair of types overfit the few sentences that they are fitted to.
WEIGHT_NAMES = [
    f"{size}|{relation}|{target}"
    for size in ("single", "multiple")
    for relation in _RELATIONS
    for target in ("entity", "O")
]


class Evidence(NamedTuple):
    #: int64 (row_count,), in ascending order.
    tokens: np.ndarray
    #: float32 (row_count, 6, type_count + 1): for each unit size and set, and each type or none.
    values: np.ndarray
    #: int32 (label_count,): the entity type of each label, or -1.
    label_types: np.ndarray

    def add_scores(self, weights: np.ndarray, emissions: np.ndarray) -> None:
        """Update `emissions` (token_count, width) by `weights`, one for each of `WEIGHT_NAMES`."""
        class_weights = weights.reshape(-1, 2).repeat([self.values.shape[2] - 1, 1], axis=1)
        class_scores = (self.values * class_weights).sum(axis=1)
        emissions[self.tokens, : len(self.label_types)] += class_scores[:, self.label_types]

    def compute_gradient(self, residuals: np.ndarray) -> np.ndarray:
        """Return the float64 gradient of the weights, given that of the emissions."""
        label_classes = np.eye(self.values.shape[2])[self.label_types]
        class_residuals = matmul(residuals[self.tokens, : len(label_classes)], label_classes)
        sums = (self.values * class_residuals[:, None]).sum(axis=0, dtype=np.float64)
        return np.column_stack([sums[:, :-1].sum(axis=1), sums[:, -1]]).ravel()


def collect_evidence(
    scheme: LabelScheme, chains: ChainBatch, path: np.ndarray, mentions: Mentions
) -> Evidence | None:
    """Return the evidence from the first stage's `chains` and best `path`, if there is any."""
    spans = scheme.find_spans(path, chains.offsets)
    is_unit_start = spans.is_start
    mention_tokens = mentions.anchors[:, 0]
    is_unit_start[mention_tokens] |= spans.type_ids[mention_tokens] < 0
    inputs = chains.offsets, mentions.passage_offsets, mentions.words, mentions.context_ids
    tokens, unit_lengths, keys = _list_group_keys(
        *freeze_arrays((*inputs, spans.type_ids, is_unit_start, spans.is_end))
    )
    groups, group_ids = KeyTable.create_empty().add(keys.ravel())
    # Without a repeat, a token has its own two word groups, and a unit its own two context groups.
    if groups.size == 2 * (len(tokens) + np.count_nonzero(is_unit_start)):
        return None
    marginals = chains._replace(emissions=chains.emissions.copy()).compute_marginals()
    label_types, class_count = scheme.find_label_types(), len(scheme.entity_types) + 1
    values = np.zeros((len(tokens), 2 * len(_RELATIONS), class_count), np.float32)
    _average_groups(
        group_ids.reshape(keys.shape),
        unit_lengths,
        marginals.token_probabilities[tokens],
        label_types,
        np.zeros((groups.size, class_count + 1)),
        values,
    )
    return Evidence(tokens, values, label_types)


@kernel
def _list_group_keys(
    offsets: np.ndarray,
    passage_offsets: np.ndarray,
    words: np.ndarray,
    context_ids: np.ndarray,
    type_ids: np.ndarray,
    is_unit_start: np.ndarray,
    is_entity_end: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the tokens of all units, their units' lengths, and their groups' keys (count, 4).

    The arguments are those of `ChainBatch`, `Mentions` and `Spans`. The results are int64.
    """
    tokens, unit_lengths = np.empty(len(words), np.int64), np.empty(len(words), np.int64)
    keys = np.empty((len(words), _GROUP_KIND_COUNT), np.int64)
    count = passage = 0
    for sentence in range(len(offsets) - 1):
        passage += sentence == passage_offsets[passage + 1]
        for start in range(offsets[sentence], offsets[sentence + 1]):
            if not is_unit_start[start]:
                continue
            stop, text_key = start + 1, chain_keys(1, words[start])
            while type_ids[start] >= 0 and not is_entity_end[stop - 1]:
                text_key = chain_keys(text_key, words[stop])
                stop += 1
            before = context_ids[start - 1] if start > offsets[sentence] else _SENTENCE_BOUNDARY
            after = context_ids[stop] if stop < offsets[sentence + 1] else _SENTENCE_BOUNDARY
            context_key = chain_keys(chain_keys(chain_keys(2, passage), before), after)
            for token in range(start, stop):
                word_key = chain_keys(chain_keys(3, passage), words[token])
                tokens[count], unit_lengths[count] = token, stop - start
                keys[count, _WORD], keys[count, _CONTEXT] = word_key, context_key
                keys[count, _WORD_AND_TEXT] = chain_keys(word_key, text_key)
                keys[count, _CONTEXT_AND_TEXT] = chain_keys(context_key, text_key)
                count += 1
    return tokens[:count], unit_lengths[:count], keys[:count]


@kernel
def _average_groups(
    group_ids: np.ndarray,
    unit_lengths: np.ndarray,
    marginals: np.ndarray,
    label_types: np.ndarray,
    sums: np.ndarray,
    values: np.ndarray,
) -> None:
    """Fill `Evidence.values`.

    Parameters
    ----------
    group_ids : int32 (row_count, 4)
    unit_lengths : int64 (row_count,)
    marginals : float32 (row_count, width), the probability of each label
    label_types : int32 (label_count,), the entity type of each label, or -1
    sums : float64 (group_count, type_count + 2), zero on entry. It receives each group's summed
        probability of each type, that of none, and its size
    """
    class_count = sums.shape[1] - 1
    own_sums = np.empty((len(group_ids), class_count + 1))
    own_sums[:] = 0
    for row in range(len(group_ids)):
        for label in range(len(label_types)):
            own_sums[row, label_types[label] % class_count] += marginals[row, label]
        own_sums[row, class_count] = 1
        for kind in range(_GROUP_KIND_COUNT):
            weight = 1.0 if kind <= _WORD else 1 / unit_lengths[row]
            for column in range(class_count + 1):
                sums[group_ids[row, kind], column] += weight * own_sums[row, column]
    for row in range(len(group_ids)):
        for relation in range(len(_RELATIONS)):
            kind = _CONTEXT if relation == 2 else relation
            included = sums[group_ids[row, kind]]
            excluded = sums[group_ids[row, kind - 1]] if relation else own_sums[row]
            size = included[class_count] - excluded[class_count]
            feature = (unit_lengths[row] > 1) * len(_RELATIONS) + relation
            for column in range(class_count):
                difference = included[column] - excluded[column] - size * own_sums[row, column]
                values[row, feature, column] = difference / (size + _PRIOR_COUNT)
