"""Behavior that is identical on every runtime, for any workers, threads and stripes."""

import numpy as np
import pyarrow as pa
import pytest

from lexweave import InputError, graphlib
from lexweave.graphlib import MAX, MIN, SUM, Rotation, step, writes

SHARD_COUNT, ROW_COUNT = 8, 5
ENGINE_OPTIONS = [
    {"threads": 1},
    {"threads": 4},
    {"workers": 3, "threads": 2},
    {"workers": 8},
    pytest.param({"runtime": "resident"}, marks=pytest.mark.spark),
    pytest.param({"runtime": "shuffle"}, marks=pytest.mark.spark),
]


@pytest.fixture(
    scope="module", params=ENGINE_OPTIONS, ids=lambda options: "-".join(map(str, options.values()))
)
def engine(request):
    if "runtime" in request.param:
        request.getfixturevalue("spark")
    with graphlib.connect(SHARD_COUNT, seed=7, quiet=True, **request.param) as started_engine:
        yield started_engine


def generate_messages(index):
    """Sizes differ widely, so that float sums depend on their order."""
    rng = np.random.default_rng(index)
    values = rng.normal(size=(60, 3)) * 10.0 ** rng.integers(-8, 8, (60, 1))
    return rng.integers(SHARD_COUNT * ROW_COUNT, size=60), values


def send_messages(shard):
    return generate_messages(shard.index)


@writes("received")
def clear_received(shard):
    shard["received"] = []


@writes("received")
def append_received(shard, rows, values):
    shard["received"] = [*shard["received"], (rows * shard.shard_count + shard.index, values)]
    return shard["received"]


def collect_delivered_messages(engine, combine, stripes):
    engine.defer(step(clear_received))
    actual = {}
    for batches in engine.superstep(step(send_messages), step(append_received), combine, stripes):
        for addresses, values in batches:
            for address, value in zip(addresses.tolist(), values.tolist(), strict=True):
                actual.setdefault(address, []).append(value)
    return actual


@pytest.mark.parametrize(("combine", "stripes"), [(SUM, 1), (SUM, 3), (MIN, 2), (MAX, 1)])
def test_messages_combine_on_the_sender_and_then_in_shard_order(engine, combine, stripes):
    expected = {}
    for index in range(SHARD_COUNT):
        sender_totals = {}
        for address, value in zip(*generate_messages(index), strict=True):
            sender_totals[address] = (
                combine.ufunc(sender_totals[address], value) if address in sender_totals else value
            )
        for address, value in sender_totals.items():
            expected[address] = (
                combine.ufunc(expected[address], value) if address in expected else value
            )
    assert collect_delivered_messages(engine, combine, stripes) == {
        address: [total.tolist()] for address, total in expected.items()
    }


def test_uncombined_messages_arrive_in_sender_order(engine):
    expected = {}
    for index in range(SHARD_COUNT):
        for address, value in zip(*generate_messages(index), strict=True):
            expected.setdefault(address, []).append(value.tolist())
    assert collect_delivered_messages(engine, None, 2) == expected


def generate_contribution(shard):
    return generate_messages(shard.index)[1][:13]


def sum_aggregate(shard, aggregate):
    return aggregate.sum()


def test_aggregate_is_reduced_in_a_binary_tree_and_reaches_every_shard(engine):
    totals = [generate_messages(index)[1][:13] for index in range(SHARD_COUNT)]
    while len(totals) > 1:
        totals = list(np.add(totals[::2], totals[1::2]))
    [expected] = totals
    total = engine.aggregate("total", step(generate_contribution))
    ones = engine.scatter("ones", np.ones((13, 3)))
    assert np.array_equal(total.axpy(2.0, ones).collect(), expected + 2)
    assert total.dot(ones) == pytest.approx((expected + 2).sum())
    assert engine.run(step(sum_aggregate, total)) == [(expected + 2).sum()] * SHARD_COUNT


@writes("log", "block")
def start_rotation(shard):
    shard["log"], shard["block"] = np.zeros(1, np.int64), np.zeros(1, np.int64)


@writes("log")
def record_visit(shard, owner, block):
    block[0] = 10 * block[0] + shard.index
    shard["log"][0] = 10 * shard["log"][0] + owner


def get_visit_logs(shard):
    return int(shard["log"][0]), int(shard["block"][0])


def test_rotation_visits_every_block_on_every_shard_in_fixed_order(engine):
    engine.defer(step(start_rotation))
    actual = engine.run(Rotation(step(record_visit), "block"), step(get_visit_logs))
    expected = [
        tuple(
            int(
                "".join(
                    str((i + direction * offset) % SHARD_COUNT) for offset in range(SHARD_COUNT)
                )
            )
            for direction in (1, -1)
        )
        for i in range(SHARD_COUNT)
    ]
    assert actual == expected


def send_names(shard, names):
    shard.send_to(np.arange(shard.shard_count), pa.array([names[shard.index]] * shard.shard_count))


def receive_names_and_sample(shard):
    return shard.inbox().columns()[0].to_pylist(), shard.rng("sample").random()


def test_strings_broadcasts_and_random_streams_match_embedded_runtime(engine):
    names = [f"näme {i}" for i in range(SHARD_COUNT)]
    actual = engine.run(step(send_names, engine.share(names)), step(receive_names_and_sample))
    with graphlib.connect(SHARD_COUNT, seed=7) as reference_engine:
        samples = reference_engine.run(step(lambda shard: shard.rng("sample").random()))
    assert actual == [(names, sample) for sample in samples]
    assert len(set(samples)) == SHARD_COUNT


@writes("zeros")
def store_zeros(shard):
    shard["zeros"] = np.zeros(3)


def mutate_array(shard, _shared):
    shard["zeros"][0] = 1


def replace_array(shard, _shared):
    shard["zeros"] = np.ones(3)


def modify_broadcast(shard, shared):
    shared[0] = 1


@pytest.mark.parametrize("modify", [mutate_array, replace_array, modify_broadcast])
def test_undeclared_arrays_are_read_only(engine, modify):
    engine.defer(step(store_zeros))
    with pytest.raises((ValueError, RuntimeError), match=r"read-only|without declaring"):
        engine.run(step(modify, engine.share(np.zeros(3))))


def raise_input_error(shard):
    if shard.index >= 5:
        raise InputError(f"part-{shard.index}:3: invalid record.")


def test_error_of_lowest_shard_is_raised_unchanged(engine):
    with pytest.raises(InputError) as error_info:
        engine.run(step(raise_input_error), step(store_zeros))
    assert str(error_info.value) == "part-5:3: invalid record."
