"""Divide input files into splits for the shards, by sorted path and byte offset alone."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from lexweave.io.paths import InputFile

_MAX_DEFAULT_SHARD_COUNT = 1024
_CLUSTER_SHARD_SIZE_FACTOR = 16


@dataclass(frozen=True)
class InputSplit:
    """The records of `file` that start in the bytes [start, stop)."""

    file: InputFile
    start: int
    stop: int

    @classmethod
    def from_file(cls, file: InputFile) -> "InputSplit":
        return cls(file, 0, file.size)

    @property
    def uncompressed_size(self) -> int:
        """The estimated bytes after decompression."""
        return (self.stop - self.start) * self.file.uncompressed_size // max(1, self.file.size)


def compute_splits(
    files: Sequence[InputFile], shard_count: int, can_split: Callable[[InputFile], bool]
) -> list[list[InputSplit]]:
    """Return the splits of each shard: an equal range of the concatenated `files`, in order.

    A file for which `can_split` is False goes whole to the shard that owns its middle.
    """
    total_bytes = max(1, sum(file.uncompressed_size for file in files))

    def get_owner(offset: int) -> int:
        return min(offset * shard_count // total_bytes, shard_count - 1)

    splits: list[list[InputSplit]] = [[] for _ in range(shard_count)]
    file_offset = 0
    for file in files:
        size = file.uncompressed_size
        first_shard, last_shard = get_owner(file_offset), get_owner(file_offset + size - 1)
        if last_shard > first_shard and can_split(file):
            bounds = [0]
            for shard_index in range(first_shard + 1, last_shard + 1):
                shard_offset = (shard_index * total_bytes + shard_count - 1) // shard_count
                bounds.append((shard_offset - file_offset) * file.size // size)
            ranges = itertools.pairwise([*bounds, file.size])
            for shard_index, (start, stop) in enumerate(ranges, first_shard):
                if stop > start:
                    splits[shard_index].append(InputSplit(file, start, stop))
        else:
            splits[get_owner(file_offset + size // 2)].append(InputSplit.from_file(file))
        file_offset += size
    return splits


def compute_shard_count(
    input_size: int, size_per_shard: int, minimum: int = 4, local_maximum: int = 64
) -> int:
    """Return the default of `--shards`: `minimum`, doubled as the input grows, up to 1,024.

    A shard has at most `size_per_shard` until there are `local_maximum`, which is enough for one
    machine. More shards only help a cluster, so beyond that a shard takes 16 times as much.
    """
    shard_count = minimum
    while shard_count < _MAX_DEFAULT_SHARD_COUNT:
        size_factor = 1 if shard_count < local_maximum else _CLUSTER_SHARD_SIZE_FACTOR
        if input_size <= shard_count * size_per_shard * size_factor:
            break
        shard_count *= 2
    return shard_count
