"""Labels that mark entities, in any common scheme, and the labels that a model learns for them.

A label is parsed into a role, such as the beginning of an entity, and an entity type.
"""

import functools
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.kernels.arrays import TEXT, make_read_only
from lexweave.kernels.hashing import find_indices, intern_keys
from lexweave.kernels.jit import helper, kernel
from lexweave.kernels.simd import pad_length
from lexweave.linear_model.examples import UNKNOWN_LABEL

#: The roles of a label. `MISSING` is that of an unknown label.
BEGIN, INSIDE, END, SINGLE, OUTSIDE, MISSING = range(6)
_ROLES_BY_PREFIX = {
    "B": BEGIN,
    "I": INSIDE,
    "M": INSIDE,
    "E": END,
    "L": END,
    "S": SINGLE,
    "U": SINGLE,
}
_PREFIXED_LABEL = re.compile(r"(?P<prefix>[BIMELSU])(?:(?P<separator>[-_])(?P<type>.+))?", re.S)
#: A label that marks a role by a prefix or a suffix, in either case.
_AFFIXED_LABEL = re.compile(r"(?i)[BI][-_].+|.+[-_][BI]")
#: With more entity types, `auto` learns BIO, whose lattice is a quarter of that of BIOES.
_MAX_TYPES_FOR_BIOES = 7

#: The counts of adjacent labels. "" is a sentence boundary, and None an unknown label.
LabelPairCounts = Mapping[tuple[str | None, str | None], int]


