"""The connections between resident workers."""

import socket
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pytest

from lexweave.engine.runtimes import tls
from lexweave.engine.runtimes.connections import Connection, transfer_messages


class Server(NamedTuple):
    trusted_client: tls.Identity
    endpoint: tls.Endpoint
    #: The socket of the first trusted connection.
    accepted: Future


@pytest.fixture
def server():
    identity, trusted_client = tls.Identity(), tls.Identity()
    context = identity.create_context([trusted_client.certificate], is_server=True)
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:
        listener.settimeout(10)
        endpoint = tls.Endpoint(*listener.getsockname(), identity.certificate)
        yield Server(trusted_client, endpoint, pool.submit(tls.accept, context, listener))


def open_connection(identity, endpoint):
    context = identity.create_context([endpoint.certificate], is_server=False)
    return Connection(tls.connect(context, endpoint))


def test_server_rejects_untrusted_clients_and_then_accepts_trusted_one(server):
    with socket.create_connection((server.endpoint.host, server.endpoint.port)) as plain_socket:
        plain_socket.sendall(b"GET / HTTP/1.0\r\n\r\n")
    with pytest.raises(OSError):
        untrusted = open_connection(tls.Identity(), server.endpoint)
        transfer_messages({untrusted: [b"hello"]}, [untrusted])
    connection = open_connection(server.trusted_client, server.endpoint)
    assert tls.get_peer_certificate(server.accepted.result()) == server.trusted_client.certificate
    assert connection.socket.version() == "TLSv1.3"


def test_client_rejects_server_with_another_certificate(server):
    other_endpoint = server.endpoint._replace(certificate=tls.Identity().certificate)
    with pytest.raises(OSError):
        open_connection(server.trusted_client, other_endpoint)
    open_connection(server.trusted_client, server.endpoint)


def exchange_payload(connection, payload):
    [received] = transfer_messages({connection: [payload.data]}, [connection])
    return received


def test_large_messages_do_not_deadlock_and_closed_peer_raises(server):
    client_side = open_connection(server.trusted_client, server.endpoint)
    server_side = Connection(server.accepted.result())
    payloads = np.random.default_rng(0).integers(256, size=(2, 20_000_000), dtype=np.uint8)
    with ThreadPoolExecutor(2) as pool:
        received = list(pool.map(exchange_payload, (client_side, server_side), payloads))
    assert np.array_equal(received, payloads[::-1])
    client_side.close()
    with pytest.raises(OSError):
        transfer_messages({}, [server_side])
