"""What all components share: options, a call on one text, and `transform` on a table."""

import abc
import itertools
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import MISSING
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa

from lexweave.components import dataframes, spark_udfs
from lexweave.corpus.documents import DocumentBatch
from lexweave.engine.resources import count_cores
from lexweave.engine.runtimes.sessions import is_spark_frame
from lexweave.errors import InputError
from lexweave.inputs.documents import create_document_reader
from lexweave.io.paths import InputFile
from lexweave.job.context import Job, open_transient_job
from lexweave.job.option_spec import OptionDeclaration
from lexweave.job.parameter_names import python_entry_point
from lexweave.job.signatures import create_signature
from lexweave.kernels.arrays import TEXT, is_text
from lexweave.kernels.lists import get_leaf_type
from lexweave.options.corpus import TextOptions
from lexweave.tokenization.preload import preload_language

#: `transform` cuts a column into batches of about this many bytes, which fit a core's cache.
_BATCH_BYTES = 1 << 19
#: The options that only describe a job's input files, its runtime or its result directory.
_JOB_ONLY_OPTIONS = frozenset(
    "checkpoint delimiter id_column input_format json master max_bad_records memory out overwrite "
    "quoting runtime scratch shards skip_rows workers".split()
)
_ONE_NULL_ID = pa.nulls(1)


