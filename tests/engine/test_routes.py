"""Push and pull along fixed routes, against a dictionary."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from lexweave import graphlib
from lexweave.engine.collectives import routes
from lexweave.graphlib import step, writes

SHARD_COUNT = 3


def generate_keys(shard_index):
    """Shard 0 has no key."""
    return np.random.default_rng(shard_index).permutation(40)[: 15 * shard_index]


@writes("client")
def send_keys(shard, key_type):
    keys = generate_keys(shard.index)
    key_column = keys if key_type == "hash" else pa.array(keys).cast(key_type)
    shard["client"] = routes.send_keys(shard, key_column)


@writes("owner")
def receive_keys(shard):
    shard["owner"] = routes.receive_keys(shard).route


def push_values(shard):
    routes.send_to_owners(shard, shard["client"], generate_keys(shard.index) + 0.5 * shard.index)


def reply_with_sums(shard):
    routes.send_to_clients(shard, shard["owner"], routes.reduce_from_clients(shard, shard["owner"]))


def pull_values(shard):
    return routes.receive_from_owners(shard, shard["client"]).tolist()


@pytest.mark.parametrize("key_type", ["hash", "large_string"])
def test_every_client_pulls_the_sum_pushed_for_its_keys(key_type):
    sums = Counter()
    for shard_index in range(SHARD_COUNT):
        for key in generate_keys(shard_index):
            sums[key] += key + 0.5 * shard_index
    expected = [[sums[key] for key in generate_keys(index)] for index in range(SHARD_COUNT)]
    with graphlib.connect(SHARD_COUNT, workers=2) as engine:
        engine.run(step(send_keys, key_type), step(receive_keys))
        for _ in range(2):
            actual = engine.run(step(push_values), step(reply_with_sums), step(pull_values))
            assert actual == expected
