"""The SIMD kernel against the skip-gram gradient written out in NumPy."""

import os
import subprocess
import sys

import numpy as np
import pytest

from lexweave.embeddings.skipgram.update import (
    LOSS_LENGTH,
    ShardTable,
    UpdateTables,
    build_lane_masks,
    train_visits,
)
from lexweave.kernels.addresses import get_addresses
from lexweave.kernels.arrays import freeze_arrays
from lexweave.kernels.random import build_alias_table
from lexweave.kernels.simd import pad_rows

LEARNING_RATE, NOISE_WEIGHT = 1e-4, 0.7
#: The last row is the only one in the noise distribution, so the negatives are known.
ROW_COUNT, NOISE_ROW, ROW_BITS = 10, 9, 4

SCRIPT_WITH_OTHER_WIDTH = """
import sys, pytest
from lexweave.kernels import simd
is_wide = simd.has_wide_registers()
simd.has_wide_registers = lambda: not is_wide
sys.exit(pytest.main(["-q", *sys.argv[1:]]))
"""


def compute_gradient(inputs, outputs, words, contexts, label, negative_count):
    """Return the gradient of the log-likelihood for `inputs` and `outputs`, stacked."""
    gradient = np.zeros((2, *inputs.shape))
    for word, context in zip(words, contexts, strict=True):
        terms = [(context, label, 1), (NOISE_ROW, 0, negative_count * NOISE_WEIGHT)]
        for row, target, weight in terms:
            error = weight * (target - 1 / (1 + np.exp(-inputs[word] @ outputs[row])))
            gradient[0, word] += error * outputs[row]
            gradient[1, row] += error * inputs[word]
    return gradient


@pytest.mark.parametrize(("dim", "negative_count"), [(1, 1), (16, 5), (100, 7), (301, 15)])
@pytest.mark.parametrize("label", [1.0, 0.0])
def test_small_step_matches_gradient(dim, negative_count, label):
    rng = np.random.default_rng(dim)
    initial = rng.normal(size=(2, ROW_COUNT, dim)).astype(np.float32) / dim**0.25
    words, contexts = rng.integers(NOISE_ROW, size=(2, 23))
    # A negative pair has no sampled negatives.
    expected = compute_gradient(*initial, words, contexts, label, label * negative_count)

    inputs, outputs = map(pad_rows, initial)
    pairs = (contexts << ROW_BITS | words).astype(np.uint32)
    offsets, loss = np.array([0, int(label) * len(pairs), len(pairs)]), np.zeros(LOSS_LENGTH)
    addresses = get_addresses([inputs, offsets, pairs, loss])[:, None]
    tables = UpdateTables(
        noise_tables=build_alias_table(1.0 * (np.arange(ROW_COUNT) == NOISE_ROW)),
        row_starts=np.array([0, ROW_COUNT]),
        noise_weights=np.array([NOISE_WEIGHT]),
        row_bits=ROW_BITS,
        shard_bits=0,
        lane_masks=build_lane_masks(negative_count),
        no_pairs=pairs[:0],
        dim=dim,
        row_length=inputs.shape[1],
    )
    train_visits(
        np.zeros((1, 2), np.int64),
        ShardTable(0, *addresses, stream_keys=freeze_arrays(np.zeros(1, np.int64))),
        get_addresses([outputs]),
        freeze_arrays(tables),
        LEARNING_RATE,
    )

    actual = (np.stack([inputs, outputs])[..., :dim] - initial) / LEARNING_RATE
    assert np.abs(actual - expected).max() < 0.02 * np.abs(expected).max()
    assert not inputs[:, dim:].any() and not outputs[:, dim:].any()


def test_small_step_matches_gradient_with_other_register_width(tmp_path):
    test_id = f"{__file__}::test_small_step_matches_gradient"
    command = [sys.executable, "-c", SCRIPT_WITH_OTHER_WIDTH, test_id]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    process = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