class Spans(NamedTuple):
    """The entities of a batch, as arrays of shape (token_count,)."""

    #: int32. The index of the token's entity type, or -1 outside entities.
    type_ids: np.ndarray
    #: bool. Whether the token is the first of an entity, and whether it is the last.
    is_start: np.ndarray
    is_end: np.ndarray

    def find_bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the index of the first and of the last token of every entity."""
        return self.is_start.nonzero()[0], self.is_end.nonzero()[0]

    def mark_matches(self, gold: "Spans") -> np.ndarray:
        """Return bool (entity_count,): whether `gold` has each entity, with its bounds and type."""
        first_tokens, last_tokens = self.find_bounds()
        has_same_type = self.type_ids == gold.type_ids
        error_counts = np.cumsum(~has_same_type | (self.is_start != gold.is_start))
        is_correct = gold.is_start[first_tokens] & gold.is_end[last_tokens]
        is_correct &= has_same_type[first_tokens]
        return is_correct & (error_counts[first_tokens] == error_counts[last_tokens])

    def count_matches(self, gold: "Spans", type_count: int) -> np.ndarray:
        """Return int64 (3, type_count): the correct, the predicted and the `gold` entities."""
        predicted_types, is_correct = self.type_ids[self.is_start], self.mark_matches(gold)
        return count_entity_types(predicted_types[is_correct], predicted_types, gold, type_count)


def count_entity_types(
    correct_types: np.ndarray, predicted_types: np.ndarray, gold: Spans, type_count: int
) -> np.ndarray:
    """Return int64 (3, type_count): the histograms of the two arrays of type ids, and of `gold`."""
    groups = correct_types, predicted_types, gold.type_ids[gold.is_start]
    return np.array([np.bincount(type_ids, minlength=type_count) for type_ids in groups])


@helper
def _is_continuation(previous_role: Any, previous_type: Any, role: Any, type_id: Any) -> Any:
    """Return whether a label continues the previous one's entity, by conlleval's rule.

    The arguments are integers, or arrays that broadcast.
    """
    can_continue = (role == INSIDE) | (role == END)
    return (previous_role <= INSIDE) & can_continue & (previous_type == type_id)


class _ParsedLabels(NamedTuple):
    """The role and the entity type, or -1, of some labels. Both are int32 of one shape."""

    roles: np.ndarray
    type_ids: np.ndarray

    def select(self, index: Any) -> "_ParsedLabels":
        return _ParsedLabels(self.roles[index], self.type_ids[index])

    def mark_continuations(self, following: "_ParsedLabels") -> np.ndarray:
        return _is_continuation(*self, *following)

    def mark_openings(self) -> np.ndarray:
        return (self.roles == BEGIN) | (self.roles == SINGLE)


def _parse_label(label: str | None) -> tuple[int, str]:
    """Return the role and the entity type of `label`."""
    if match := _PREFIXED_LABEL.fullmatch(label or ""):
        return _ROLES_BY_PREFIX[match["prefix"]], match["type"] or ""
    return OUTSIDE if label else MISSING, ""


def _parse_labels(labels: Sequence[str | None], entity_types: Sequence[str]) -> _ParsedLabels:
    """Return read-only arrays (len(labels),). An IO label X is parsed as I-X."""
    return _parse_label_tuple(tuple(labels), tuple(entity_types))


@functools.lru_cache(maxsize=256)
def _parse_label_tuple(
    labels: tuple[str | None, ...], entity_types: tuple[str, ...]
) -> _ParsedLabels:
    type_ids = {name: index for index, name in enumerate(entity_types)}
    parsed = np.empty((2, len(labels)), np.int32)
    for index, label in enumerate(labels):
        if label and label != "O" and label in type_ids:
            role, entity_type = INSIDE, label
        else:
            role, entity_type = _parse_label(label)
        parsed[:, index] = role, type_ids.get(entity_type, -1) if role < OUTSIDE else -1
    parsed.setflags(write=False)
    return _ParsedLabels(*parsed)


def find_prefixed_types(labels: Sequence[str]) -> list[str] | None:
    """Return the sorted entity types if `labels` have prefixes such as B- and I-, else None."""
    entity_labels = [label for label in labels if label != "O"]
    matches = [match for match in map(_PREFIXED_LABEL.fullmatch, entity_labels) if match]
    prefixes = {match["prefix"] for match in matches}
    if len(matches) < len(entity_labels) or not prefixes & {"B", "I"}:
        return None
    has_untyped_label = not all(match["type"] for match in matches)
    if has_untyped_label and not ("B" in prefixes and (prefixes & {"I", "E"} or "O" in labels)):
        return None
    return sorted({match["type"] or "" for match in matches})


def _find_io_types(labels: Sequence[str]) -> list[str] | None:
    """Return the entity types if `labels` are in the IO scheme, as PER, LOC and O are."""
    entity_types = sorted(set(labels) - {"O"})
    if "O" not in labels or not entity_types or any(map(_AFFIXED_LABEL.fullmatch, entity_types)):
        return None
    # In a set of one-letter tags, such as the Twitter parts of speech, O is an ordinary tag.
    if len(entity_types) > 1 and max(map(len, entity_types)) == 1:
        return None
    return entity_types


def infer_entity_types(labels: Sequence[str]) -> list[str] | None:
    """Return the entity types in any scheme, or None for plain labels such as parts of speech."""
    return find_prefixed_types(labels) or _find_io_types(labels)


def read_spans(
    label_ids: np.ndarray, labels: Sequence[str], entity_types: Sequence[str], offsets: np.ndarray
) -> Spans:
    """Find the entities in labelled sentences.

    Parameters
    ----------
    label_ids : integer (token_count,). An index into `labels`, or `UNKNOWN_LABEL`
    offsets : integer (sentence_count + 1,). The first token of every sentence
    """
    if offsets[0] != 0 or offsets[-1] != len(label_ids):
        raise ValueError(f"offsets span {offsets[0]}..{offsets[-1]}; expected 0..{len(label_ids)}")
    # `UNKNOWN_LABEL` is -1, so it selects the appended None.
    parsed = _parse_labels([*labels, None], entity_types)
    type_ids = parsed.type_ids.take(label_ids)
    is_start, is_end = np.empty((2, len(label_ids)), bool)
    offsets = make_read_only(np.asarray(offsets, np.int64))
    _mark_entity_bounds(offsets, parsed.roles.take(label_ids), type_ids, is_start, is_end)
    return Spans(type_ids, is_start, is_end)


@kernel
def _mark_entity_bounds(
    offsets: np.ndarray,
    roles: np.ndarray,
    type_ids: np.ndarray,
    is_start: np.ndarray,
    is_end: np.ndarray,
) -> None:
    """Fill bool `is_start` and `is_end` from int32 `roles` and `type_ids`, all (token_count,)."""
    for sentence in range(len(offsets) - 1):
        for i in range(offsets[sentence], offsets[sentence + 1]):
            is_start[i] = is_end[i] = type_ids[i] >= 0
            if i > offsets[sentence] and _is_continuation(
                roles[i - 1], type_ids[i - 1], roles[i], type_ids[i]
            ):
                is_start[i] = is_end[i - 1] = False


def index_labels(labels: pa.Array) -> tuple[np.ndarray, list[str]]:
    """Return int32 indices (len(labels),) into the distinct labels, and those labels.

    A null or empty label has the index `UNKNOWN_LABEL`.
    """
    distinct, indices = intern_keys(labels.fill_null(""))
    names = distinct.to_pylist()
    known_names = [name for name in names if name]
    ids_by_name = {name: index for index, name in enumerate(known_names)}
    label_ids = np.array([ids_by_name.get(name, UNKNOWN_LABEL) for name in names], np.int32)
    return label_ids[indices], known_names


class LabelScheme(NamedTuple):
    """A model's labels, and their mapping to and from the labels of its training data."""

    labels: list[str]
    #: Empty if the labels are plain.
    entity_types: list[str]
    #: "bio" or "bioes", with `labels` ordered by role and then type, and O last; or "keep".
    model_scheme: str
    #: How the training data marks entities: "io", "iob1", "iob2" or "bioes".
    data_scheme: str
    #: The data's letter for each of the four roles in an entity, then its separator: "BIES-".
    prefixes: str
    #: With "keep": the row and column of every ill-formed transition in the training data.
    tolerated_transitions: list[list[int]]

    @classmethod
    def from_manifest(cls, stored: Mapping[str, Any]) -> "LabelScheme":
        return cls(
            labels=stored["labels"],
            entity_types=stored["kinds"],
            model_scheme=stored["learned"],
            data_scheme=stored["written"],
            prefixes=stored["letters"],
            tolerated_transitions=stored["tolerated"],
        )

    def to_manifest(self) -> dict[str, Any]:
        return {
            "labels": self.labels,
            "kinds": self.entity_types,
            "learned": self.model_scheme,
            "written": self.data_scheme,
            "letters": self.prefixes,
            "tolerated": self.tolerated_transitions,
        }

    @classmethod
    def from_plain_labels(cls, labels: list[str]) -> "LabelScheme":
        """Return the scheme of `labels` that mark no entities."""
        return cls(labels, [], "keep", "", "", [])

    @classmethod
    def from_pair_counts(cls, pair_counts: LabelPairCounts, requested_scheme: str) -> "LabelScheme":
        """Detect the data's scheme. `requested_scheme` is "auto", "bio", "bioes" or "keep"."""
        data_labels = sorted({label for pair in pair_counts for label in pair if label})
        entity_types = infer_entity_types(data_labels)
        if entity_types is None:
            return cls.from_plain_labels(data_labels)
        data_scheme, prefixes = _detect_data_scheme(data_labels, pair_counts)
        if requested_scheme == "keep":
            scheme = cls(data_labels, entity_types, "keep", data_scheme, prefixes, [])
            return scheme._replace(tolerated_transitions=scheme._find_ill_formed(pair_counts))
        model_scheme = requested_scheme
        if model_scheme == "auto":
            has_unknown_labels = any(None in pair for pair in pair_counts)
            suits_bioes = len(entity_types) <= _MAX_TYPES_FOR_BIOES and not has_unknown_labels
            model_scheme = "bioes" if suits_bioes else "bio"
        labels = [
            f"{prefix}-{entity_type}" if entity_type else prefix
            for prefix in ("BIES" if model_scheme == "bioes" else "BI")
            for entity_type in entity_types
        ]
        return cls([*labels, "O"], entity_types, model_scheme, data_scheme, prefixes, [])

    def _find_ill_formed(self, pair_counts: LabelPairCounts) -> list[list[int]]:
        """Return the row and column in the penalties of each forbidden pair that occurs."""
        label_ids = {label: index for index, label in enumerate(self.labels)}
        start_row, end_row = len(self.labels), len(self.labels) + 1
        transitions = []
        for previous, label in pair_counts:
            if previous and label:
                transitions.append([label_ids[previous], label_ids[label]])
            elif previous == "" and label:
                transitions.append([start_row, label_ids[label]])
            elif previous and label == "":
                transitions.append([end_row, label_ids[previous]])
        penalties = self.compute_penalties()
        return sorted(cell for cell in transitions if penalties[*cell] < 0)

    def compute_penalties(self) -> np.ndarray:
        """Return float32 (label_count + 2, padded label_count): 0, or -inf where forbidden.

        Row i is for the labels after label i. The last two rows are for the first and the last
        label of a sentence. The padding is forbidden.
        """
        labels, entity_types = tuple(self.labels), tuple(self.entity_types)
        penalties = _compute_penalties(labels, entity_types, self.model_scheme, self.data_scheme)
        penalties = penalties.copy()
        for row, column in self.tolerated_transitions:
            penalties[row, column] = 0
        return penalties

    def find_continuations(self) -> np.ndarray:
        """Return (label_count,): the I label that can follow each label, or `UNKNOWN_LABEL`."""
        return _find_continuations(tuple(self.labels), tuple(self.entity_types))

    def find_label_types(self) -> np.ndarray:
        """Return read-only int32 (label_count,): the index of each label's entity type, or -1."""
        return _parse_labels(self.labels, self.entity_types).type_ids

    def mark_opening_labels(self, name: str) -> np.ndarray:
        """Return bool (label_count,): the labels that start the type `name`, or equal `name`."""
        if not self.entity_types:
            return np.array(self.labels) == name
        parsed = _parse_labels(self.labels, [name])
        return (parsed.type_ids == 0) & parsed.mark_openings()

    def encode(self, labels: pa.Array, offsets: np.ndarray, max_length: int = 0) -> np.ndarray:
        """Return the int32 model label, or `UNKNOWN_LABEL`, for the data's `labels`.

        `offsets` (sentence_count + 1,) delimits the sentences. An entity of more than
        `max_length` tokens is split, unless that is 0.
        """
        if self.model_scheme == "keep":
            return find_indices(labels, pa.array(self.labels, TEXT)).astype(np.int32)
        label_ids, names = index_labels(labels)
        type_ids, is_start, is_end = read_spans(label_ids, names, self.entity_types, offsets)
        data_roles = _parse_labels([*names, None], self.entity_types).roles[label_ids]
        is_unknown = data_roles == MISSING
        if is_unknown.any():
            continues_unknown = np.roll(is_unknown, 1) & np.isin(data_roles, (INSIDE, END))
            continues_unknown[offsets[offsets < len(label_ids)]] = False
            is_start = is_start & ~continues_unknown
            if self.data_scheme in ("io", "iob1"):
                # In these schemes an I label may start an entity too.
                is_unknown |= continues_unknown
        if max_length:
            token_indices = np.arange(len(label_ids))
            entity_starts = np.maximum.accumulate(np.where(is_start, token_indices, 0))
            positions = (token_indices - entity_starts) % max_length
            is_start = positions == 0
            is_end = is_end | (positions == max_length - 1)
        roles = _assign_roles(is_start, is_end, self.model_scheme)
        outside_label = len(self.labels) - 1
        encoded = np.where(type_ids < 0, outside_label, roles * len(self.entity_types) + type_ids)
        return np.where(is_unknown, UNKNOWN_LABEL, encoded).astype(np.int32)

    def find_spans(self, path: np.ndarray, offsets: np.ndarray) -> Spans:
        """Return the entities of the model labels `path` (token_count,)."""
        return read_spans(path, self.labels, self.entity_types, offsets)

    def decode(self, path: np.ndarray, offsets: np.ndarray) -> pa.Array:
        """Return the model labels `path` (token_count,) as strings in the data's scheme."""
        if self.model_scheme == "keep":
            return pa.array(self.labels).take(path)
        type_ids, is_start, is_end = self.find_spans(path, offsets)
        if self.data_scheme == "iob1":
            is_start = is_start & (type_ids == np.roll(type_ids, 1))
            is_start[offsets[offsets < len(path)]] = False
        roles = _assign_roles(is_start, is_end, self.data_scheme)
        output_ids = np.where(type_ids < 0, 0, 1 + 4 * type_ids + roles)
        return pa.array(self.get_output_labels()).take(output_ids)

    def get_output_labels(self) -> list[str]:
        """Return O, and then for every entity type the data's label for each of four roles."""
        if self.data_scheme == "io":
            return ["O", *(name for name in self.entity_types for _ in range(4))]
        letters, separator = self.prefixes[:4], self.prefixes[4:]
        suffixes = [separator + name if name else "" for name in self.entity_types]
        return ["O", *(letter + suffix for suffix in suffixes for letter in letters)]

    def mark_compatible_labels(self, data_label: str) -> np.ndarray:
        """Return bool (label_count,): the model labels that a token with `data_label` can have."""
        if self.model_scheme == "keep":
            return np.array([label == data_label for label in self.labels])
        parsed = _parse_labels(self.labels, self.entity_types)
        given = _parse_labels([data_label], self.entity_types).select(0)
        if given.roles == OUTSIDE:
            return (parsed.roles == OUTSIDE) & (data_label == "O")
        has_same_type = parsed.type_ids == given.type_ids
        if self.data_scheme == self.model_scheme:
            return has_same_type & (parsed.roles == given.roles)
        is_role_ambiguous = self.data_scheme in ("io", "iob1") and given.roles == INSIDE
        is_role_compatible = is_role_ambiguous | (parsed.mark_openings() == given.mark_openings())
        return has_same_type & (given.type_ids >= 0) & is_role_compatible


