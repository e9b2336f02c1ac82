"""Who may register as a resident worker, and how many workers a job requests."""

import contextlib
from types import SimpleNamespace

import pytest

from lexweave import InputError
from lexweave.engine import codec
from lexweave.engine.runtimes import slots, tls
from lexweave.engine.runtimes.base import RuntimeRequest
from lexweave.engine.runtimes.connections import Connection, transfer_messages
from lexweave.engine.runtimes.worker_pool import Registration, WorkerPool, get_proof_path
from lexweave.io import paths

TOKEN = bytes(range(32))


@pytest.fixture
def pool(tmp_path):
    with contextlib.closing(WorkerPool("127.0.0.1", "127.0.0.1", 0, str(tmp_path), TOKEN)) as pool:
        yield pool


def register_worker(pool, partition_index, attempt_id, token=TOKEN, writes_proof=True):
    endpoint = tls.Endpoint("127.0.0.1", 0, f"certificate {attempt_id}")
    if writes_proof:
        paths.write_bytes(get_proof_path(pool.scratch_directory, endpoint), b"")
    with contextlib.ExitStack() as rollback:
        tls_socket = rollback.enter_context(tls.connect_anonymously(pool.endpoint))
        tls_socket.sendall(token)
        connection = Connection(tls_socket)
        registration = Registration(partition_index, attempt_id, endpoint, "")
        transfer_messages({connection: codec.encode(registration)}, [connection])
        rollback.pop_all()
    while attempt_id not in pool.arrival_order:
        pool.wait_for_arrival(0.01)
    return connection


def list_attempt_ids(pool):
    return [worker.registration.attempt_id for worker in pool.list_idle_workers()]


@pytest.mark.parametrize("credentials", [{"token": bytes(32)}, {"writes_proof": False}])
def test_worker_needs_both_token_and_scratch_access(pool, credentials):
    with pytest.raises(OSError):
        register_worker(pool, 0, 0, **credentials)
    assert list_attempt_ids(pool) == []


def test_duplicate_attempt_is_listed_only_after_the_original_disconnects(pool):
    original, *others = [register_worker(pool, index, 10 + i) for i, index in enumerate([0, 1, 0])]
    assert list_attempt_ids(pool) == [10, 11]
    original.close()
    while 10 in list_attempt_ids(pool):
        pool.wait_for_arrival(0.01)
    assert list_attempt_ids(pool) == [11, 12]
    for connection in others:
        connection.close()


def compute_demand(monkeypatch, settings, slot_count, input_bytes, worker_count=None):
    values = {f"spark.{name}": value for name, value in ({"master": "yarn"} | settings).items()}
    session = type("Session", (), {"conf": SimpleNamespace(get=values.get), "sparkContext": None})()
    monkeypatch.setattr(slots, "_count_slots", lambda *_: slot_count)
    request = RuntimeRequest("auto", "", 64, 0, "", 1 << 30, input_bytes, worker_count, None)
    return slots.compute_worker_demand(session, request)[:3]


DYNAMIC = {"dynamicAllocation.enabled": "true"}
BOUNDED = DYNAMIC | {"dynamicAllocation.maxExecutors": "5", "executor.cores": "2"}


@pytest.mark.parametrize(
    ("settings", "slot_count", "input_bytes", "worker_count", "expected"),
    [
        ({}, 8, 100, None, (8, 8, 3)),
        ({}, 8, 100, 3, (3, 3, 3)),
        ({}, 200, 100, None, (64, 64, 3)),
        (DYNAMIC, 0, 100, None, (1, 1, 3)),
        (DYNAMIC, 2, 1 << 29, None, (64, 2, 3)),
        (BOUNDED, 2, 6 << 30, None, (10, 6, 20)),
        (BOUNDED | {"task.cpus": "0.5", "lexweave.slotWait": "7"}, 0, 1 << 29, None, (20, 1, 7)),
    ],
)
def test_demand_follows_slots_limits_and_input(
    monkeypatch, settings, slot_count, input_bytes, worker_count, expected
):
    pytest.importorskip("pyspark")
    assert compute_demand(monkeypatch, settings, slot_count, input_bytes, worker_count) == expected


def test_malformed_setting_is_named(monkeypatch):
    pytest.importorskip("pyspark")
    with pytest.raises(InputError, match=r"spark\.lexweave\.slotWait is '20s'; expected a number"):
        compute_demand(monkeypatch, {"lexweave.slotWait": "20s"}, 2, 100)
