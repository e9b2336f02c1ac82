"""Apply a model's method to Spark columns, in a classic session or through Spark Connect.

A model is serialized once for each session, and deserialized once in each Python worker.
"""

import hashlib
import pickle
import tempfile
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from lexweave.engine.runtimes.sessions import is_connect_session
from lexweave.job.spark_frames import quote_column_name
from lexweave.kernels.arrays import combine_chunks

#: A larger model is not part of the query plan, which Spark sends with every task.
_MAX_INLINE_BYTES = 1 << 18
#: The models that a Python worker keeps between tasks.
_MAX_CACHED_METHODS = 8

#: On the driver: by model, by session and by method name.
_udfs = weakref.WeakKeyDictionary[Any, weakref.WeakKeyDictionary[Any, dict[str, Any]]]()
#: On the driver: the digests of the artifacts that each Spark Connect session has.
_artifact_digests = weakref.WeakKeyDictionary[Any, set[str]]()
#: In a worker: by digest, the least recently used first.
_methods: dict[str, Callable[..., Any]] = {}


@dataclass(frozen=True)
class _PickledMethod:
    """Not a `NamedTuple`, since the codec builds any of those from a file that it reads."""

    digest: str
    #: The pickle itself, a `Broadcast` of it, or the name of a file that the session distributes.
    source: Any

    def load(self) -> Callable[..., Any]:
        method = _methods.pop(self.digest, None) or pickle.loads(self._read_pickle())
        _methods[self.digest] = method
        if len(_methods) > _MAX_CACHED_METHODS:
            del _methods[next(iter(_methods))]
        return method

    def _read_pickle(self) -> bytes:
        if isinstance(self.source, str):
            from pyspark import SparkFiles

            return Path(SparkFiles.get(self.source)).read_bytes()
        return self.source if isinstance(self.source, bytes) else self.source.value


def get_column(frame: Any, name: str) -> Any:
    """Return the column `name`, which may contain dots or backticks."""
    return frame[quote_column_name(name)]


def has_arrow_udfs() -> bool:
    """Return whether a UDF exchanges Arrow arrays. Before Spark 4.1, they pass through pandas."""
    from pyspark.sql import functions

    return hasattr(functions, "arrow_udf")


def apply_method(frame: Any, method: Any, columns: Sequence[Any], output_type: Any) -> Any:
    """Return the lazy Spark column `method(*columns)`.

    Parameters
    ----------
    method : maps an Arrow array for each of `columns` to one value for each row. It is bound to a
        model that never changes, and can be pickled and weakly referenced
    output_type : a type of Arrow or of Spark
    """
    session = frame.sparkSession
    udfs = _udfs.setdefault(method.__self__, weakref.WeakKeyDictionary()).setdefault(session, {})
    if method.__name__ not in udfs:
        udfs[method.__name__] = _create_udf(_distribute_method(session, method), output_type)
    return udfs[method.__name__](*columns)


def append_column(
    frame: Any, name: str, column: Any, metadata: dict[str, Any] | None = None
) -> Any:
    """Return `frame` with `column`, which contains a result of `apply_method`."""
    # Directly above a columnar scan, Spark 4.3 converts the rows that leave a UDF back to columns,
    # and fails on ML vectors. A filter in between prevents that. This one is always true, is not
    # folded, and is deterministic, so that later filters still reach the scan.
    rows = frame.where("exists(array(true), is_true -> is_true)") if has_arrow_udfs() else frame
    return rows.select(
        "*", column.alias(name, metadata=metadata) if metadata else column.alias(name)
    )


def _distribute_method(session: Any, method: Any) -> _PickledMethod:
    from pyspark import cloudpickle

    data = cloudpickle.dumps(method)
    digest = hashlib.sha256(data).hexdigest()
    if len(data) <= _MAX_INLINE_BYTES:
        return _PickledMethod(digest, data)
    if not is_connect_session(session):
        return _PickledMethod(digest, session.sparkContext.broadcast(data))
    file_name = f"lexweave-{digest}.pickle"
    digests = _artifact_digests.setdefault(session, set())
    if digest not in digests:
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, file_name)
            path.write_bytes(data)
            session.addArtifacts(str(path), file=True)
        digests.add(digest)
    return _PickledMethod(digest, file_name)


def _create_udf(method: _PickledMethod, output_type: Any) -> Any:
    import pandas as pd
    from pyspark.sql import functions
    from pyspark.sql.pandas.types import from_arrow_type

    def compute_batch(*columns: pa.Array) -> pa.Array:
        return combine_chunks(method.load()(*map(combine_chunks, columns)))

    # `pandas_udf` infers the kind of UDF from these annotations.
    def compute_series(*columns: pd.Series) -> pd.Series:
        return compute_batch(*map(pa.array, columns)).to_pandas()

    if isinstance(output_type, pa.DataType):
        output_type = from_arrow_type(output_type)
    if has_arrow_udfs():
        return functions.arrow_udf(compute_batch, output_type)
    return functions.pandas_udf(compute_series, output_type)
