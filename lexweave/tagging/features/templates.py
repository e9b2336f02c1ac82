"""Expand templates such as `word[-1]|shape[0]` into the feature keys of every token.

A template names token attributes. An attribute with several values for one token, as a word has
several hypernyms, occupies several slots, and a template has one instance for every combination
of slots. Strings are hashed once for each distinct value, and feature names are built on demand.

A part with an anchor, such as `word[-1]@repeat`, counts its shift from another token than the
current one. A template with such a part applies only to the tokens that have anchors, and the part
is absent where it leads back to the current token.
"""

import functools
import itertools
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.errors import InputError
from lexweave.kernels.arrays import TEXT, add_prefix, compute_offsets, make_read_only, to_numpy
from lexweave.kernels.hashing import hash_keys
from lexweave.kernels.jit import helper, kernel
from lexweave.kernels.key_table import chain_keys
from lexweave.linear_model.features import UNIT_VALUES, FeatureMatrix

#: The key of a null value, and the id of a feature that a token lacks.
ABSENT = -1
#: Attributes that a token has or lacks. Their value is "", and their features have no `=`.
FLAG_NAMES = ("bias", "segment", "first", "last")
_PART_PATTERN = re.compile(r"\s*(\w+)(?:\[([-+]?\d{1,3})\])?(?:@(\w+))?\s*")
_TOKENS_PER_BLOCK = 256
_NO_ANCHORS = np.empty((0, 1), np.int32)


class TemplatePart(NamedTuple):
    name: str
    #: The position of the token that has the attribute, relative to the anchor.
    shift: int
    #: "" for the current token.
    anchor: str

    def format_name(self) -> str:
        name = f"{self.shift:+}:{self.name}" if self.shift else self.name
        return f"{self.anchor}:{name}" if self.anchor else name


Template = tuple[TemplatePart, ...]


@functools.cache
def parse_template(template: str) -> Template:
    matches = [_PART_PATTERN.fullmatch(part) for part in template.split("|")]
    if not all(matches):
        raise InputError(f"--template {template!r}: write parts such as word[-1], joined by |.")
    return tuple(
        TemplatePart(match[1], int(match[2] or 0), match[3] or "") for match in matches if match
    )


def has_anchor(template: Template) -> bool:
    return any(part.anchor for part in template)


def hash_values(values: pa.Array) -> np.ndarray:
    """Return the int64 key of every large string in `values`, or `ABSENT` for a null."""
    keys = hash_keys(values)
    if values.null_count:
        keys[to_numpy(values.is_null())] = ABSENT
    return keys


class Attribute(NamedTuple):
    """A dictionary-encoded column: item i has the value values[ids[i]], which may be null."""

    ids: np.ndarray
    values: pa.Array

    def keys(self) -> np.ndarray:
        """Return the key of each of `values`."""
        return hash_values(self.values)


class AttributeGroup(NamedTuple):
    """Slots whose values all depend on one id of the token, such as that of its word."""

    #: int32 (token_count,), below id_count.
    ids: np.ndarray
    #: int64 (member_count, id_count). The key of every member slot's value, or `ABSENT`.
    keys: np.ndarray
    #: Returns the large strings (id_count,) of the member with the given index.
    get_values: Callable[[int], pa.Array]

    @classmethod
    def from_attribute(cls, attribute: Attribute) -> "AttributeGroup":
        return cls(attribute.ids, attribute.keys()[None], lambda _: attribute.values)


class Slot(NamedTuple):
    """The address of an attribute's value. The caller of `compile_templates` defines both parts."""

    group: str
    member: int


class TemplateInstance(NamedTuple):
    template: Template
    #: For every part: the index of its group, that of its member in the group, and its column of
    #: the anchors.
    group_indices: list[int]
    member_indices: list[int]
    anchor_columns: list[int]


