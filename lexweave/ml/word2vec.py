"""`Word2Vec`, with the parameters and methods of MLlib's."""

from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.ml import Estimator
from pyspark.ml.functions import array_to_vector
from pyspark.ml.linalg import Vector, VectorUDT
from pyspark.sql import functions

from lexweave.components.spark_udfs import apply_method, has_arrow_udfs
from lexweave.embeddings.document_vectors import sum_word_vectors
from lexweave.engine.runtimes.sessions import get_active_session, is_connect_session
from lexweave.errors import InputError
from lexweave.job.spark_frames import create_frame
from lexweave.kernels.arrays import TEXT, combine_chunks, create_vector_column, is_list
from lexweave.kernels.hashing import hash_keys, intern_keys
from lexweave.kernels.key_table import KeyTable
from lexweave.kernels.lists import compute_list_offsets
from lexweave.kernels.norms import normalize_rows
from lexweave.kernels.simd import pad_rows
from lexweave.ml import jvm_models
from lexweave.ml.stage import FittedStage, ParameterSpec, Stage, run_job
from lexweave.result import VectorTable

_PARAMETERS = {
    "inputCol": ParameterSpec(None, "a column of lists of tokens"),
    "outputCol": ParameterSpec("vector", "the mean of each row's word vectors"),
    "vectorSize": ParameterSpec(100, "dimension of a vector"),
    "windowSize": ParameterSpec(5, "maximum distance of a context word"),
    "minCount": ParameterSpec(5, "drop words that occur less often"),
    "maxIter": ParameterSpec(5, "passes over the corpus"),
    "stepSize": ParameterSpec(0.025, "initial learning rate"),
    "seed": ParameterSpec(0, "seed of all random choices"),
    "numPartitions": ParameterSpec(1, "has no effect: all workers train, at no cost in quality"),
    "maxSentenceLength": ParameterSpec(1000, "has no effect: no sentence is truncated"),
}
#: A corpus is trained on in the driver if it has at most this many tokens.
_MAX_LOCAL_TOKENS = 1 << 21
#: The value of the field `type` in a dense vector of Spark ML.
_DENSE_VECTOR_TAG = 1


class _Word2VecStage(Stage):
    parameters = _PARAMETERS

    def _get_tokens(self, frame: Any) -> Any:
        if (type_name := self._get_input_type(frame)) != "array<string>":
            raise InputError(
                f'inputCol has type {type_name}; expected lists of tokens: ["a", "b"].'
            )
        return self._get_input_column(frame)


class Word2Vec(_Word2VecStage, Estimator):
    def _fit(self, frame: Any) -> "Word2VecModel":
        options = self._collect_options(
            "seed",
            dim="vectorSize",
            window="windowSize",
            min_count="minCount",
            epochs="maxIter",
            alpha="stepSize",
        )
        if options["min_count"] == 0:  # MLlib's way to keep every word.
            options["min_count"] = 1
        corpus = frame.select(self._get_tokens(frame).alias("text"))
        options = {"tokenized": True} | options
        result = run_job("embed", corpus, functions.size("text"), _MAX_LOCAL_TOKENS, options)
        return Word2VecModel.from_result(result, self)


