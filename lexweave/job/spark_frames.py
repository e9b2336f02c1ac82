"""Move tables between Spark and lexweave. Everything here also works through Spark Connect."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from lexweave.engine.runtimes.sessions import is_connect_session
from lexweave.errors import LexweaveError
from lexweave.io import paths
from lexweave.io.parquet import open_parquet
from lexweave.io.paths import InputFile

#: A logical plan that reads Parquet files, and at most selects columns.
_SCAN_PLAN = re.compile(
    r"== Optimized Logical Plan ==\n(?:Project \[(?P<projection>.*)\]\n\+- )?Relation .* parquet\n"
    # Table formats such as Delta Lake have other indexes, and apply deletions while they read.
    r"\n== Physical Plan ==\n(?s:.*)Location: (?:InMemory|MetadataLog)FileIndex\b"
)
#: Spark may rebase the calendar of dates and times while it reads them.
_TEMPORAL_TYPE = re.compile(r"\b(date|time)\w*\b(?!:)")
_FOOTER_THREAD_COUNT = 16


def convert_to_spark_path(path: str) -> str:
    """Return `path` as a URI. On a cluster with HDFS, Spark resolves a bare path there."""
    return f"file://{path}" if paths.is_local(path) else path


def quote_column_name(name: str) -> str:
    """Return `name`, which may contain dots or backticks, as an identifier of Spark SQL."""
    return "`" + name.replace("`", "``") + "`"


@contextlib.contextmanager
def shorten_spark_errors() -> Iterator[None]:
    """Replace an error from evaluating a DataFrame, which holds a JVM stack trace, by its cause."""
    from lexweave.engine.runtimes.spark import extract_error_cause, raise_if_cancelled

    try:
        yield
    except Exception as error:
        raise_if_cancelled(error)
        cause = extract_error_cause(error)
        raise LexweaveError(f"the DataFrame could not be computed: {cause}") from error


def collect_table(frame: Any) -> pa.Table:
    """Return all rows of `frame`. A Spark ML vector becomes its underlying struct."""
    with shorten_spark_errors():
        if hasattr(type(frame), "toArrow"):
            return frame.toArrow()
        if is_connect_session(frame.sparkSession):
            return frame._to_table()[0]
        from pyspark.sql.pandas.types import to_arrow_schema

        batches = frame._collect_as_arrow()
        return pa.Table.from_batches(batches, None if batches else to_arrow_schema(frame.schema))


def create_frame(session: Any, table: pa.Table) -> Any:
    """Return `table` as a DataFrame, without a shared file system."""
    import pyspark
    from pyspark.sql.pandas.types import from_arrow_schema

    if pyspark.__version__.startswith("3."):  # Its `createDataFrame` takes no Arrow table.
        rows = zip(*(column.to_pylist() for column in table.columns), strict=True)
        return session.createDataFrame(list(rows), from_arrow_schema(table.schema))
    return session.createDataFrame(table)


def write_frame(frame: Any, directory: str, needs_hash: bool) -> str:
    """Write `frame` as Parquet. Return a hash of its rows if `needs_hash`, else ""."""
    from pyspark.sql import functions

    uri = convert_to_spark_path(directory)
    with shorten_spark_errors():
        # Written once: an uncached frame may give other rows each time it is read.
        frame.write.parquet(uri)
    if not (paths.is_directory(directory) and paths.list_files(directory)):
        raise LexweaveError(
            f"{directory}: Spark wrote the DataFrame here, but this process cannot see it. Set "
            "scratch, or the Spark setting spark.lexweave.scratch, to a directory that this "
            "process and all executors share, such as one on an object store."
        )
    if not needs_hash:
        return ""
    hashes = functions.xxhash64(*map(quote_column_name, frame.columns)).cast("decimal(38,0)")
    return str(frame.sparkSession.read.parquet(uri).agg(functions.sum(hashes)).first())


def find_scanned_files(frame: Any) -> list[InputFile]:
    """Return the Parquet files that hold exactly the rows of `frame`, sorted, or else [].

    `frame` may select and rename their columns. Each column must be stored in every file with
    the type that `frame` gives it, so a partition column or a schema change rules a scan out.
    """
    projection = _find_scan_projection(frame)
    type_names = [_get_storage_type_name(field.dataType) for field in frame.schema]
    if not projection or any(map(_TEMPORAL_TYPE.search, type_names)):
        return []
    uris = frame.inputFiles()

    def open_file(uri: str) -> InputFile | None:
        # `make_absolute` decodes only a file URI.
        path = paths.make_absolute(uri if uri.startswith("file:") else unquote(uri))
        info = paths.get_file_info(path)
        if not info.is_file:
            return None
        file = InputFile(
            path,
            info.size,
            info.mtime_ns or 0,
            is_part=len(uris) > 1,
            projection=projection,
        )
        return file if _read_type_names(file) == type_names else None

    # Spark can read file systems and types that Arrow cannot. Such a frame is copied.
    with (
        contextlib.suppress(LexweaveError, OSError, KeyError, TypeError, pa.ArrowException),
        ThreadPoolExecutor(_FOOTER_THREAD_COUNT, "lexweave") as pool,
    ):
        files = list(filter(None, pool.map(open_file, uris)))
        if len(files) == len(uris):
            return sorted(files, key=lambda file: file.path)
    return []


def _find_scan_projection(frame: Any) -> tuple[tuple[str, str], ...]:
    """Return (name, stored name) of each column if `frame` is a scan of Parquet files, else ()."""
    if frame.isStreaming:
        return ()
    # The public `explain` only prints.
    with shorten_spark_errors():
        if is_connect_session(frame.sparkSession):
            plan = frame._explain_string(extended=True)
        else:
            plan = frame._jdf.queryExecution().toString()
    if not (scan := _SCAN_PLAN.search(plan)):
        return ()
    return parse_projection(scan["projection"], frame.columns)


def parse_projection(text: str | None, names: Sequence[str]) -> tuple[tuple[str, str], ...]:
    """Pair `names` with their sources in a plan's list such as `a#1L AS src#7L, dst#2L`.

    Return () if an item computes a value. A `text` of None keeps every name.
    """
    if text is None:
        return tuple(zip(names, names, strict=True))
    items = (rf"(?:([^#]+)#\d+L? AS )?{re.escape(name)}#\d+L?" for name in names)
    if not (match := re.fullmatch(", ".join(items), text)):
        return ()
    return tuple((name, source or name) for name, source in zip(names, match.groups(), strict=True))


def _get_storage_type_name(data_type: Any) -> str:
    return (data_type.sqlType() if hasattr(data_type, "sqlType") else data_type).simpleString()


def _read_type_names(file: InputFile) -> list[str] | None:
    """Return Spark's names for the types of `file.projection`, or None if it is not Parquet."""
    from pyspark.sql.pandas.types import from_arrow_type

    if file.compression or not file.is_parquet:
        return None
    with open_parquet(file) as parquet:
        schema = parquet.schema_arrow
    types = (schema.field(stored_name).type for _, stored_name in file.projection)
    return [from_arrow_type(data_type).simpleString() for data_type in types]
