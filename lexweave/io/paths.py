"""Paths and files, local or at a URL, through Arrow's file systems."""

import contextlib
import errno
import functools
import os
import posixpath
import re
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import fs

from lexweave.errors import InputError, describe_error, redact_credentials
from lexweave.io import s3a, spark_layout, task_log
from lexweave.io.formats import detect_format, get_declared_format
from lexweave.io.hadoop_settings import HadoopSettings, get_hadoop_settings
from lexweave.io.hdfs import HdfsHandler
from lexweave.io.read_options import DEFAULT_READ_OPTIONS, ReadOptions

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".xz": "xz"}
_TYPICAL_COMPRESSION_RATIO = 3
#: S3 refuses to copy a larger object in one request.
MAX_COPY_BYTES = 5 * 10**9
_STAGING_NAME = re.compile(r"\.draft-[0-9a-f]{32}")
# A single letter before the colon is a Windows drive.
_URL = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]+):(?=/)(?://([^/?]*))?(.*)", re.DOTALL)
# Any other question mark in a URL is a wildcard.
_QUERY = re.compile(r"\?\w+=")
_HADOOP_SCHEMES = ("hdfs", "viewfs")
_S3_SCHEMES = ("s3", "s3a", "s3n")


@dataclass(frozen=True)
class InputFile:
    """A file that a job reads, and how to read it."""

    path: str
    #: In bytes, as stored.
    size: int
    modified_ns: int = 0
    #: The name in messages, if the path is a temporary one that the user has not seen.
    label: str = ""
    #: One of several files of a directory or a glob. It may be an empty part of a larger table.
    is_part: bool = False
    #: The values of `--input-format`, `--delimiter`, `--skip-rows` and `--quoting`.
    read_options: ReadOptions = DEFAULT_READ_OPTIONS
    #: The (name, value) of each `name=value` directory between the input directory and the file.
    partition_values: spark_layout.PartitionValues = ()
    #: What the user passed: a path, or Python data or a Spark DataFrame that was staged as this
    #: file. The rows of a Spark DataFrame have no order, so their indices identify nothing.
    origin: Literal["path", "memory", "spark"] = "path"
    #: For staged data, all the columns that the user's table has. Only some are in the file.
    source_columns: tuple[str, ...] = ()
    #: For a Parquet file that a DataFrame scans, (name, stored name) of each column to expose.
    projection: tuple[tuple[str, str], ...] = ()

    def __str__(self) -> str:
        return self.label or redact_credentials(self.path)

    @property
    def compression(self) -> str | None:
        """The codec that the extension declares, or None."""
        return COMPRESSIONS.get(posixpath.splitext(get_name(self.path))[1].lower())

    @property
    def extension(self) -> str:
        """The lower-case extension under any compression: `.csv` for `A.CSV.gz`."""
        stem, extension = posixpath.splitext(get_name(self.path).lower())
        return posixpath.splitext(stem)[1] if extension in COMPRESSIONS else extension

    @property
    def format(self) -> str:
        """The format that `--input-format` or the file itself declares, else "auto"."""
        return detect_format(self)

    @property
    def is_parquet(self) -> bool:
        return self.format == "parquet"

    @property
    def uncompressed_size(self) -> int:
        """The estimated bytes after decompression."""
        is_compressed = self.compression or get_declared_format(self) == "parquet"
        return self.size * (_TYPICAL_COMPRESSION_RATIO if is_compressed else 1)


def is_local(path: str) -> bool:
    return not _URL.fullmatch(path)


def make_absolute(path: str | os.PathLike[str]) -> str:
    """Return a path that does not depend on a worker's working directory."""
    text = os.fspath(path)
    if file_uri := re.match(r"(?i)file:(//(localhost)?(?=/)|(?!//))", text):
        text = unquote(text[file_uri.end() :])
    url = _URL.fullmatch(text)
    if not url:
        return os.path.abspath(os.path.expanduser(text))
    scheme, authority, url_path = url[1].lower(), url[2], url[3]
    if scheme == "file":
        raise InputError(f"{text}: a file URI cannot name a host. Write file:///PATH.")
    if authority is None and scheme not in _HADOOP_SCHEMES:
        remedy = (
            f"Use the mounted path, /dbfs{url_path}."
            if scheme == "dbfs"
            else f"Write {scheme}://BUCKET/PATH (in Python as a str, since pathlib drops a slash), "
            f"or ./{text} for a local path."
        )
        raise InputError(f"{text}: URIs of the form {scheme}:/PATH are not supported. {remedy}")
    base, query = split_query(f"{scheme}://{authority or ''}{url_path}")
    return (base if base.endswith(":///") else base.rstrip("/")) + query


def split_query(path: str) -> tuple[str, str]:
    """Split a URL before its `?name=value` options. A local path has none."""
    query = None if is_local(path) else _QUERY.search(path)
    return (path[: query.start()], path[query.start() :]) if query else (path, "")


def join(directory: str, *names: str) -> str:
    """Like `os.path.join`, but the query of a URL stays at the end."""
    base, query = split_query(directory)
    return posixpath.join(base, *names) + query


def get_name(path: str) -> str:
    """Return the last component of `path`, without the query of a URL."""
    return os.path.basename(split_query(path)[0])


def get_parent(path: str) -> str:
    """Return the directory of `path`, with the query of a URL. A root is its own parent."""
    base, query = split_query(path)
    url = _URL.fullmatch(base)
    if not url:
        return os.path.dirname(base)
    root = base[: url.start(3)]
    parent = posixpath.dirname(url[3])
    return root + (parent.rstrip("/") if url[2] else parent) + query


def resolve_file_system(path: str) -> tuple[fs.FileSystem, str]:
    """Return the file system of `path`, and the path as that file system expects it."""
    base, query = split_query(path)
    url = _URL.fullmatch(base)
    if not url:
        return fs.LocalFileSystem(), path
    scheme, authority, url_path = url.groups("")
    settings = _select_hadoop_settings(scheme, authority, query)
    try:
        file_system, root = _open_file_system(scheme, authority, query, settings)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: cannot open this file system: {describe_error(error)}") from None
    return file_system, root.rstrip("/") + url_path


def _select_hadoop_settings(scheme: str, authority: str, query: str) -> HadoopSettings:
    """Return the settings that apply to a URL. One with options of its own takes none."""
    if scheme in _HADOOP_SCHEMES:
        return get_hadoop_settings()
    if scheme not in _S3_SCHEMES or query or "@" in authority:
        return ()
    settings = get_hadoop_settings()
    uses_s3a = scheme == "s3a" or "S3AFileSystem" in dict(settings).get(f"fs.{scheme}.impl", "")
    return settings if uses_s3a else ()


@functools.lru_cache(maxsize=64)
def _open_file_system(
    scheme: str, authority: str, query: str, settings: HadoopSettings
) -> tuple[fs.FileSystem, str]:
    """Return a file system, and the prefix of its paths."""
    if scheme in _HADOOP_SCHEMES:
        url = f"{scheme}://{authority}" if authority else None
        return fs.PyFileSystem(HdfsHandler(url, dict(settings))), ""
    if settings:
        return s3a.open_bucket(dict(settings), authority), authority
    arrow_scheme = "s3" if scheme in _S3_SCHEMES else scheme
    return fs.FileSystem.from_uri(f"{arrow_scheme}://{authority}/{query}")


def _check_encryption(path: str) -> None:
    """Raise if the site's settings demand an encryption of `path` that Arrow cannot request."""
    base, query = split_query(path)
    if (url := _URL.fullmatch(base)) and url[1] in _S3_SCHEMES:
        settings = dict(_select_hadoop_settings(url[1], url[2], query))
        if algorithm := s3a.find_unsupported_encryption(settings, url[2]):
            raise InputError(
                f"{url[1]}://{url[2]}: cannot write with fs.s3a.encryption.algorithm={algorithm}. "
                "Make that the bucket's default encryption, and set "
                f"spark.hadoop.fs.s3a.bucket.{url[2]}.encryption.algorithm to an empty value."
            )


def get_file_info(path: str) -> fs.FileInfo:
    file_system, native_path = resolve_file_system(path)
    return file_system.get_file_info(native_path)


def exists(path: str) -> bool:
    return get_file_info(path).type != fs.FileType.NotFound


def is_directory(path: str) -> bool:
    return get_file_info(path).type == fs.FileType.Directory


def list_files(directory: str) -> dict[str, fs.FileInfo]:
    """Return every file below `directory`, by relative path, sorted."""
    file_system, native_path = resolve_file_system(directory)
    selector = fs.FileSelector(native_path, recursive=True, allow_not_found=True)
    files = (entry for entry in file_system.get_file_info(selector) if entry.is_file)
    return dict(sorted((posixpath.relpath(file.path, native_path), file) for file in files))


def open_random_access(path: str) -> pa.NativeFile:
    file_system, native_path = resolve_file_system(path)
    return file_system.open_input_file(native_path)


def read_bytes(path: str) -> bytes:
    with open_random_access(path) as file:
        return file.read()


@contextlib.contextmanager
def open_atomic_writer(path: str, is_unique: bool = False) -> Iterator[pa.NativeFile]:
    """Write a file that appears complete or not at all, even if two tasks write it concurrently.

    `is_unique` says that `path` is a new random name, which nothing reads before this returns.
    """
    _check_encryption(path)
    # Also on an object store: Arrow cannot abort an upload, so a failed one is published as it is.
    staging_path = path if is_unique else join(get_parent(path), f".draft-{uuid.uuid4().hex}")
    file_system, native_staging_path = resolve_file_system(staging_path)
    try:
        with file_system.open_output_stream(native_staging_path, compression=None) as stream:
            yield stream
            size = None if stream.closed else stream.tell()
        if size is None:
            size = get_file_info(staging_path).size
        if not is_unique:
            _replace_file(staging_path, path, size)
    except BaseException as error:
        with contextlib.suppress(OSError):
            file_system.delete_file(native_staging_path)
        if isinstance(error, OSError) and error.errno and not error.filename:
            raise OSError(error.errno, os.strerror(error.errno), path) from None
        raise
    if not is_unique:
        task_log.record_written_file(path, size)


def _replace_file(source: str, target: str, size: int) -> None:
    if is_local(target) and os.path.exists(target):
        sync_to_disk(source)
    if supports_rename(target):
        move(source, target)
    else:
        _copy_file(source, target, size)
        file_system, native_path = resolve_file_system(source)
        file_system.delete_file(native_path)


def is_staging_file(name: str) -> bool:
    """Return whether `name` is what `open_atomic_writer` leaves when its process is killed."""
    return bool(_STAGING_NAME.fullmatch(get_name(name)))


def sync_to_disk(path: str) -> None:
    """Flush a local file, or a local directory's entries, so that they survive a power loss."""
    if not is_local(path) or os.name != "posix":
        return
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except PermissionError:
        return  # A directory may allow writing but not reading.
    try:
        os.fsync(descriptor)
    except OSError as error:
        # Some network and FUSE file systems have no fsync.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS):
            raise OSError(error.errno, error.strerror, path) from None
    finally:
        os.close(descriptor)


def write_bytes(path: str, data: Any) -> None:
    """Write the bytes-like `data` atomically."""
    with open_atomic_writer(path) as stream:
        stream.write(data)


def supports_rename(path: str) -> bool:
    """Return whether the file system of `path` renames atomically, unlike an object store."""
    return is_local(path) or path.partition(":")[0] in _HADOOP_SCHEMES


def make_directory(path: str) -> None:
    file_system, native_path = resolve_file_system(path)
    file_system.create_dir(native_path, recursive=True)


def make_private_directory(path: str) -> None:
    """Make a directory that only this user can open, if the file system has modes."""
    if is_local(path):
        make_directory(get_parent(path))
        os.makedirs(path, mode=0o700, exist_ok=True)
    elif supports_rename(path):
        make_directory(get_parent(path))
        file_system, native_path = resolve_file_system(path)
        file_system.handler.create_dir(native_path, recursive=False, mode=0o700)
    else:
        make_directory(path)


def move(source: str, target: str) -> None:
    """Rename a file or a directory within one file system."""
    file_system, native_path = resolve_file_system(source)
    file_system.move(native_path, resolve_file_system(target)[1])


def copy(source: str, target: str) -> None:
    """Copy a file within one file system."""
    _copy_file(source, target, get_file_info(source).size or 0)


def _copy_file(source: str, target: str, size: int) -> None:
    file_system, native_path = resolve_file_system(source)
    native_target = resolve_file_system(target)[1]
    if size > MAX_COPY_BYTES:
        fs.copy_files(
            native_path,
            native_target,
            source_filesystem=file_system,
            destination_filesystem=file_system,
        )
    else:
        file_system.copy_file(native_path, native_target)


def remove(path: str) -> None:
    """Delete a file or a directory tree, if it exists."""
    file_system, native_path = resolve_file_system(path)
    with contextlib.suppress(FileNotFoundError):
        if is_directory(path):
            file_system.delete_dir(native_path)
        else:
            file_system.delete_file(native_path)
