"""Read `--init`: an earlier model to continue, or vectors that were trained elsewhere."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.cluster.sharded_vectors import KEYS, VECTORS, ShardedVectors, collect_keys
from lexweave.corpus.vocabulary import Vocabulary
from lexweave.embeddings.formats.loading import load_sharded_vectors
from lexweave.embeddings.word_lookup import FOREIGN_KEYS
from lexweave.engine.aggregators import compute_slice_offsets
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.io import results
from lexweave.io.paths import InputFile
from lexweave.kernels.arrays import TEXT, combine_chunks, to_numpy
from lexweave.kernels.hashing import find_indices
from lexweave.kernels.norms import normalize_rows
from lexweave.tokenization.normalization import fold_spelling
from lexweave.tokenization.phrases import TextPipeline

#: Drift is measured on this many of the most frequent words, and this many are listed.
_DRIFT_WORD_COUNT, _LISTED_WORD_COUNT = 10_000, 30


class InitialVectors(NamedTuple):
    """Vectors in the order of the new vocabulary, with a row of NaN for each new word."""

    #: As published.
    words: ShardedVectors
    #: Skip-gram's input and output vectors. The first may be `words`.
    inputs: ShardedVectors
    outputs: ShardedVectors | None

    @property
    def array_names(self) -> list[str]:
        return sorted({vectors.name for vectors in self if vectors})


class InitialModel(NamedTuple):
    word_files: list[InputFile]
    #: The tables `unsmoothed` and `contexts`, or [] if they are absent or not to be used.
    input_vector_files: list[InputFile]
    output_vector_files: list[InputFile]
    encoding: str
    header: bool | None
    text_pipeline: TextPipeline
    #: Both are empty unless `--init` is a result of `embed`, `build` or `retrofit`.
    directory: str
    manifest: dict[str, Any]

    def read_vocabulary(self, engine: Engine) -> Vocabulary:
        """Return the words and their counts, which are 0 for vectors trained elsewhere."""
        if self.directory:
            table = results.read_table(self.directory, "words", ["word", "count"])
            return Vocabulary(combine_chunks(table["word"]).cast(TEXT), to_numpy(table["count"]))
        load_sharded_vectors(engine, self.word_files, self.encoding, self.header)
        words = collect_keys(engine).unique()
        return Vocabulary(words, np.zeros(len(words), np.int64))

    def read_feature_table(self) -> pa.Table | None:
        """Return the table `features`, which only a result of `build` or `retrofit` has."""
        if self.directory and results.has_table(self.manifest, "features"):
            return results.read_table(self.directory, "features")
        return None

    def load_vectors(
        self, engine: Engine, words: pa.Array, is_pretokenized: bool
    ) -> InitialVectors:
        """Load the vectors onto the shards, in the order of `words`."""
        starts = compute_slice_offsets(len(words), engine.shard_count)
        shared_words = engine.share(words)
        is_foreign = not self.directory or self.manifest.get(FOREIGN_KEYS)

        def load_table(files: list[InputFile], name: str) -> ShardedVectors:
            source = load_sharded_vectors(engine, files, self.encoding, self.header)
            aliases = words[:0]
            if is_foreign and not is_pretokenized:
                aliases = _find_aliases(words, collect_keys(engine))
            target = ShardedVectors(f"initial.{name}", starts, source.dim)
            engine.defer(
                step(_send_vectors_by_word, shared_words, engine.share(aliases), starts),
                step(_store_vectors, target, writes=[target.name]),
            )
            return target

        published = load_table(self.word_files, "words")
        inputs, outputs = published, None
        if self.input_vector_files:
            inputs = load_table(self.input_vector_files, "inputs")
        if self.output_vector_files:
            outputs = load_table(self.output_vector_files, "outputs")
        return InitialVectors(published, inputs, outputs)


def _find_aliases(words: pa.Array, keys: pa.Array) -> pa.Array:
    """Return, for each of `words` that is not in `keys`, the first key that folds to it, or "".

    The tokenizer produces `chicago`, while vectors trained elsewhere may have only `Chicago`.
    """
    key_rows = find_indices(fold_spelling(words), fold_spelling(keys))
    has_alias = (key_rows >= 0) & (find_indices(words, keys) < 0)
    return keys.take(pa.array(key_rows, mask=~has_alias)).fill_null("")


@writes(KEYS, VECTORS)
def _send_vectors_by_word(
    shard: Shard, words: pa.Array, aliases: pa.Array, starts: np.ndarray
) -> None:
    keys, vectors = shard.pop(KEYS), shard.pop(VECTORS)
    word_ids = find_indices(keys, words)
    has_alias = to_numpy(pc.not_equal(aliases, ""))
    alias_rows = np.where(has_alias, find_indices(aliases, keys), -1)
    aliased_words = np.flatnonzero(alias_rows >= 0)
    if len(aliased_words):
        word_ids = np.concatenate([word_ids, aliased_words.astype(word_ids.dtype)])
        vectors = np.concatenate([vectors, vectors[alias_rows[aliased_words]]])
    shard.send_to(np.searchsorted(starts, word_ids, "right") - 1, word_ids, vectors)


def _store_vectors(shard: Shard, target: ShardedVectors) -> None:
    word_ids, received = shard.inbox().columns()
    local_words = target.get_shard_rows(shard.index)
    vectors = np.full((local_words.stop - local_words.start, target.dim), np.nan, np.float32)
    # Assigned in reverse, so that the first vector of a word takes precedence.
    vectors[word_ids[::-1] - local_words.start] = received[::-1]
    shard[target.name] = vectors


def measure_drift(
    engine: Engine, initial: ShardedVectors, trained: ShardedVectors, words: pa.Array
) -> dict[str, Any]:
    """Return the manifest's `init`: the cosines between the two vectors of frequent words."""
    cosines = np.concatenate(engine.run(step(_compute_cosines, initial, trained.name)))
    listed_count = min(_LISTED_WORD_COUNT, np.count_nonzero(~np.isnan(cosines)))
    moved_most = [
        {"word": words[row].as_py(), "cosine": round(float(cosines[row]), 4)}
        for row in np.argsort(cosines, kind="stable")[:listed_count]
    ]
    mean_cosine = float(np.nanmean(cosines)) if moved_most else None
    return {"mean_cosine": mean_cosine, "moved_most": moved_most}


def _compute_cosines(shard: Shard, initial: ShardedVectors, trained_name: str) -> np.ndarray:
    rows = slice(max(0, _DRIFT_WORD_COUNT - initial.starts[shard.index]))
    initial_directions = normalize_rows(shard[initial.name][rows])
    trained_directions = normalize_rows(shard[trained_name][rows])
    return np.einsum("ij,ij->i", initial_directions, trained_directions)
