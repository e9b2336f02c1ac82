"""MinHash signatures (Broder, 1997), cut into bands for locality-sensitive hashing.

Two documents of Jaccard similarity s share a band of r values with probability s**r, and at least
one of b bands with probability 1 - (1 - s**r)**b.
"""

import math
from typing import NamedTuple

import numpy as np

from lexweave.kernels.arrays import make_read_only
from lexweave.kernels.jit import kernel
from lexweave.kernels.random import mix_bits
from lexweave.text.deduplication.shingles import Shingles

#: The number of hash functions. It is a constant so that the compiler unrolls their loop.
SIGNATURE_SIZE = 128
#: The probability that a pair exactly at the threshold shares no band.
MAX_MISS_PROBABILITY = 0.003
_MAX_UINT32 = np.uint32(2**32 - 1)


class Banding(NamedTuple):
    band_count: int
    band_size: int
    #: Odd uint32 (SIGNATURE_SIZE,). Multiplying by one permutes the 32-bit integers.
    multipliers: np.ndarray


def choose_banding(threshold: float, rng: np.random.Generator) -> Banding:
    """Return the longest bands, and so the fewest candidates, within `MAX_MISS_PROBABILITY`."""
    multipliers = rng.integers(2**32, size=SIGNATURE_SIZE, dtype=np.uint32) | np.uint32(1)
    for band_size in range(SIGNATURE_SIZE, 0, -1):
        match_probability = min(threshold**band_size, 1 - MAX_MISS_PROBABILITY / 2)
        band_count = math.ceil(math.log(MAX_MISS_PROBABILITY) / math.log1p(-match_probability))
        if band_count * band_size <= SIGNATURE_SIZE:
            return Banding(band_count, band_size, multipliers)
    raise ValueError(f"threshold is {threshold}; {SIGNATURE_SIZE} hash functions are too few")


def compute_band_keys(shingles: Shingles, banding: Banding) -> tuple[np.ndarray, np.ndarray]:
    """Return non-negative int64 keys (document_count, band_count), and int64 digests.

    The digests (document_count,) are equal for documents with the same shingles and repeats.
    """
    document_count = len(shingles.offsets) - 1
    keys = np.empty((document_count, banding.band_count), np.int64)
    digests = np.empty(document_count, np.int64)
    _hash_bands(*shingles, make_read_only(banding.multipliers), banding.band_size, keys, digests)
    return keys, digests


@kernel
def _hash_bands(
    offsets: np.ndarray,
    hashes: np.ndarray,
    multipliers: np.ndarray,
    band_size: int,
    keys: np.ndarray,
    digests: np.ndarray,
) -> None:
    signature = np.empty(SIGNATURE_SIZE, np.uint32)
    for document in range(len(digests)):
        for function in range(SIGNATURE_SIZE):
            signature[function] = _MAX_UINT32
        digest = np.uint64(0)
        for index in range(offsets[document], offsets[document + 1]):
            digest += hashes[index]
            shingle = np.uint32(hashes[index])
            for function in range(SIGNATURE_SIZE):
                permuted = np.uint32(shingle * multipliers[function])
                signature[function] = min(signature[function], permuted)
        digests[document] = digest
        for band in range(keys.shape[1]):
            key = mix_bits(band + 1)
            for function in range(band * band_size, (band + 1) * band_size):
                key = mix_bits(key ^ np.uint64(signature[function]))
            keys[document, band] = key >> np.uint64(1)
