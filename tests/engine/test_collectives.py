"""Each collective against plain Python, with budgets that force one pass and many."""

from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lexweave import graphlib
from lexweave.graphlib import MIN, step
from tests.support import RUNTIMES

SHARD_COUNT = 3
SMALL_MEMORY_MIB = 0.02


@pytest.fixture(params=[1024, SMALL_MEMORY_MIB])
def engine(request):
    with graphlib.connect(SHARD_COUNT, memory=request.param, quiet=True) as engine:
        yield engine


def generate_batches(shard_index, key_type):
    """Shard 0 has no batch, and shard 1 starts with an empty one."""
    rng = np.random.default_rng(shard_index)
    for row_count in [[], [0, 300], [200, 1, 400]][shard_index]:
        keys = rng.zipf(1.2, row_count) % 500
        keys = keys if key_type == "hash" else pa.array(keys).cast(key_type)
        yield keys, rng.integers(10**6, size=row_count)


def list_rows(key_type):
    return [
        row
        for shard_index in range(SHARD_COUNT)
        for keys, values in generate_batches(shard_index, key_type)
        for row in zip(keys.tolist(), values.tolist(), strict=True)
    ]


def create_rows_step(key_type):
    return step(lambda shard: generate_batches(shard.index, key_type))


def flatten_results(engine, results):
    is_small = engine.memory_bytes < 2**20
    assert (len(results[0]) > 1) == is_small
    return [row for shard_results in results for rows in shard_results for row in rows]


def list_groups(shard, groups):
    value_lists = np.split(groups.columns[0], groups.offsets[1:])[:-1]
    return [
        (key, values.tolist())
        for key, values in zip(groups.keys.tolist(), value_lists, strict=True)
    ]


def list_pairs(shard, keys, values):
    return list(zip(keys.tolist(), values.tolist(), strict=True))


@pytest.mark.parametrize("key_type", ["hash", "int64", "large_string"])
def test_group_by_key_gives_each_complete_group_once_in_input_order(engine, key_type):
    expected = defaultdict(list)
    for key, value in list_rows(key_type):
        expected[key].append(value)
    results = engine.group_by_key(create_rows_step(key_type), step(list_groups))
    assert sorted(flatten_results(engine, results)) == sorted(expected.items())


@pytest.mark.parametrize("key_type", ["hash", "large_string"])
def test_reduce_by_key_matches_a_dictionary(engine, key_type):
    sums, minima = Counter(), {}
    for key, value in list_rows(key_type):
        sums[key] += value
        minima[key] = min(value, minima.get(key, value))
    for combiner, expected in [(graphlib.SUM, sums), (MIN, minima)]:
        results = engine.reduce_by_key(create_rows_step(key_type), step(list_pairs), combiner)
        assert sorted(flatten_results(engine, results)) == sorted(expected.items())


@pytest.mark.parametrize("key_type", ["float64", "large_string"])
def test_sort_by_key_is_a_stable_sort(engine, key_type):
    consume = step(lambda shard, run: list_pairs(shard, run.keys, run.columns[0]))
    results = engine.sort_by_key(create_rows_step(key_type), consume)
    assert flatten_results(engine, results) == sorted(list_rows(key_type), key=lambda row: row[0])


@pytest.mark.parametrize("name", ["group_by_key", "reduce_by_key", "sort_by_key"])
def test_no_batches_give_no_passes(engine, name):
    assert getattr(engine, name)(step(lambda shard: []), step(list_pairs)) == [[]] * SHARD_COUNT


def generate_key_pairs(shard):
    return tuple(shard.rng("keys").integers(900, size=(2, 400 * shard.index)))


def list_requests(shard, result):
    squares, owners = (column[result.key_indices].T.tolist() for column in result.values)
    return list(zip(result.keys[result.key_indices].T.tolist(), squares, owners, strict=True))


@pytest.mark.parametrize("range_offsets", [None, np.array([0, 300, 600, 900])])
def test_lookup_by_key_answers_every_row_from_the_owner(engine, range_offsets):
    def compute(shard, keys):
        assert len(set(keys.tolist())) == len(keys)
        return keys**2, np.full(len(keys), shard.index)

    steps = step(generate_key_pairs), step(compute), step(list_requests)
    rows = flatten_results(engine, engine.lookup_by_key(*steps, range_offsets=range_offsets))

    pairs = np.concatenate(engine.run(step(generate_key_pairs)), axis=1).T
    owners = pairs % SHARD_COUNT if range_offsets is None else pairs // 300
    assert rows == list(zip(pairs.tolist(), (pairs**2).tolist(), owners.tolist(), strict=True))


def test_messages_of_one_pass_fit_the_budget():
    def generate_rows(shard):
        for batch_index in range(20):
            yield pa.array(shard.rng(batch_index).integers(10**9, size=100)), np.ones(100)

    consume = step(lambda shard, groups: groups.keys.nbytes + groups.columns[0].nbytes)
    with graphlib.connect(SHARD_COUNT, memory=SMALL_MEMORY_MIB, quiet=True) as engine:
        byte_counts = np.array(engine.group_by_key(step(generate_rows), consume))
        assert byte_counts.sum() > 4 * engine.memory_bytes
        assert byte_counts.sum(axis=0).max() < engine.memory_bytes


def test_map_batches_writes_parts_in_input_order(engine, tmp_path):
    def transform(batch):
        return {"doubled": pa.table({"value": 2 * batch[1]}), "batches": 1}

    row_counts = engine.map_batches(create_rows_step("hash"), transform, {"doubled": str(tmp_path)})
    expected = [2 * value for _, value in list_rows("hash")]
    assert pq.read_table(tmp_path)["value"].to_pylist() == expected
    assert row_counts == {"doubled": len(expected), "batches": 5}


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_collectives_run_on_every_runtime(get_runtime_options, runtime):
    with graphlib.connect(SHARD_COUNT, memory=0.04, **get_runtime_options(runtime)) as engine:
        results = engine.group_by_key(create_rows_step("large_string"), step(list_groups))
    row_count = sum(len(values) for passes in results for groups in passes for _, values in groups)
    assert row_count == len(list_rows("large_string"))
