"""Read `--sense-weights`, a table of `sense` and `weight`."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.errors import InputError
from lexweave.io import rejects
from lexweave.io.splits import InputSplit
from lexweave.io.table_reader import ColumnBatch, ColumnSchema
from lexweave.job.context import Job
from lexweave.kernels.arrays import to_numpy
from lexweave.kernels.hashing import find_indices
from lexweave.lexicon.network import Network
from lexweave.relations.facts import convert_rows_to_table
from lexweave.text.wsd.pinned_weights import PinnedWeights

_SCHEMA = ColumnSchema({"sense": ("sense",), "weight": ("weight",)}, 2)
_NON_NEGATIVE_NUMBER = r"^\+?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_MAX_WEIGHT = 1e300
_MAX_SUGGESTIONS = 3


def load_pinned_weights(job: Job, options: Any, network: Network) -> PinnedWeights | None:
    """Read `options.sense_weights`, if the job has that option and it is given."""
    source = getattr(options, "sense_weights", None)
    if source is None:
        return None
    if isinstance(source, Mapping):
        has_columns = set(source) == set(_SCHEMA.names)
        source = pa.table(dict(source)) if has_columns else list(source.items())
    convert_rows = functools.partial(convert_rows_to_table, schema=_SCHEMA)
    files = job.open_inputs(source, _SCHEMA.known_names, convert_rows)
    weights = np.full(len(network.senses.keys), np.nan)
    for file in files:
        # `--header` describes the job's main input. This table's header is known by its names.
        for batch in _SCHEMA.read_batches(InputSplit.from_file(file), options.encoding, None):
            _store_weights(batch, network, weights)
    senses = np.flatnonzero(~np.isnan(weights))
    if not len(senses):
        raise InputError(f"{files[0]}: has no rows; expected a sense and its weight on each line.")
    job.counts["pinned_senses"] = len(senses)
    return PinnedWeights.from_senses(network, senses, weights[senses])


def _store_weights(batch: ColumnBatch, network: Network, sense_weights: np.ndarray) -> None:
    """Write the valid rows of `batch` to `sense_weights` (sense_count,), and reject the others."""
    keys, texts = (pc.utf8_trim_whitespace(batch.get_text(role)) for role in _SCHEMA.names)
    senses = find_indices(keys, network.senses.keys)
    numbers = pc.if_else(pc.match_substring_regex(texts, _NON_NEGATIVE_NUMBER), texts, "nan")
    weights = to_numpy(numbers.cast(pa.float64()))
    is_repeated = find_indices(keys, keys) < np.arange(len(keys))
    is_repeated |= ~np.isnan(sense_weights[senses])

    def describe_problem(row: int) -> str:
        key = keys[row].as_py()
        if senses[row] < 0:
            return f"the network has no sense {key[:60]!r}. {_suggest_senses(network, key)}"
        if is_repeated[row]:
            return f"the sense {key!r} already has a weight."
        return f"expected a weight of 0 or more, found {texts[row].as_py()[:40]!r}."

    is_bad = (senses < 0) | is_repeated | ~(weights < _MAX_WEIGHT)
    is_valid = rejects.reject_marked_rows(is_bad, batch.locate_row, describe_problem)
    sense_weights[senses[is_valid]] = weights[is_valid]


def _suggest_senses(network: Network, key: str) -> str:
    """Name some senses of the lemma that `key` starts with."""
    lemma = key.lower().partition("%")[0].partition(".")[0].replace(" ", "_")
    senses = np.flatnonzero(network.senses.lemmas == pc.index(network.lemmas, lemma).as_py())
    if not len(senses):
        return "Use the keys in the column `sense` of a model's senses.parquet."
    keys = network.senses.keys.take(senses[:_MAX_SUGGESTIONS]).to_pylist()
    return f"The senses of {lemma!r} include {', '.join(keys)}."
