"""The rendezvous of the resident runtime: each worker task connects to the driver and waits.

A worker pins the driver's certificate. It proves that it belongs to the job with a token that
travels only in Spark's tasks, and with a file in the scratch directory; neither suffices alone.
"""

import contextlib
import hashlib
import hmac
import secrets
import select
import socket
import threading
from typing import NamedTuple

from lexweave.engine import codec
from lexweave.engine.runtimes import tls
from lexweave.engine.runtimes.connections import Connection, transfer_messages
from lexweave.io import paths

TOKEN_BYTES = 32
_ACCEPT_POLL_SECONDS = 0.5


class Registration(NamedTuple):
    """A worker's first message to the driver."""

    #: A retried or speculative attempt has the `partition_index` of the original.
    partition_index: int
    attempt_id: int
    #: Where the worker accepts its peers.
    endpoint: tls.Endpoint
    #: Why the worker's previous group ended, or "".
    last_error: str


class PooledWorker(NamedTuple):
    registration: Registration
    connection: Connection


def get_proof_path(scratch_directory: str, endpoint: tls.Endpoint) -> str:
    """Return the file by which the worker at `endpoint` proves its access to the directory."""
    digest = hashlib.sha256(endpoint.certificate.encode()).hexdigest()
    return paths.join(scratch_directory, f"worker-{digest[:32]}")


def close_connection(connection: Connection) -> None:
    """Close `connection`, even if a forked process holds its descriptor too."""
    tls.interrupt_socket(connection.socket)
    connection.close()


class WorkerPool:
    """Accepts workers in background threads, and holds those that have no shards."""

    def __init__(
        self, host: str, bind_host: str, first_port: int, scratch_directory: str, token: bytes
    ) -> None:
        """Listen on `bind_host`. Workers connect to `host`, and must present `token`."""
        identity = tls.Identity()
        self._context = identity.create_context(None, is_server=True)
        self._listener = tls.create_listener(bind_host.strip("[]"), first_port)
        self._listener.settimeout(_ACCEPT_POLL_SECONDS)
        port = self._listener.getsockname()[1]
        self.endpoint = tls.Endpoint(host.strip("[]"), port, identity.certificate)
        self.scratch_directory = scratch_directory
        self.token = token
        #: The host of a worker that cannot write to `scratch_directory`, or None.
        self.host_without_access: str | None = None
        #: The order in which the task attempts first arrived, by attempt id.
        self.arrival_order: dict[int, int] = {}
        self._idle_workers: list[PooledWorker] = []
        self._lock = threading.Lock()
        self._arrival_event = threading.Event()
        self._is_closed = False
        threading.Thread(target=self._accept_workers, name="lexweave pool", daemon=True).start()

    def list_idle_workers(self) -> list[PooledWorker]:
        """Return the oldest live attempt of each task, oldest first.

        A speculative duplicate stays in the pool, since Spark would kill the original if the
        duplicate returned. It is listed once the original is lost.
        """
        with self._lock:
            for worker in list(filter(_is_disconnected, self._idle_workers)):
                self._idle_workers.remove(worker)
                worker.connection.close()
            self._idle_workers.sort(
                key=lambda idle: self.arrival_order[idle.registration.attempt_id]
            )
            workers: dict[int, PooledWorker] = {}
            for worker in self._idle_workers:
                workers.setdefault(worker.registration.partition_index, worker)
        return list(workers.values())

    def remove_workers(self, workers: list[PooledWorker]) -> None:
        """Take `workers` from the pool. Each registers again when its connection is closed."""
        with self._lock:
            self._idle_workers = [idle for idle in self._idle_workers if idle not in workers]

    def wait_for_arrival(self, timeout_seconds: float) -> None:
        """Return when a worker has arrived since the previous call, or after `timeout_seconds`."""
        self._arrival_event.wait(timeout_seconds)
        self._arrival_event.clear()

    def revoke_token(self) -> None:
        """Disconnect the idle workers, and refuse every task that has the present token."""
        with self._lock:
            self.token = secrets.token_bytes(TOKEN_BYTES)
            self.arrival_order = {}
            workers, self._idle_workers = self._idle_workers, []
        for worker in workers:
            close_connection(worker.connection)

    def close(self) -> None:
        self._is_closed = True
        tls.interrupt_socket(self._listener)
        self.revoke_token()

    def _accept_workers(self) -> None:
        with self._listener:
            while not self._is_closed:
                with contextlib.suppress(OSError):
                    plain_socket, _ = self._listener.accept()
                    # One thread for each, so that a stalled client delays no worker.
                    threading.Thread(
                        target=self._register, args=[plain_socket], daemon=True
                    ).start()

    def _register(self, plain_socket: socket.socket) -> None:
        plain_socket.settimeout(tls.HANDSHAKE_TIMEOUT_SECONDS)
        with contextlib.suppress(OSError), contextlib.ExitStack() as rollback:
            rollback.enter_context(plain_socket)
            tls_socket = rollback.enter_context(self._context.wrap_socket(plain_socket, True))
            token = tls_socket.recv(TOKEN_BYTES)
            if not hmac.compare_digest(token, self.token):
                return
            connection = Connection(tls_socket)
            [message] = transfer_messages({}, [connection])
            registration: Registration = codec.decode(message)
            if not paths.exists(get_proof_path(self.scratch_directory, registration.endpoint)):
                self.host_without_access = registration.endpoint.host
                return
            transfer_messages({connection: [b"registered"]}, [])
            with self._lock:
                if token == self.token:
                    self.arrival_order.setdefault(registration.attempt_id, len(self.arrival_order))
                    self._idle_workers.append(PooledWorker(registration, connection))
                    rollback.pop_all()
            self._arrival_event.set()


def _is_disconnected(worker: PooledWorker) -> bool:
    """An idle worker sends nothing, so its socket is readable only at the end of the stream."""
    poller = select.poll()
    poller.register(worker.connection.socket, select.POLLIN)
    return bool(poller.poll(0))
