"""HDFS as an Arrow file system, through the client `hdfs-native`.

Arrow's own client starts a JVM in each process, and needs `libhdfs` and Hadoop's class path there.
"""

import contextlib
import errno
import io
import os
import posixpath
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa
from pyarrow import fs

from lexweave.errors import describe_error
from lexweave.io.optional import MissingDependencyError

_DIRECTORY_MODE = 0o755
#: Each read is a request to a DataNode, and each write a call into the client's runtime.
_BUFFER_BYTES = 1 << 16


@contextlib.contextmanager
def _raise_os_errors(path: str) -> Iterator[None]:
    """The client raises `RuntimeError` with the server's Java stack trace."""
    try:
        yield
    except RuntimeError as error:
        if "AccessControlException" in str(error):
            raise PermissionError(errno.EACCES, "", f"{path} on HDFS") from None
        raise OSError(f"{path} on HDFS: {_extract_cause(error)}") from None


def _extract_cause(error: RuntimeError) -> str:
    return describe_error(error).partition("\\n")[0]


class HdfsHandler(fs.FileSystemHandler):
    """The operations of `pyarrow.fs.PyFileSystem` on one cluster.

    Parameters
    ----------
    url : such as `hdfs://namenode:8020`, or None for `fs.defaultFS`
    settings : override the site's files in `HADOOP_CONF_DIR`
    """

    def __init__(self, url: str | None, settings: Mapping[str, str]) -> None:
        try:
            import hdfs_native
        except ImportError:
            raise MissingDependencyError(
                "HDFS needs the `spark` extra, or `pip install hdfs-native`."
            ) from None
        # Without Kerberos, a container runs as YARN's user, and Spark acts as the submitter.
        if "SPARK_USER" in os.environ:
            os.environ.setdefault("HADOOP_USER_NAME", os.environ["SPARK_USER"])
        try:
            self._client = hdfs_native.Client(url, dict(settings))
        except RuntimeError as error:
            raise OSError(
                f"{_extract_cause(error)}. Write hdfs://HOST:PORT/PATH, or set HADOOP_CONF_DIR "
                "to the directory of the cluster's core-site.xml."
            ) from None
        self._write_options = hdfs_native.WriteOptions(overwrite=True, create_parent=False)

    def get_type_name(self) -> str:
        return "hdfs"

    def normalize_path(self, path: str) -> str:
        return posixpath.normpath(path)

    def get_file_info(self, paths: list[str]) -> list[fs.FileInfo]:
        return [self._get_one_file_info(path) for path in paths]

    def _get_one_file_info(self, path: str) -> fs.FileInfo:
        try:
            with _raise_os_errors(path):
                return _convert_status(self._client.get_file_info(self.normalize_path(path)))
        except FileNotFoundError:
            return fs.FileInfo(path, fs.FileType.NotFound)

    def get_file_info_selector(self, selector: fs.FileSelector) -> list[fs.FileInfo]:
        directory = self.normalize_path(selector.base_dir)
        try:
            with _raise_os_errors(directory):
                statuses = self._client.list_status(directory, selector.recursive)
                return [_convert_status(status) for status in statuses]
        except FileNotFoundError:
            if selector.allow_not_found:
                return []
            raise

    def create_dir(self, path: str, recursive: bool, mode: int = _DIRECTORY_MODE) -> None:
        with _raise_os_errors(path):
            self._client.mkdirs(self.normalize_path(path), mode, create_parent=recursive)

    def delete_dir(self, path: str) -> None:
        with _raise_os_errors(path):
            self._client.delete(self.normalize_path(path), recursive=True)

    def delete_file(self, path: str) -> None:
        with _raise_os_errors(path):
            self._client.delete(path)

    def move(self, src: str, dest: str) -> None:
        with _raise_os_errors(dest):
            self._client.rename(src, dest, overwrite=True)

    def copy_file(self, src: str, dest: str) -> None:
        with self.open_input_stream(src) as source, self.open_output_stream(dest, None) as target:
            target.upload(source)

    def open_input_file(self, path: str) -> pa.NativeFile:
        with _raise_os_errors(path):
            return pa.PythonFile(self._client.read(path), mode="r")

    open_input_stream = open_input_file

    def open_output_stream(self, path: str, metadata: Any) -> pa.NativeFile:
        with _raise_os_errors(path):
            writer = self._client.create(path, self._write_options)
        return pa.PythonFile(io.BufferedWriter(_FileWriter(writer, path), _BUFFER_BYTES), mode="w")

    def _reject_operation(self, *arguments: Any, **keywords: Any) -> Any:
        raise io.UnsupportedOperation("lexweave neither appends to files nor empties directories")

    open_append_stream = delete_dir_contents = delete_root_dir_contents = _reject_operation


class _FileWriter(io.RawIOBase):
    """Adds what Arrow needs to the client's writer: a position, and `closed`."""

    def __init__(self, writer: Any, path: str) -> None:
        self._writer = writer
        self._path = path
        self._position = 0

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def write(self, data: Any) -> int:
        with _raise_os_errors(self._path):
            byte_count: int = self._writer.write(bytes(data))
        self._position += byte_count
        return byte_count

    def close(self) -> None:
        if not self.closed:
            super().close()
            with _raise_os_errors(self._path):
                self._writer.close()


def _convert_status(status: Any) -> fs.FileInfo:
    modified_ns = status.modification_time * 1_000_000
    if status.isdir:
        return fs.FileInfo(status.path, fs.FileType.Directory, mtime_ns=modified_ns)
    return fs.FileInfo(status.path, fs.FileType.File, size=status.length, mtime_ns=modified_ns)