def _assign_roles(is_start: np.ndarray, is_end: np.ndarray, scheme: str) -> np.ndarray:
    roles = np.where(is_start, BEGIN, INSIDE)
    if scheme == "bioes":
        roles = np.where(is_end, np.where(is_start, SINGLE, END), roles)
    return roles


def _detect_data_scheme(labels: list[str], pair_counts: LabelPairCounts) -> tuple[str, str]:
    """Return the `data_scheme` and the `prefixes` of `labels` that mark entities."""
    if find_prefixed_types(labels) is None:
        return "io", ""
    matches = [match for match in map(_PREFIXED_LABEL.fullmatch, labels) if match]
    letters_by_role = {_ROLES_BY_PREFIX[match["prefix"]]: match["prefix"] for match in matches}
    letters = "".join(letters_by_role.get(role, default) for role, default in enumerate("BIES"))
    separator = next((match["separator"] for match in matches if match["separator"]), "-")
    if END in letters_by_role or SINGLE in letters_by_role:
        return "bioes", letters + separator
    opening_counts = {BEGIN: 0, INSIDE: 0}
    for (previous, label), count in pair_counts.items():
        role, entity_type = _parse_label(label)
        previous_role, previous_type = _parse_label(previous or "O")
        opens_entity = previous_role == OUTSIDE or entity_type != previous_type
        if previous is not None and role in opening_counts and opens_entity:
            opening_counts[role] += count
    data_scheme = "iob1" if opening_counts[INSIDE] > opening_counts[BEGIN] else "iob2"
    return data_scheme, letters + separator


