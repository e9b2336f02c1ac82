"""Exchanges, aggregates and rotations for any numbers of shards and workers."""

import contextlib
import cProfile
import itertools
import socket
import ssl
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest

from lexweave import graphlib
from lexweave.engine import codec, message_columns, messages
from lexweave.engine.plan import Placement, Rotation, step, writes
from lexweave.engine.runtimes import tls
from lexweave.engine.runtimes.connections import Connection
from lexweave.engine.runtimes.embedded import EmbeddedRuntime
from lexweave.engine.runtimes.plan_execution import encode_request, execute_plan
from lexweave.engine.worker import Worker
from lexweave.io.splits import compute_shard_count

LAYOUTS = [(1, 1), (2, 2), (7, 1), (7, 3), (5, 5), (37, 1), (64, 3)]


def generate_rows(sender, shard_count):
    """Return targets, or None for a broadcast, and columns. Some senders have no rows."""
    rng = np.random.default_rng([sender, shard_count])
    if sender % 4 == 3:
        return np.empty(0, int), [np.empty(0), pa.nulls(0), pa.nulls(0), pa.nulls(0)]
    ids = 1000 * sender + np.arange(rng.integers(1, 40))
    vectors = np.outer(ids, [1, 2]).astype(np.int32 if sender % 2 else np.int64)
    lists = pa.array([[i] * (i % 3) or None for i in ids.tolist()], pa.list_(pa.int64()))
    columns = [vectors, pa.array(np.append(0, ids))[1:], pa.array(map(str, ids)), lists]
    return None if sender % 5 == 2 else rng.integers(shard_count, size=len(ids)), columns


def send_rows(shard):
    targets, columns = generate_rows(shard.index, shard.shard_count)
    if targets is None:
        shard.send(None, *columns)
    elif shard.index != 4:
        shard.send_to(targets, *columns)


def list_rows(columns):
    return [list(row) for row in zip(*(column.tolist() for column in columns), strict=True)]


def receive_rows(shard):
    inbox = shard.inbox()
    return list_rows(inbox.columns()), np.diff(inbox.compute_sender_offsets()).tolist()


def compute_expected_inboxes(shard_count):
    inboxes = [([], [0] * shard_count) for _ in range(shard_count)]
    for sender in set(range(shard_count)) - {4}:
        targets, columns = generate_rows(sender, shard_count)
        for i, row in enumerate(list_rows(columns)):
            for target in range(shard_count) if targets is None else [targets[i]]:
                inboxes[target][0].append(row)
                inboxes[target][1][sender] += 1
    return inboxes


@pytest.mark.parametrize(("shard_count", "worker_count"), LAYOUTS)
@pytest.mark.parametrize("is_large", [False, True])
def test_rows_of_all_column_types_arrive_in_sender_order(
    shard_count, worker_count, is_large, monkeypatch
):
    if is_large:
        monkeypatch.setattr(messages, "_MAX_PACKED_BYTES_PER_SENDER", 0)
        monkeypatch.setattr(message_columns, "_ARROW_GROUP_BYTES", 400)
    with graphlib.connect(shard_count, workers=worker_count) as engine:
        actual = engine.run(step(send_rows), step(receive_rows))
    assert actual == compute_expected_inboxes(shard_count)


@pytest.mark.parametrize(
    ("send", "message"),
    [
        (lambda shard: shard.send(np.array([0, 5, 2]), np.zeros(2)), "ascending"),
        (lambda shard: shard.send(np.array([-1, 1, 2]), np.zeros(2)), "non-negative"),
        (lambda shard: shard.send(None, np.zeros(2), np.zeros(1)), "lengths"),
        (lambda shard: shard.send(None, np.zeros((2, shard.index + 1))), "one type and width"),
        (lambda shard: shard.send(None, np.array([None])), "dtype object"),
    ],
)
def test_invalid_messages_are_rejected(send, message):
    with graphlib.connect(2) as engine, pytest.raises((ValueError, TypeError), match=message):
        engine.run(step(send), step(receive_rows))


def generate_contribution(index):
    rng = np.random.default_rng(index)
    return rng.normal(size=9) * 10.0 ** rng.integers(-8, 8, 9)


def sum_tree(start, stop):
    if stop == start + 1:
        return generate_contribution(start)
    middle = start + (1 << (stop - start - 1).bit_length() - 1)
    return sum_tree(start, middle) + sum_tree(middle, stop)


@pytest.mark.parametrize(("shard_count", "worker_count"), [*LAYOUTS, (37, 6)])
def test_aggregate_has_the_bits_of_a_binary_tree(shard_count, worker_count):
    with graphlib.connect(shard_count, workers=worker_count, threads=3) as engine:
        total = engine.aggregate("total", step(lambda shard: generate_contribution(shard.index)))
        assert np.array_equal(total.collect(), sum_tree(0, shard_count))