class Component[Value](abc.ABC):
    """A model in memory that maps each text to a `Value`.

    After loading, a component reads no file and changes no attribute, so it can be pickled and
    called from several threads. The three `compute_*` methods are views of one computation.
    """

    #: The options of the job that runs this component.
    options_class: ClassVar[type[TextOptions]]
    #: Options of that job, besides `_JOB_ONLY_OPTIONS`, that have no meaning for a component.
    job_only_options: ClassVar[frozenset[str]] = frozenset()
    #: The name and the type of the column that `transform` adds.
    output_column: ClassVar[str]
    output_type: ClassVar[pa.DataType]

    def __init_subclass__(cls) -> None:
        # For `help` and `inspect`. The static type of the constructor is in `__init__.pyi`.
        if hasattr(cls, "options_class"):
            options = cls.list_options()
            required_names = [option.name for option in options if option.default is MISSING]
            cls.__signature__ = create_signature(options, required_names)  # type: ignore[attr-defined]

    @python_entry_point
    def __init__(self, **options: Any) -> None:
        declarations = self.options_class.list_declarations()
        inputs = {option.name: () for option in declarations if option.spec.positional}
        for name in sorted(options.keys() & {*inputs, *_JOB_ONLY_OPTIONS, *self.job_only_options}):
            raise InputError(f"{name} is an option of the job; {type(self).__name__} has none.")
        # The model is loaded into this process, also inside a Spark session.
        checked_options = self.options_class.create({**options, **inputs, "runtime": "embedded"})
        with open_transient_job("load", checked_options) as job:
            self._initialize(job, checked_options)
        self.preload_dependencies()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.preload_dependencies()

    def preload_dependencies(self) -> None:
        """Load the modules and language data that a call would load, so that it reads no file."""
        preload_language(self.language, self.tokenization_version)

    @classmethod
    def from_job(cls, job: Job, options: Any) -> Self:
        """Load the component for a command, so that `job` records the model's files as inputs."""
        component = cls.__new__(cls)
        component._initialize(job, options)
        return component

    @staticmethod
    def drop_runtime_options(options: dict[str, Any]) -> dict[str, Any]:
        """Remove the options that only say where and how a job runs, such as `scratch`."""
        return {name: value for name, value in options.items() if name not in _JOB_ONLY_OPTIONS}

    @classmethod
    def list_options(cls) -> list[OptionDeclaration]:
        """Return the options that the constructor accepts, the required ones first."""
        excluded = _JOB_ONLY_OPTIONS | cls.job_only_options
        declarations = cls.options_class.list_declarations()
        options = [
            option
            for option in declarations
            if not (option.spec.positional or option.name in excluded)
        ]
        return sorted(options, key=lambda option: option.default is not MISSING)

    def _initialize(self, job: Job, options: Any) -> None:
        self.load_model(job, options)
        self.language = job.language
        self.tokenization_version = job.tokenization_version
        self._thread_count = options.threads
        self._reader = create_document_reader(
            options, language=job.language, tokenization_version=job.tokenization_version
        )

    @abc.abstractmethod
    def load_model(self, job: Job, options: Any) -> None:
        """Read all that the component needs. It keeps neither `job` nor `options`."""

    @abc.abstractmethod
    def compute_tables(self, documents: DocumentBatch) -> Mapping[str, pa.Table | int]:
        """Return the job's rows for `documents` by table name, and any counts for its manifest."""

    @abc.abstractmethod
    def compute_column(self, documents: DocumentBatch) -> pa.Array:
        """Return one value of `output_type` for each document. The ids are null."""

    @abc.abstractmethod
    def compute_value(self, documents: DocumentBatch) -> Value:
        """Return the result for a batch of exactly one document, whose id is null."""

    def __call__(self, text: str) -> Value:
        """Return the result for one text. A `str` is never taken for a path."""
        if not isinstance(text, str):
            raise TypeError(
                f"text has type {type(text).__name__}; expected str. For a table, call transform."
            )
        try:
            texts = pa.array([text], TEXT)
        except UnicodeEncodeError as error:
            raise InputError(f"text has a lone surrogate at index {error.start}.") from None
        return self.compute_value(
            DocumentBatch(_ONE_NULL_ID, texts, None, {}, self.language, self.tokenization_version)
        )

    @python_entry_point
    def transform[Frame](
        self, frame: Frame, text_column: str | None = None, output_column: str | None = None
    ) -> Frame:
        """Return `frame` with one more column, which holds the result for each row's text.

        Parameters
        ----------
        frame : a pandas, Polars, Arrow or Spark table. Its other columns and its index are kept.
            On Spark, and on a Polars LazyFrame, the result is lazy
        text_column : by default the component's `text_column` option, which is "text"
        output_column : by default the component's `output_column`
        """
        input_columns = [text_column or self._reader.text_column]
        if self._reader.language_column:
            input_columns.append(self._reader.language_column)
        return dataframes.add_column(
            frame,
            input_columns,
            output_column or self.output_column,
            self.output_type,
            self._transform_in_task if is_spark_frame(frame) else self._transform_in_threads,
        )

    def create_spark_column(self, frame: Any, texts: Any) -> Any:
        """Return a lazy Spark column with the result for the column `texts` of `frame`."""
        columns = [texts]
        if self._reader.language_column:
            columns.append(spark_udfs.get_column(frame, self._reader.language_column))
        return spark_udfs.apply_method(frame, self._transform_in_task, columns, self.output_type)

    def _transform_in_task(self, *columns: pa.Array) -> pa.Array:
        return self._transform_column(1, *columns)  # Spark already runs one task on each core.

    def _transform_in_threads(self, *columns: pa.Array) -> pa.Array:
        return self._transform_column(self._thread_count or count_cores(), *columns)

    def _transform_column(
        self, thread_count: int, texts: pa.Array, languages: pa.Array | None = None
    ) -> pa.Array:
        """Return one output value for each of `texts`, computed in batches."""
        documents = self._create_documents(texts, languages)
        if not len(texts):
            return pa.array([], self.output_type)
        batches, row_indices = [], []
        for group, group_rows in self._reader.group_by_language(documents):
            batches += _split_by_size(group)
            row_indices.append(group_rows)
        with ThreadPoolExecutor(min(thread_count, len(batches)), "lexweave") as pool:
            chunks = list(pool.map(self.compute_column, batches))
        column = pa.chunked_array([chunk.cast(self.output_type) for chunk in chunks])
        if len(row_indices) > 1:
            column = column.take(np.argsort(np.concatenate(row_indices)))
        return column

    def _create_documents(self, texts: pa.Array, languages: pa.Array | None) -> DocumentBatch:
        reader = self._reader
        if not is_text(get_leaf_type(texts.type)):
            raise InputError(f"the text column has type {texts.type}; expected a string type.")
        columns = {reader.text_column: texts}
        other_columns = {reader.language_column: languages} if reader.language_column else {}
        documents = reader.from_columns(InputFile("the given data", 0), columns | other_columns)
        return documents._replace(columns=other_columns)


def _split_by_size(documents: DocumentBatch) -> list[DocumentBatch]:
    byte_offsets = documents.compute_byte_offsets()
    starts = np.unique(np.searchsorted(byte_offsets, range(0, byte_offsets[-1], _BATCH_BYTES)))
    bounds = np.union1d(starts, [len(documents.texts)]).tolist()
    return [documents.slice(start, stop) for start, stop in itertools.pairwise(bounds)]