@functools.lru_cache(maxsize=16)
def _compute_penalties(
    labels: tuple[str, ...], entity_types: tuple[str, ...], model_scheme: str, data_scheme: str
) -> np.ndarray:
    label_count = len(labels)
    is_allowed = np.zeros((label_count + 2, pad_length(label_count)), bool)
    is_allowed[:, :label_count] = True
    if entity_types and (data_scheme, model_scheme) != ("io", "keep"):
        # A sentence boundary behaves as the label O does.
        parsed = _parse_labels([*labels, "O"], entity_types)
        previous, following = parsed.select(np.s_[:, None]), parsed.select(np.s_[None, :])
        needs_end_label = (data_scheme if model_scheme == "keep" else model_scheme) == "bioes"
        is_unclosed = needs_end_label & (previous.roles <= INSIDE)
        is_valid_boundary = ~np.isin(following.roles, (INSIDE, END)) & ~is_unclosed
        if data_scheme == "io":
            # IO labels cannot separate two adjacent entities of one type.
            is_valid_boundary &= (previous.type_ids != following.type_ids) | (
                following.type_ids < 0
            )
        is_valid = previous.mark_continuations(following) | is_valid_boundary
        is_allowed[:-1, :label_count] = is_valid[:, :-1]
        is_allowed[-1, :label_count] = is_valid[:-1, -1]
    return np.where(is_allowed, 0, -np.inf).astype(np.float32)


@functools.lru_cache(maxsize=16)
def _find_continuations(labels: tuple[str, ...], entity_types: tuple[str, ...]) -> np.ndarray:
    parsed = _parse_labels(labels, entity_types)
    continues = parsed.select(np.s_[:, None]).mark_continuations(parsed) & (parsed.roles == INSIDE)
    continuations = np.where(continues.any(axis=1), continues.argmax(axis=1), UNKNOWN_LABEL)
    continuations.setflags(write=False)
    return continuations
