"""The Spark task of the resident runtime: it holds shards and executes the driver's plans."""

import contextlib
import ctypes
import select
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple

from pyspark import TaskContext

from lexweave.engine import codec, storage
from lexweave.engine.plan import Placement
from lexweave.engine.runtimes import tls
from lexweave.engine.runtimes.connections import Connection, transfer_messages
from lexweave.engine.runtimes.failures import TaskFailure
from lexweave.engine.runtimes.plan_execution import execute_plan
from lexweave.engine.runtimes.spark import count_task_threads, get_worker_name
from lexweave.engine.runtimes.worker_pool import Registration, close_connection, get_proof_path
from lexweave.engine.worker import Worker
from lexweave.errors import describe_error
from lexweave.io import paths
from lexweave.io.hadoop_settings import HadoopSettings, set_hadoop_settings

#: How long a worker waits for the next of its peers to connect.
_PEER_TIMEOUT_SECONDS = 60
_WATCH_POLL_MILLISECONDS = 500
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_MALLOC_SETTINGS = {_M_TRIM_THRESHOLD: 1 << 28, _M_MMAP_THRESHOLD: 1 << 25}


class WorkerConfig(NamedTuple):
    """What a task needs to register. It holds secrets, so it travels only in Spark's tasks."""

    token: bytes
    scratch_directory: str
    #: The first port to try, or 0 for any.
    first_port: int
    hadoop_settings: HadoopSettings


class Assignment(NamedTuple):
    """The driver's message that makes a worker a member of a group."""

    rank: int
    shard_count: int
    seed: int
    #: Of all members, by rank.
    endpoints: list[tls.Endpoint]


def run_worker(config: WorkerConfig, driver_endpoint: tls.Endpoint) -> bytes:
    """Serve one group after another until the driver refuses. Return the reason, as UTF-8.

    A lost connection never fails the task: the driver detects it too, and forms a new group.
    """
    set_hadoop_settings(config.hadoop_settings)
    identity = tls.Identity()
    last_error = ""
    with _retain_freed_memory():
        while True:
            with contextlib.ExitStack() as stack:
                try:
                    driver, listener = _register(
                        config, driver_endpoint, identity, last_error, stack
                    )
                except OSError as error:
                    address = f"{driver_endpoint.host}:{driver_endpoint.port}"
                    return f"{address}: {describe_error(error)}".encode()
                try:
                    _serve_group(driver, listener, identity, stack)
                except OSError as error:
                    last_error = describe_error(error)


@contextlib.contextmanager
def _retain_freed_memory() -> Iterator[None]:
    """Make glibc reuse the buffers of an exchange. Page faults cost more than the encryption."""
    libc = ctypes.CDLL(None)
    is_glibc = hasattr(libc, "mallopt") and hasattr(libc, "malloc_trim")
    if is_glibc:
        for setting, byte_count in _MALLOC_SETTINGS.items():
            libc.mallopt(setting, byte_count)
    try:
        yield
    finally:
        # Spark reuses this process for other jobs.
        storage.clear_broadcast_cache()
        if is_glibc:
            libc.malloc_trim(0)


def _wrap_socket(tls_socket: ssl.SSLSocket, stack: contextlib.ExitStack) -> Connection:
    connection = Connection(tls_socket)
    stack.callback(close_connection, connection)
    return connection


def _register(
    config: WorkerConfig,
    driver_endpoint: tls.Endpoint,
    identity: tls.Identity,
    last_error: str,
    stack: contextlib.ExitStack,
) -> tuple[Connection, socket.socket]:
    """Return the connection to the driver, and the listener for peers. `stack` closes them."""
    tls_socket = stack.enter_context(tls.connect_anonymously(driver_endpoint))
    tls_socket.sendall(config.token)
    driver = _wrap_socket(tls_socket, stack)
    # Peers use the address that has a route to the driver.
    host = tls_socket.getsockname()[0]
    listener = stack.enter_context(tls.create_listener(host, config.first_port))
    listener.settimeout(_PEER_TIMEOUT_SECONDS)
    endpoint = tls.Endpoint(host, listener.getsockname()[1], identity.certificate)
    with contextlib.suppress(OSError):  # The driver reports that the file is missing.
        paths.write_bytes(get_proof_path(config.scratch_directory, endpoint), b"")
    task = TaskContext.get()
    registration = Registration(task.partitionId(), task.taskAttemptId(), endpoint, last_error)
    transfer_messages({driver: codec.encode(registration)}, [driver])
    return driver, listener


def _serve_group(
    driver: Connection, listener: socket.socket, identity: tls.Identity, stack: contextlib.ExitStack
) -> None:
    """Wait for an assignment, and execute plans until a connection fails with an OSError."""
    [message] = transfer_messages({}, [driver])
    assignment: Assignment = codec.decode(message)
    placement = Placement(assignment.shard_count, len(assignment.endpoints))
    worker = Worker(
        get_worker_name(), assignment.rank, placement, assignment.seed, count_task_threads()
    )
    stack.callback(worker.close)
    peers: dict[int, Connection] = {}

    def abort_plan() -> None:
        worker.cancel()
        for any_socket in [listener, *(peer.socket for peer in list(peers.values()))]:
            tls.interrupt_socket(any_socket)

    with _watch_for_disconnection(driver, abort_plan):
        for rank, tls_socket in _connect_peers(assignment, listener, identity):
            peers[rank] = _wrap_socket(tls_socket, stack)
        buffers = [b"ready"]
        while True:
            [request] = transfer_messages({driver: buffers}, [driver])
            reply = execute_plan(request, worker, peers)
            try:
                buffers = codec.encode(reply)
            except TypeError as error:
                buffers = codec.encode(TaskFailure.from_exception(error, rank=worker.rank))


def _connect_peers(
    assignment: Assignment, listener: socket.socket, identity: tls.Identity
) -> Iterator[tuple[int, ssl.SSLSocket]]:
    """Yield the rank and socket of each peer. A worker connects to the lower ranks."""
    certificates = [endpoint.certificate for endpoint in assignment.endpoints]
    if assignment.rank:
        context = identity.create_context(certificates, is_server=False)
        for rank, endpoint in enumerate(assignment.endpoints[: assignment.rank]):
            try:
                tls_socket = tls.connect(context, endpoint)
            except OSError as error:
                address = f"{endpoint.host}:{endpoint.port}"
                raise ConnectionError(f"{address}: {describe_error(error)}") from None
            yield rank, tls_socket
    if higher_certificates := certificates[assignment.rank + 1 :]:
        context = identity.create_context(higher_certificates, is_server=True)
        for _ in higher_certificates:
            tls_socket = tls.accept(context, listener)
            yield certificates.index(tls.get_peer_certificate(tls_socket)), tls_socket


@contextlib.contextmanager
def _watch_for_disconnection(driver: Connection, callback: Callable[[], None]) -> Iterator[None]:
    """Call `callback` in another thread if the driver disconnects, even during a long step."""
    is_finished = threading.Event()
    poller = select.poll()
    poller.register(driver.socket, getattr(select, "POLLRDHUP", select.POLLHUP))

    def watch() -> None:
        while not is_finished.is_set():
            if poller.poll(_WATCH_POLL_MILLISECONDS):
                callback()
                return

    thread = threading.Thread(target=watch, name="lexweave watcher", daemon=True)
    thread.start()
    try:
        yield
    finally:
        is_finished.set()
        tls.interrupt_socket(driver.socket)
        thread.join()