class CompiledTemplates(NamedTuple):
    """All that the expansion needs which does not depend on the batch."""

    #: The groups that `expand` takes, in order, and the members that each must have.
    members_by_group: dict[str, tuple[int, ...]]
    #: The last `anchored_count` of them have an anchor.
    instances: list[TemplateInstance]
    anchored_count: int
    #: int64 (instance_count,). The key of the template's name.
    name_keys: np.ndarray
    #: int64 (instance_count + 1,). The rows of `parts` of every instance.
    part_offsets: np.ndarray
    #: int64 (part_count, 4). The group, the shift, the slot and the anchor column of a part.
    parts: np.ndarray
    #: int64 (slot_count,). The group of every slot. Slots are ordered by group and member.
    slot_groups: np.ndarray
    #: int64 (instance_count,). group_count + 1 for an instance with an anchor, else the group of
    #: an instance with one part, else group_count.
    id_spaces: np.ndarray

    def expand(
        self,
        groups: Sequence[AttributeGroup],
        offsets: np.ndarray,
        anchors: np.ndarray = _NO_ANCHORS,
    ) -> FeatureMatrix:
        """Return a row for every token of the sentences with `offsets` (sentence_count + 1,).

        A part that is null or outside the sentence gives no feature. An instance with one part
        has a feature id for every id of its group, so that a repeated word's key is looked up
        once. Any other instance has a feature id for every token, or for every row of `anchors`.

        Parameters
        ----------
        anchors : int32 (row_count, column_count), token indices or `ABSENT`. Column 0 ascends, and
            holds the token that the row belongs to
        """
        if not self.instances:
            row_offsets = np.zeros(offsets[-1] + 1, np.int64)
            return FeatureMatrix.from_names(row_offsets, pa.array([], TEXT))
        id_counts = [group.keys.shape[1] for group in groups]
        id_counts += [int(offsets[-1]), len(anchors)]
        id_offsets, feature_keys, row_offsets, feature_ids = _expand_instances(
            make_read_only(offsets),
            np.array([group.ids for group in groups], np.int32),
            np.concatenate([group.keys for group in groups], axis=None),
            np.array(id_counts, np.int64),
            self.name_keys,
            self.part_offsets,
            self.parts,
            self.slot_groups,
            self.id_spaces,
            anchors,
            self.anchored_count,
        )
        get_names = functools.partial(self._format_names, groups, anchors, id_offsets)
        return FeatureMatrix(row_offsets, feature_ids, UNIT_VALUES, feature_keys, get_names)

    def _format_names(
        self,
        groups: Sequence[AttributeGroup],
        anchors: np.ndarray,
        id_offsets: np.ndarray,
        feature_ids: np.ndarray,
    ) -> pa.Array:
        """Return the names of the sorted `feature_ids`, such as `-1:word=the|shape=Xx`."""
        names = [pa.array([], TEXT)]
        bounds = np.searchsorted(feature_ids, id_offsets)
        for index, instance in enumerate(self.instances):
            local_ids = feature_ids[bounds[index] : bounds[index + 1]] - id_offsets[index]
            if not len(local_ids):
                continue
            part_names = []
            for part, group_index, member_index, anchor_column in zip(*instance, strict=True):
                group, value_ids = groups[group_index], local_ids
                if has_anchor(instance.template):
                    value_ids = group.ids[anchors[local_ids, anchor_column] + part.shift]
                elif len(instance.template) > 1:
                    value_ids = group.ids[local_ids + part.shift]
                prefix = part.format_name() + ("" if part.name in FLAG_NAMES else "=")
                values = group.get_values(member_index).take(value_ids)
                part_names.append(add_prefix(prefix, values))
            names.append(pc.binary_join_element_wise(*part_names, pa.scalar("|", TEXT)))
        return pa.concat_arrays(names)