class Word2VecModel(_Word2VecStage, FittedStage):
    def __repr__(self) -> str:
        if not hasattr(self, "result"):
            return self.uid
        word_count, dim = self._get_words().vectors.shape
        return f"Word2VecModel: uid={self.uid}, numWords={word_count}, vectorSize={dim}"

    def _get_words(self) -> VectorTable:
        return self._get_cached("words", lambda: self.result.read_vectors("words"))

    def _transform(self, frame: Any) -> Any:
        session, (words, vectors, _) = frame.sparkSession, self._get_words()
        if is_connect_session(session) or vectors.size > jvm_models.MAX_JVM_VALUES:
            return self._transform_in_python(frame)
        model = self._get_cached(
            "jvm_model",
            lambda: jvm_models.create_word2vec_model(session, self.uid, words.to_pylist(), vectors),
        )
        # MLlib fails on a null list.
        tokens = functions.coalesce(self._get_tokens(frame), functions.array())
        name = self._get_output_name(frame, "outputCol")
        return jvm_models.apply_model(model, frame, tokens, "outputCol", name)

    def _transform_in_python(self, frame: Any) -> Any:
        averager = self._get_cached("averager", lambda: _VectorAverager(self._get_words()))
        columns = [self._get_tokens(frame)]
        if has_arrow_udfs():
            means = apply_method(frame, averager.compute_vectors, columns, VectorUDT())
        else:
            lists = apply_method(frame, averager.compute_lists, columns, pa.list_(pa.float64()))
            means = array_to_vector(lists)
        return self._add_output_column(frame, means, attributes={"num_attrs": averager.dim})

    def getVectors(self) -> Any:
        table = self._get_words().table.select(["word", "vector"])
        frame = create_frame(get_active_session(), table)
        return frame.withColumn("vector", array_to_vector(frame["vector"]))

    def findSynonymsArray(self, word: Any, num: int) -> list[tuple[str, float]]:
        """Return the `num` nearest words to a vector, or to a word, which is itself left out."""
        if num < 1:
            raise InputError(f"num must be at least 1, not {num!r}.")
        if isinstance(word, str):
            return self.result.find_neighbours(word, num)
        words, vectors, _ = self._get_words()
        query = np.array(word.toArray() if isinstance(word, Vector) else list(word), np.float32)
        if query.shape != vectors.shape[1:]:
            raise InputError(f"word has shape {query.shape}; expected {vectors.shape[1:]}.")
        unit_vectors = self._get_cached("unit_vectors", lambda: normalize_rows(vectors))
        cosines = unit_vectors @ normalize_rows(query[None])[0]
        nearest = np.argsort(-cosines, kind="stable")[:num]
        return list(zip(words.take(nearest).to_pylist(), cosines[nearest].tolist(), strict=True))

    def findSynonyms(self, word: Any, num: int) -> Any:
        synonyms = self.findSynonymsArray(word, num)
        return get_active_session().createDataFrame(synonyms, "word string, similarity double")


class _VectorAverager:
    def __init__(self, words: VectorTable) -> None:
        self._vocabulary, _ = KeyTable.create_empty().add(hash_keys(words.keys.cast(TEXT)))
        #: float32 (word_count, padded dim).
        self._table = pad_rows(words.vectors)
        self.dim = words.vectors.shape[1]

    def compute_lists(self, token_lists: pa.Array) -> pa.Array:
        """Return the float64 mean of each list. As in MLlib, an unknown word counts as zeros."""
        if not is_list(token_lists.type):
            token_lists = token_lists.cast(pa.list_(TEXT))
        offsets = compute_list_offsets(token_lists)
        words, word_ids = intern_keys(token_lists.flatten().cast(TEXT).fill_null(""))
        rows = self._vocabulary.find(hash_keys(words)).astype(np.int64)[:, None]
        weights = (rows >= 0).astype(np.float32)
        sums = sum_word_vectors(self._table, offsets, word_ids, np.maximum(rows, 0), weights)
        means = sums[:, : self.dim] / np.maximum(np.diff(offsets), 1)[:, None]
        return combine_chunks(create_vector_column(means, np.float64))

    def compute_vectors(self, token_lists: pa.Array) -> pa.Array:
        """Like `compute_lists`, as the structs that Spark stores for dense vectors."""
        row_count = len(token_lists)
        fields = {
            "type": pa.array(np.full(row_count, _DENSE_VECTOR_TAG, np.int8)),
            "size": pa.nulls(row_count, pa.int32()),
            "indices": pa.nulls(row_count, pa.list_(pa.int32())),
            "values": self.compute_lists(token_lists),
        }
        return pa.StructArray.from_arrays(fields.values(), fields.keys())
