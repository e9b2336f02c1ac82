"""Convert the Python data that `CRF` takes, in python-crfsuite's conventions, to batches."""

import itertools
import numbers
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.engine import storage
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.errors import InputError
from lexweave.kernels.arrays import TEXT, compute_offsets
from lexweave.tagging.batches import SequenceBatch, SequenceSet, SpilledSequences, spill_batches
from lexweave.tagging.formats.crfsuite import create_feature_batch

_SENTENCES_PER_BATCH = 500


class _TokenFeatures(NamedTuple):
    #: int64 (token_count + 1,). Token i has the features offsets[i]:offsets[i + 1].
    offsets: np.ndarray
    names: pa.Array
    #: float32, one for each of `names`.
    values: np.ndarray


def is_unknown_label(label: Any) -> bool:
    """Return whether `label` is None, NaN or the empty string."""
    if isinstance(label, float | np.floating):
        return bool(np.isnan(label))
    return label is None or (isinstance(label, str) and not label)


def assign_label_names(label_lists: Iterable[Iterable[Any]]) -> dict[Any, str]:
    """Return a distinct string for each known label. A string is its own name."""
    try:
        labels = dict.fromkeys(itertools.chain.from_iterable(label_lists))
    except TypeError as error:
        raise InputError(f"y must hold a list of hashable labels per sentence: {error}.") from None
    # `str.__str__` gives the plain value of a subclass, such as a member of a string enum.
    names = {label: str.__str__(label) for label in labels if isinstance(label, str) and label}
    used_names = set(names.values())
    for label in labels:
        if label not in names and not is_unknown_label(label):
            name = str(label)
            while name in used_names:
                name += "'"
            names[label] = name
            used_names.add(name)
    return names


def check_lengths(parameter_name: str, sentences: list[Any], label_lists: list[Any]) -> np.ndarray:
    """Return the token count of each sentence, which must equal its label count."""
    if len(sentences) != len(label_lists):
        raise InputError(
            f"{parameter_name} has {len(sentences)} sentences, but there are labels for "
            f"{len(label_lists)}."
        )
    token_counts = np.fromiter(map(len, sentences), np.int64, len(sentences))
    label_counts = np.fromiter(map(len, label_lists), np.int64, len(sentences))
    mismatched_rows = np.flatnonzero(token_counts != label_counts)
    if len(mismatched_rows):
        row = mismatched_rows[0]
        raise InputError(
            f"{parameter_name}[{row}] has {token_counts[row]} tokens but "
            f"{label_counts[row]} labels."
        )
    return token_counts


def generate_batches(
    parameter_name: str,
    sentences: list[Any],
    label_lists: Iterable[Any] | None,
    label_names: dict[Any, str],
) -> Iterator[SequenceBatch]:
    """Yield `sentences` in batches.

    Parameters
    ----------
    parameter_name : the caller's name for `sentences`, for error messages
    label_lists : the labels of each sentence, or None if all are unknown
    label_names : the model's name for each label
    """
    if label_lists is None:
        label_lists = ([None] * len(sentence) for sentence in sentences)
    label_lists = list(label_lists)
    token_counts = check_lengths(parameter_name, sentences, label_lists)
    # A label that the model lacks gets a name that matches none of `label_names`.
    names = {label: f"\0{name}" for label, name in assign_label_names(label_lists).items()}
    names |= label_names
    for start in range(0, len(sentences), _SENTENCES_PER_BATCH):
        rows = slice(start, start + _SENTENCES_PER_BATCH)
        tokens = list(itertools.chain.from_iterable(sentences[rows]))
        labels = itertools.chain.from_iterable(label_lists[rows])
        label_column = pa.array(list(map(names.get, labels)), TEXT)
        offsets = compute_offsets(token_counts[rows])
        yield create_feature_batch(offsets, label_column, *_convert_tokens(tokens))


def distribute_batches(
    engine: Engine, parameter_name: str, batches: Iterable[SequenceBatch]
) -> SequenceSet:
    """Spill `batches`, and collect their statistics for training on the shards."""
    directory = engine.spill_directory
    spills = [storage.save_spill(directory, batch) for batch in batches]
    return SequenceSet.from_spills(
        engine.run(step(_index_spills, parameter_name, spills, directory))
    )


def _index_spills(
    shard: Shard, source: str, spills: list[storage.Spill], spill_directory: str
) -> SpilledSequences:
    spill_indices = np.array_split(np.arange(len(spills)), shard.shard_count)[shard.index]
    batches = ((source, storage.load_spill(spills[i])) for i in spill_indices)
    return spill_batches(shard, batches, True, spill_directory)


def _convert_tokens(tokens: list[Any]) -> _TokenFeatures:
    """Convert the features of `tokens`. For flat tokens, Python code sees each entry only once."""
    token_types = set(map(type, tokens))
    if token_types & {str, bytes}:
        raise InputError(
            'a token is a dict of features, or a list of their names: [{"word": "a"}].'
        )
    are_dicts = token_types == {dict}
    interned = None
    if are_dicts or token_types <= {list, tuple}:
        interned = _intern_entries(map(dict.items, tokens) if are_dicts else tokens)
    if interned is None or (
        are_dicts and any(isinstance(value, tuple) for _, value in interned[0])
    ):
        return _convert_tokens([list(_flatten_feature("", token)) for token in tokens])

    entries, entry_ids = interned
    if are_dicts:
        features = [next(_flatten_feature(name, value)) for name, value in entries]
    else:
        features = [entry if isinstance(entry, tuple) else (entry, 1) for entry in entries]
    names = pa.array([feature[0] for feature in features], TEXT)
    values = np.array([feature[1] for feature in features], np.float32)
    invalid_indices = np.flatnonzero(~np.isfinite(values))
    if len(invalid_indices):
        index = invalid_indices[0]
        raise InputError(f"feature {names[index].as_py()!r} has the value {values[index]}.")
    offsets = compute_offsets(np.fromiter(map(len, tokens), np.int64))
    return _TokenFeatures(offsets, names.take(entry_ids), values[entry_ids])


def _intern_entries(entry_lists: Iterable[Iterable[Any]]) -> tuple[list[Any], np.ndarray] | None:
    """Return the distinct entries and each entry's int64 index, or None if one is unhashable."""
    id_by_entry: dict[Any, int] = defaultdict(itertools.count().__next__)
    entries = itertools.chain.from_iterable(entry_lists)
    try:
        entry_ids = np.fromiter(map(id_by_entry.__getitem__, entries), np.int64)
    except TypeError:
        return None
    return list(id_by_entry), entry_ids


def _flatten_feature(name: str, value: Any) -> Iterator[tuple[str, float]]:
    """Yield the names and values that python-crfsuite makes of one, possibly nested, feature."""
    prefix = f"{name}:" if name else ""
    if isinstance(value, str | bytes):
        yield prefix + (value if isinstance(value, str) else value.decode()), 1.0
    elif isinstance(value, numbers.Real | np.bool_):
        yield name, float(value)
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from _flatten_feature(prefix + key, item)
    elif isinstance(value, Sequence | set | np.ndarray):
        for item in value:
            yield from _flatten_feature(name, item)
    else:
        raise InputError(
            f"feature {name!r} is {value!r:.40}, not text, a number, a list or a dict."
        )