def compile_templates(
    templates: Sequence[str],
    find_slots: Callable[[str], Sequence[Slot]],
    columns_by_anchor: Mapping[str, Sequence[int]],
) -> CompiledTemplates:
    """Lay out `templates` for the kernel.

    Parameters
    ----------
    find_slots : returns the slots of an attribute name
    columns_by_anchor : the columns of `expand`'s anchors that each anchor name stands for
    """
    combinations = [
        (template, slots)
        for template in sorted(map(parse_template, templates), key=has_anchor)
        for slots in itertools.product(*(find_slots(part.name) for part in template))
    ]
    all_slots = sorted({slot for _, slots in combinations for slot in slots})
    slot_indices = {slot: index for index, slot in enumerate(all_slots)}
    members_by_group = {
        group: tuple(slot.member for slot in slots)
        for group, slots in itertools.groupby(all_slots, lambda slot: slot.group)
    }
    group_names = list(members_by_group)
    instances, names, id_spaces = [], [], []
    parts: list[tuple[int, int, int, int]] = []
    for template, slots in combinations:
        group_indices = [group_names.index(slot.group) for slot in slots]
        member_indices = [members_by_group[slot.group].index(slot.member) for slot in slots]
        id_space = group_indices[0] if len(template) == 1 else len(group_names)
        for columns in _list_anchor_columns(template, columns_by_anchor):
            instances.append(TemplateInstance(template, group_indices, member_indices, columns))
            names.append("|".join(part.format_name() for part in template))
            shifts = [part.shift for part in template]
            part_slots = [slot_indices[slot] for slot in slots]
            parts += zip(group_indices, shifts, part_slots, columns, strict=True)
            id_spaces.append(len(group_names) + 1 if has_anchor(template) else id_space)
    return CompiledTemplates(
        members_by_group,
        instances,
        anchored_count=id_spaces.count(len(group_names) + 1),
        name_keys=hash_keys(pa.array(names, TEXT)),
        part_offsets=compute_offsets([len(instance.template) for instance in instances]),
        parts=np.array(parts, np.int64),
        slot_groups=np.array([group_names.index(slot.group) for slot in all_slots], np.int64),
        id_spaces=np.array(id_spaces, np.int64),
    )


def _list_anchor_columns(
    template: Template, columns_by_anchor: Mapping[str, Sequence[int]]
) -> list[list[int]]:
    """Return each choice of a column for every part. Parts with one anchor share its column."""
    anchors = list(dict.fromkeys(part.anchor for part in template))
    choices = itertools.product(*(columns_by_anchor[name] if name else [0] for name in anchors))
    return [[choice[anchors.index(part.anchor)] for part in template] for choice in choices]


@helper
def _accumulate_counts(counts: np.ndarray, indices: np.ndarray, offsets: np.ndarray) -> None:
    """Fill `offsets` (len(indices) + 1,) for consecutive runs of the lengths counts[indices]."""
    offsets[0] = 0
    for i in range(len(indices)):
        offsets[i + 1] = offsets[i] + counts[indices[i]]


