"""A finished result, as Python sees it."""

import functools
import json
import numbers
import os
import tempfile
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from lexweave.embeddings.knn.cosine_index import CosineIndex
from lexweave.engine.runtimes import sessions
from lexweave.errors import InputError
from lexweave.io import paths, results
from lexweave.io.listing import list_inputs
from lexweave.io.optional import import_gensim
from lexweave.io.work_directories import WorkDirectory, find_work_directory
from lexweave.job import spark_frames
from lexweave.kernels.arrays import TEXT, extract_vector_rows, to_numpy
from lexweave.lexicon.word_senses import find_word_senses
from lexweave.report.table_preview import format_table_preview

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import DataFrame

    from lexweave.embeddings.word_lookup import WordLookup
    from lexweave.tokenization.phrases import TextPipeline

_KEY_COLUMNS = {"senses": "sense", "centres": "cluster", "vectors": "key"}
#: Of a result with several tables, the first of these that it has is the main one.
_MAIN_TABLES = ("words", "clusters", "entities", "chains", "weights", "vertices", "documents")


class VectorTable(NamedTuple):
    keys: pa.Array
    #: (len(keys), dim), float32 unless `kmeans` needed float64.
    vectors: np.ndarray
    table: pa.Table


class Result:
    """A result directory. It can be given to another job wherever a path can.

    Attributes
    ----------
    manifest : the job's name, options, inputs, counts and timings

    Examples
    --------
    >>> result = lexweave.keywords(["Rivers carry water to the sea."])
    >>> result.to_pandas()
    """

    def __init__(self, path: str | os.PathLike[str], owns_files: bool = False) -> None:
        """`owns_files` marks the object that a job returns for a result that has no `out`."""
        self._path = paths.make_absolute(path)
        self.manifest: dict[str, Any] = results.read_manifest(self._path)
        # A temporary result's files last as long as this reference.
        self._work_directory = find_work_directory(self._path)
        self._owns_files = owns_files
        self._is_copy = False

    @property
    def path(self) -> str:
        """The result's directory. Reading this keeps a temporary one until the process exits."""
        if self._work_directory and self._owns_files:
            # The string may outlive this object, as in `read_parquet(keywords(...).path + ...)`.
            self._work_directory.keep_until_exit()
        return self._path

    def __fspath__(self) -> str:
        return self._path

    def __getstate__(self) -> dict[str, Any]:
        """A temporary result is pickled with its files, since the pickle may outlive them."""
        state = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        state["_path"] = self._path
        if self._work_directory:
            state["_files"] = self.read_files()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._work_directory = None
        self._owns_files = self._is_copy = False
        if files := vars(self).pop("_files", None):
            self._write_files(files)

    def read_files(self, excluded_tables: Collection[str] = ()) -> dict[str, bytes]:
        """Return the content of each file by relative path, for `from_files`."""
        excluded = tuple(f"{name}.parquet/" for name in excluded_tables)
        sizes = {
            name: size
            for name, size in self.manifest["files"].items()
            if not name.startswith(excluded)
        }
        files = {name: paths.read_bytes(paths.join(self._path, name)) for name in sizes}
        manifest = json.dumps(self.manifest | {"files": sizes}, indent=1)
        return files | {results.MANIFEST: manifest.encode()}

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> Self:
        """Return a temporary result with `files`, which `read_files` returned."""
        result = cls.__new__(cls)
        result._write_files(files)
        result.manifest = results.read_manifest(result._path)
        return result

    def _write_files(self, files: Mapping[str, bytes]) -> None:
        self._work_directory = WorkDirectory(paths.make_absolute(tempfile.gettempdir()))
        self._path = paths.join(self._work_directory.path, "result")
        self._owns_files = self._is_copy = True
        for name, data in files.items():
            paths.make_directory(paths.get_parent(paths.join(self._path, name)))
            paths.write_bytes(paths.join(self._path, name), data)

    def __repr__(self) -> str:
        title = (
            f"<lexweave {self.manifest['job']} result at {self._path}: {', '.join(self.tables)}>"
        )
        try:
            name = self._resolve_table_name(None)
            preview = format_table_preview(name, list_inputs(self._get_table_path(name)))
        except InputError:
            return title  # The files were removed, and a repr must not raise.
        return f"{title}\n{preview}"

    @property
    def tables(self) -> list[str]:
        """The names of the result's tables."""
        directories = (name.partition("/")[0] for name in self.manifest["files"] if "/" in name)
        return [name.removesuffix(".parquet") for name in dict.fromkeys(directories)]

    def table(self, name: str | None = None) -> pa.Table:
        """Read a table as Arrow; by default, the job's main table."""
        return results.read_table(self._path, self._resolve_table_name(name))

    def to_pandas(self, name: str | None = None) -> "pd.DataFrame":
        """Read a table as a pandas DataFrame; by default, the job's main table."""
        return self.table(name).to_pandas()

    def to_spark(self, name: str | None = None) -> "DataFrame":
        """Return a table as a lazy DataFrame of the active Spark session; by default, the main one.

        The files of a temporary result last as long as the Spark application. A table that is only
        on this machine's disk, which the cluster cannot read, is sent to Spark instead.
        """
        from pyspark.errors import AnalysisException
        from pyspark.sql import SparkSession

        name = self._resolve_table_name(name)
        session = sessions.get_active_session() or SparkSession.builder.getOrCreate()
        if not self._is_private_to_driver(session):
            uri = spark_frames.convert_to_spark_path(paths.join(self.path, f"{name}.parquet"))
            try:
                frame = session.read.parquet(uri)
                _ = frame.schema  # Spark Connect looks for the files only now.
                return frame
            except AnalysisException:
                if not (sessions.is_connect_session(session) and paths.is_local(self._path)):
                    raise
        return spark_frames.create_frame(session, self.table(name))

    def _is_private_to_driver(self, session: Any) -> bool:
        """Return whether this is a temporary result that no executor of `session` has seen."""
        if not (self._work_directory and paths.is_local(self._path)):
            return False
        if sessions.is_connect_session(session) or not session.sparkContext.master.startswith(
            "local"
        ):
            return self._is_copy or self.manifest["runtime"] == "embedded"
        return False

    def _resolve_table_name(self, name: str | None) -> str:
        tables = self.tables
        if name is None:
            name = next((main for main in (*_MAIN_TABLES, *tables) if main in tables), "tables")
        if name not in tables:
            raise InputError(f"{self._path}: has no {name}, only {', '.join(tables)}.")
        return name

    def _get_table_path(self, name: str) -> str:
        return paths.join(self._path, f"{name}.parquet")

    def read_vectors(self, name: str) -> VectorTable:
        """Read a table that has a `vector` column."""
        table = self.table(name)
        keys = table[_KEY_COLUMNS.get(name, "word")].combine_chunks().cast(pa.string())
        return VectorTable(
            keys, extract_vector_rows(table["vector"], len(table["vector"][0])), table
        )

    def create_keyed_vectors(self, name: str) -> Any:
        """Read a table that has a `vector` column as gensim's KeyedVectors."""
        gensim = import_gensim(f"`.{name}`")
        keys, vectors, table = self.read_vectors(name)
        keyed_vectors = gensim.models.KeyedVectors(vectors.shape[1])
        keyed_vectors.vectors = vectors.copy()
        keyed_vectors.index_to_key = keys.to_pylist()
        keyed_vectors.key_to_index = {
            key: row for row, key in enumerate(keyed_vectors.index_to_key)
        }
        keyed_vectors.next_index = len(vectors)
        for attribute in {"count", "weight", "size"} & set(table.column_names):
            keyed_vectors.expandos[attribute] = to_numpy(table[attribute]).copy()
        return keyed_vectors

    @functools.cached_property
    def words(self) -> Any:
        """The word vectors as gensim's KeyedVectors, most frequent first. It needs gensim."""
        return self.create_keyed_vectors("words")

    @functools.cached_property
    def senses(self) -> Any:
        """The sense vectors as gensim's KeyedVectors, by sense key. It needs gensim."""
        return self.create_keyed_vectors("senses")

    @functools.cached_property
    def centres(self) -> np.ndarray:
        """The cluster centres, of shape (k, dim)."""
        return self.read_vectors("centres").vectors

    def find_neighbours(self, word: str | int, top: int = 10) -> list[tuple[Any, float]]:
        """Return the `top` words nearest to `word` as (word, cosine), nearest first.

        A word that the model lacks as given is tried as the model spells it, such as `new_york`
        for "New York". In a table `vectors`, `word` is a key, which may be an integer.
        """
        if not isinstance(top, numbers.Integral) or top < 1:
            raise InputError(f"top must be an integer of at least 1, not {top!r}.")
        if not isinstance(word, str if "words" in self.tables else str | numbers.Integral):
            raise InputError(f"word must be a str, not {word!r:.60}.")
        index = self._cosine_index
        row = index.row_by_key.get(word)
        if row is None and "words" in self.tables:
            row = index.row_by_key.get(self._normalize_word(str(word))[0].as_py())
        if row is None:
            raise InputError(f"{word!r} is not among the {len(index.keys):,} words of this model.")
        return index.find_neighbours(row, top)

    def vector_of(self, word: str) -> np.ndarray:
        """Return a word's vector. An unknown word gets that of similar spellings, or zeros."""
        lookup, key = self._word_lookup, self._normalize_word(word)
        # In pretrained vectors `Apple` may be a key of its own, which the tokenizer would fold.
        if lookup.folds_keys and lookup.contains(given_key := pa.array([word], TEXT))[0]:
            key = given_key
        mixtures = lookup.find_mixtures(key)
        return mixtures.weights[0] @ self._word_table.vectors[mixtures.rows[0]]

    def senses_of(self, word: str) -> list[tuple[str, float]]:
        """Return the keys and weights of the senses of a word or its lemma, the highest first."""
        language = self.manifest["options"].get("language") or "en"
        return find_word_senses(self._sense_weights, word, language)

    @functools.cached_property
    def _cosine_index(self) -> CosineIndex:
        for name in ("words", "vectors"):
            if name in self.tables:
                _, vectors, table = self.read_vectors(name)
                return CosineIndex(table[_KEY_COLUMNS.get(name, "word")].to_pylist(), vectors)
        raise InputError(f"{self._path}: has no word vectors, only {', '.join(self.tables)}.")

    @functools.cached_property
    def _word_table(self) -> VectorTable:
        return self.read_vectors("words")

    @functools.cached_property
    def _sense_weights(self) -> pa.Table:
        if "word_senses" in self.tables:
            return self.table("word_senses")
        return self.table("senses").drop_columns("vector")

    # The modules below import Numba, which opening a result does not otherwise need.
    def _normalize_word(self, word: str) -> pa.Array:
        from lexweave.embeddings.word_lookup import normalize_phrases

        return normalize_phrases(self._text_pipeline, pa.array([word], TEXT))

    @functools.cached_property
    def _text_pipeline(self) -> "TextPipeline":
        from lexweave.tokenization.phrases import TextPipeline

        return TextPipeline.from_model(self._path, self.manifest)

    @functools.cached_property
    def _word_lookup(self) -> "WordLookup":
        from lexweave.embeddings.word_lookup import FOREIGN_KEYS, WordLookup

        folds_keys = self.manifest.get(FOREIGN_KEYS, False)
        return WordLookup.from_words(self._word_table.keys.cast(TEXT), folds_keys)