def test_aggregate_does_not_hold_a_contribution_for_each_shard():
    with graphlib.connect(256, threads=2) as engine:
        contribute = step(lambda shard: np.ones(1 << 17))
        engine.aggregate("total", contribute).collect()
        tracemalloc.start()
        total = engine.aggregate("total", contribute).collect()
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert (total == 256).all()
    assert peak_bytes < 32 * total.nbytes


@writes("log", "block")
def start_logs(shard):
    shard["log"], shard["block"] = [], np.zeros(shard.shard_count + 1, np.int64)


@writes("log")
def record_visit(shard, owner, block, failing_visit=None):
    if (shard.index, owner) == failing_visit:
        raise ValueError("this visit fails")
    block[-1] += 1
    block[block[-1] - 1] = shard.index
    shard["log"] = [*shard["log"], owner]


def get_logs_and_rows(shard):
    return shard["log"], shard["block"][:-1].tolist(), receive_rows(shard)


def create_rotation_plan(failing_visit=None):
    rotation = Rotation(step(record_visit, failing_visit), "block", overlaps_previous_step=True)
    return [[step(start_logs)], [step(send_rows), rotation, step(get_logs_and_rows)]]


def assert_cyclic_visits(reports, shard_count):
    actual = [result for report in reports for result in report.results]
    offsets = np.arange(shard_count)
    assert actual == [
        (((i + offsets) % shard_count).tolist(), ((i - offsets) % shard_count).tolist(), inbox)
        for i, inbox in enumerate(compute_expected_inboxes(shard_count))
    ]


@pytest.mark.parametrize(("shard_count", "worker_count"), LAYOUTS)
def test_rotation_is_cyclic_and_delivers_messages_of_previous_step(shard_count, worker_count):
    with contextlib.closing(EmbeddedRuntime(shard_count, 0, worker_count, 2)) as runtime:
        assert_cyclic_visits(runtime.run(create_rotation_plan()), shard_count)


def connect_pair() -> list[ssl.SSLSocket]:
    server, client = tls.Identity(), tls.Identity()
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:
        accepted = pool.submit(
            tls.accept, server.create_context([client.certificate], True), listener
        )
        endpoint = tls.Endpoint(*listener.getsockname(), server.certificate)
        context = client.create_context([server.certificate], False)
        return [tls.connect(context, endpoint), accepted.result()]


@pytest.mark.parametrize(("shard_count", "worker_count"), [(3, 3), (7, 2), (50, 4)])
def test_overlapped_rotation_is_cyclic_and_survives_a_failed_visit(shard_count, worker_count):
    placement = Placement(shard_count, worker_count)
    with contextlib.ExitStack() as stack, ThreadPoolExecutor(worker_count) as pool:
        workers = [Worker("", rank, placement, 0, 2) for rank in range(worker_count)]
        peers = [{} for _ in workers]
        for left, right in itertools.combinations(range(worker_count), 2):
            sockets = map(stack.enter_context, connect_pair())
            peers[left][right], peers[right][left] = map(Connection, sockets)
        for worker in workers:
            stack.callback(worker.close)

        def run_plan(plan):
            request = codec.join_buffers(encode_request(plan, placement))
            return list(pool.map(execute_plan, [request] * worker_count, workers, peers))

        failure, *other_replies = run_plan(create_rotation_plan((0, shard_count - 1)))
        assert "this visit fails" in str(failure)
        assert other_replies == [None] * (worker_count - 1)
        assert_cyclic_visits(run_plan(create_rotation_plan()), shard_count)


def generate_batches(shard):
    keys = np.arange(2 * shard.shard_count)
    yield pa.array(keys).cast(pa.large_string()), keys


def count_function_calls(shard_count):
    def send_to_all(shard):
        return np.arange(shard.shard_count), np.ones(shard.shard_count)

    ignore = step(lambda shard, *_: None)
    with graphlib.connect(shard_count, workers=2, threads=1) as engine, cProfile.Profile() as run:
        engine.superstep(step(send_to_all), ignore, graphlib.SUM)
        engine.aggregate("total", step(lambda shard: np.ones(shard.shard_count))).collect()
        for collective in (engine.group_by_key, engine.reduce_by_key, engine.sort_by_key):
            collective(step(generate_batches), ignore)
        keys = step(lambda shard: next(generate_batches(shard))[:1])
        engine.lookup_by_key(keys, step(lambda shard, keys: (keys,)), ignore)
    return sum(entry.callcount for entry in run.getstats())


def test_python_calls_of_collectives_are_linear_in_the_shard_count():
    count_function_calls(4)
    assert count_function_calls(128) < 4.1 * count_function_calls(32)


@pytest.mark.parametrize(
    ("input_size", "expected"), [(0, 4), (5, 8), (64, 64), (1024, 64), (1025, 128), (10**9, 1024)]
)
def test_default_shard_count_follows_the_input(input_size, expected):
    assert compute_shard_count(input_size, 1) == expected
