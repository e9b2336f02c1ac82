"""Mutual TLS between the processes of one job. No private key ever leaves its process."""

import contextlib
import datetime
import os
import secrets
import socket
import ssl
import tempfile
from collections.abc import Iterable
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from lexweave.engine.runtimes.base import ResidentStartError

HANDSHAKE_TIMEOUT_SECONDS = 20
#: Certificates are valid for this long before and after their creation, since clocks may differ.
_MAX_CLOCK_SKEW = datetime.timedelta(days=2)
#: How many ports a listener tries, from `spark.lexweave.port`.
_PORT_COUNT = 128


class Endpoint(NamedTuple):
    """The address of a listener, and the PEM certificate that it must present."""

    host: str
    port: int
    certificate: str


class Identity:
    """A new key and its self-signed certificate. A peer trusts it by pinning the certificate."""

    def __init__(self) -> None:
        self._key = ec.generate_private_key(ec.SECP256R1())
        name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, secrets.token_hex(16))])
        now = datetime.datetime.now(datetime.UTC)
        certificate = x509.CertificateBuilder(
            name,
            name,
            self._key.public_key(),
            x509.random_serial_number(),
            now - _MAX_CLOCK_SKEW,
            now + _MAX_CLOCK_SKEW,
        ).sign(self._key, hashes.SHA256())
        self.certificate = certificate.public_bytes(serialization.Encoding.PEM).decode()

    def create_context(
        self, trusted_certificates: Iterable[str] | None, is_server: bool
    ) -> ssl.SSLContext:
        """Return a context that presents this identity and accepts only `trusted_certificates`.

        With None, a server accepts any client, which must then authenticate in another way.
        """
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if is_server else ssl.PROTOCOL_TLS_CLIENT)
        context.minimum_version = ssl.TLSVersion.TLSv1_3
        context.check_hostname = False
        if trusted_certificates is not None:
            context.verify_mode = ssl.CERT_REQUIRED
            context.load_verify_locations(cadata="".join(trusted_certificates))
        if is_server:
            context.num_tickets = 0
        # `ssl` reads keys only from files, so the key is written, encrypted, to a temporary one.
        password = secrets.token_hex(32).encode()
        key = self._key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.BestAvailableEncryption(password),
        )
        with tempfile.TemporaryDirectory() as directory:
            path = os.path.join(directory, "identity.pem")
            with open(path, "wb") as file:
                file.write(key + self.certificate.encode())
            context.load_cert_chain(path, password=password)
        return context


def get_peer_certificate(tls_socket: ssl.SSLSocket) -> str:
    """Return the peer's certificate in PEM format."""
    return ssl.DER_cert_to_PEM_cert(tls_socket.getpeercert(binary_form=True) or b"")


def connect(context: ssl.SSLContext, endpoint: Endpoint) -> ssl.SSLSocket:
    """Connect to `endpoint`. Raise OSError if it presents another certificate."""
    address = endpoint.host, endpoint.port
    plain_socket = socket.create_connection(address, HANDSHAKE_TIMEOUT_SECONDS)
    # Otherwise the first message waits for the delayed acknowledgement of the handshake.
    plain_socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    tls_socket = context.wrap_socket(plain_socket)
    if get_peer_certificate(tls_socket) != endpoint.certificate:
        tls_socket.close()
        raise ConnectionError(f"{endpoint.host}:{endpoint.port} is not the expected worker")
    return tls_socket


def connect_anonymously(endpoint: Endpoint) -> ssl.SSLSocket:
    """Like `connect`, but present no certificate."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.check_hostname = False
    context.load_verify_locations(cadata=endpoint.certificate)
    return connect(context, endpoint)


def accept(context: ssl.SSLContext, listener: socket.socket) -> ssl.SSLSocket:
    """Return the next connection from a trusted peer, and close those that precede it."""
    while True:
        plain_socket, _ = listener.accept()
        # Shorter than the client's timeout, so that a stalled handshake does not fail the next.
        plain_socket.settimeout(HANDSHAKE_TIMEOUT_SECONDS / 4)
        try:
            return context.wrap_socket(plain_socket, server_side=True)
        except OSError:
            plain_socket.close()


def create_listener(host: str, first_port: int) -> socket.socket:
    """Listen on `host`, or on all addresses if it is not local. `first_port` 0 means any port."""
    family = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)[0][0]
    ports = range(first_port, min(first_port + _PORT_COUNT, 1 << 16)) if first_port else [0]
    for address in (host, ""):
        for port in ports:
            with contextlib.suppress(OSError):
                return socket.create_server(
                    (address, port), family=family, backlog=socket.SOMAXCONN
                )
    raise ResidentStartError(f"no free port on {host} from spark.lexweave.port={first_port}")


def interrupt_socket(any_socket: socket.socket) -> None:
    """Make every blocked or later operation on `any_socket` fail, in any thread or process."""
    with contextlib.suppress(OSError):
        # `SSLSocket.shutdown` would remove the TLS layer while another thread uses it.
        socket.socket.shutdown(any_socket, socket.SHUT_RDWR)