@kernel
def _expand_instances(
    sentence_offsets: np.ndarray,
    group_ids: np.ndarray,
    value_keys: np.ndarray,
    id_counts: np.ndarray,
    name_keys: np.ndarray,
    part_offsets: np.ndarray,
    parts: np.ndarray,
    slot_groups: np.ndarray,
    id_spaces: np.ndarray,
    anchors: np.ndarray,
    anchored_count: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return every instance's first feature id, and a `FeatureMatrix`'s keys, offsets and ids.

    Parameters
    ----------
    sentence_offsets : int64 (sentence_count + 1,)
    group_ids : int32 (group_count, token_count)
    value_keys : int64. The `keys` of all groups, flattened and concatenated
    id_counts : int64 (group_count + 2,). The id_count of every group, token_count, len(anchors)
    name_keys, part_offsets, parts, slot_groups, id_spaces, anchored_count : as in
        `CompiledTemplates`
    anchors : as in `CompiledTemplates.expand`
    """
    instance_count, token_count = len(name_keys) - anchored_count, sentence_offsets[-1]
    slot_offsets = np.empty(len(slot_groups) + 1, np.int64)
    id_offsets = np.empty(len(name_keys) + 1, np.int64)
    _accumulate_counts(id_counts, slot_groups, slot_offsets)
    _accumulate_counts(id_counts, id_spaces, id_offsets)
    feature_keys = np.empty(id_offsets[-1], np.int64)
    feature_ids = np.empty(
        token_count * instance_count + len(anchors) * anchored_count + 1, np.int32
    )
    row_offsets = np.empty(token_count + 1, np.int64)
    row_offsets[0] = 0

    for instance in range(instance_count):
        if part_offsets[instance + 1] - part_offsets[instance] == 1:
            first_key = slot_offsets[parts[part_offsets[instance], 2]]
            for i in range(id_offsets[instance + 1] - id_offsets[instance]):
                key = chain_keys(name_keys[instance], value_keys[first_key + i])
                feature_keys[id_offsets[instance] + i] = key

    token_sentences = np.empty(token_count, np.int32)
    for sentence in range(len(sentence_offsets) - 1):
        token_sentences[sentence_offsets[sentence] : sentence_offsets[sentence + 1]] = sentence
    for instance in range(instance_count, len(name_keys)):
        keys = feature_keys[id_offsets[instance] : id_offsets[instance + 1]]
        keys[:] = name_keys[instance]
        for part in range(part_offsets[instance], part_offsets[instance + 1]):
            token_ids, first_key = group_ids[parts[part, 0]], slot_offsets[parts[part, 2]]
            for row in range(len(anchors)):
                anchor = anchors[row, parts[part, 3]]
                token, key = anchor + parts[part, 1], ABSENT
                is_valid = anchor != ABSENT and keys[row] != 0 and 0 <= token < token_count
                # The token's own attributes are features already, and a copy would halve their L2.
                is_valid &= token != anchors[row, 0] or parts[part, 3] == 0
                if is_valid and token_sentences[token] == token_sentences[anchor]:
                    key = value_keys[first_key + token_ids[token]]
                # The key 0 marks an absent feature. Looking it up causes no cache miss.
                keys[row] = 0 if key == ABSENT else chain_keys(keys[row], key)

    # One instance at a time over a block of tokens keeps the inner loops free of branches.
    block_ids = np.empty((instance_count, _TOKENS_PER_BLOCK), np.int32)
    min_shifts = np.empty(_TOKENS_PER_BLOCK, np.int64)
    stop_shifts = np.empty(_TOKENS_PER_BLOCK, np.int64)
    entry_count, anchor_row = np.uint64(0), 0
    for first_token in range(0, token_count, _TOKENS_PER_BLOCK):
        block_size = min(_TOKENS_PER_BLOCK, token_count - first_token)
        for i in range(block_size):
            sentence = token_sentences[first_token + i]
            min_shifts[i] = sentence_offsets[sentence] - first_token - i
            stop_shifts[i] = sentence_offsets[sentence + 1] - first_token - i
        for instance in range(instance_count):
            ids, first_id = block_ids[instance], id_offsets[instance]
            has_one_part = part_offsets[instance + 1] - part_offsets[instance] == 1
            block_start = first_id + first_token
            keys = feature_keys[block_start : block_start + (0 if has_one_part else block_size)]
            for i in range(len(keys)):
                ids[i] = block_start + i
                keys[i] = name_keys[instance]
            for part in range(part_offsets[instance], part_offsets[instance + 1]):
                token_ids = group_ids[parts[part, 0]]
                shift = parts[part, 1]
                first_key = slot_offsets[parts[part, 2]]
                for i in range(block_size):
                    token = min(max(first_token + i + shift, 0), token_count - 1)
                    value_id = token_ids[np.uint64(token)]
                    key = value_keys[np.uint64(first_key + value_id)]
                    is_inside = (min_shifts[i] <= shift) & (shift < stop_shifts[i])
                    is_present = is_inside & (key != ABSENT)
                    if has_one_part:
                        ids[i] = first_id + value_id if is_present else ABSENT
                    else:
                        ids[i] = ids[i] if is_present else ABSENT
                        keys[i] = chain_keys(keys[i], key)
        for i in range(block_size):
            for instance in range(instance_count):
                feature_ids[entry_count] = block_ids[instance, i]
                entry_count += np.uint64(block_ids[instance, i] != ABSENT)
            if anchor_row < len(anchors) and anchors[anchor_row, 0] == first_token + i:
                for instance in range(instance_count, len(name_keys)):
                    feature_ids[entry_count] = id_offsets[instance] + anchor_row
                    entry_count += np.uint64(feature_keys[id_offsets[instance] + anchor_row] != 0)
                anchor_row += 1
            row_offsets[first_token + i + 1] = entry_count
    return id_offsets, feature_keys, row_offsets, feature_ids[: row_offsets[-1]]
