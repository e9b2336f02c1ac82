"""Convert large unsplittable files to plain lines, so that all shards can tokenize them."""

from typing import NamedTuple

from lexweave.corpus.reader import CONVERTED_EXTENSION, CorpusReader
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.io import paths
from lexweave.io.paths import InputFile
from lexweave.io.splits import InputSplit


class _ConvertedFile(NamedTuple):
    #: The index of the source among the files to convert.
    file_index: int
    path: str
    size: int


def convert_unsplittable_files(
    engine: Engine, files: list[InputFile], reader: CorpusReader, directory: str
) -> list[InputFile]:
    """Return `files`, with a copy in `directory` for each that would overload one shard."""
    bytes_per_shard = sum(file.uncompressed_size for file in files) / engine.shard_count
    sources = [
        file
        for file in files
        if file.uncompressed_size > bytes_per_shard and not reader.can_split(file)
    ]
    if not sources:
        return files
    results: list[list[_ConvertedFile]] = engine.run(
        step(_convert_files, sources, reader, directory)
    )
    replacements = {
        sources[converted.file_index]: InputFile(converted.path, converted.size)
        for shard_results in results
        for converted in shard_results
    }
    return [replacements.get(file, file) for file in files]


def _convert_files(
    shard: Shard, files: list[InputFile], reader: CorpusReader, directory: str
) -> list[_ConvertedFile]:
    converted_files = []
    for index in range(shard.index, len(files), shard.shard_count):
        paths.make_directory(directory)
        path = paths.join(directory, f"{index}{CONVERTED_EXTENSION}")
        with paths.open_atomic_writer(path) as stream:
            for block in reader.read_blocks(InputSplit.from_file(files[index])):
                # NUL is valid in a JSON or Parquet string, but a bad record in a text file.
                stream.write(block.replace(b"\0", b" "))
                shard.record_progress()
            converted_files.append(_ConvertedFile(index, path, stream.tell()))
    return converted_files
