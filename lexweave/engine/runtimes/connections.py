"""Send and receive complete messages on several TLS connections at once, from one thread."""

import contextlib
import selectors
import socket
import ssl
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from lexweave.kernels.simd import allocate_aligned

_LENGTH_PREFIX_BYTES = 8
#: Smaller buffers are concatenated, because a copy costs less than another system call.
_MIN_UNCOPIED_BYTES = 1 << 15
_MAX_READ_BYTES = 1 << 30
_POLL_SECONDS = 0.5
_WOULD_BLOCK_ERRORS = (ssl.SSLWantReadError, ssl.SSLWantWriteError)
#: A machine that loses power sends no reset. These settings detect it after about a minute.
_KEEPALIVE_OPTIONS = {"TCP_KEEPIDLE": 30, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 3}


class Connection:
    """A non-blocking socket that carries length-prefixed messages. A lost peer raises OSError."""

    def __init__(self, tls_socket: ssl.SSLSocket) -> None:
        tls_socket.setblocking(False)
        tls_socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        tls_socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in _KEEPALIVE_OPTIONS.items():
            if hasattr(socket, name):
                tls_socket.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
        self.socket = tls_socket
        self._send_queue: deque[memoryview] = deque()
        self._length_prefix = bytearray(_LENGTH_PREFIX_BYTES)
        self._message: np.ndarray | None = None
        #: The part of `_length_prefix`, or else of `_message`, that has not been received.
        self._receive_buffer = memoryview(b"")

    def start_send(self, buffers: Sequence[Any]) -> None:
        """Queue one message, which is the concatenation of the byte `buffers`."""
        small_buffers = [sum(map(len, buffers)).to_bytes(_LENGTH_PREFIX_BYTES, "little")]
        for buffer in buffers:
            if len(buffer) < _MIN_UNCOPIED_BYTES:
                small_buffers.append(buffer)
            else:
                self._send_queue.append(memoryview(b"".join(small_buffers)))
                self._send_queue.append(memoryview(buffer))
                small_buffers = []
        self._send_queue.append(memoryview(b"".join(small_buffers)))

    def start_receive(self) -> None:
        """Make `transfer_bytes` read one message."""
        self._message = None
        self._receive_buffer = memoryview(self._length_prefix)

    def pop_message(self) -> np.ndarray:
        """Return the received message as an aligned uint8 array, and release the reference."""
        message, self._message = self._message, None
        self._receive_buffer = memoryview(b"")
        assert message is not None
        return message

    def transfer_bytes(self) -> int:
        """Send and receive until the socket would block. Return the selector events to wait for."""
        with contextlib.suppress(*_WOULD_BLOCK_ERRORS):
            self._send_bytes()
        with contextlib.suppress(*_WOULD_BLOCK_ERRORS):
            self._receive_bytes()
        write_event = selectors.EVENT_WRITE if self._send_queue else 0
        read_event = selectors.EVENT_READ if self._receive_buffer else 0
        return write_event | read_event

    def _send_bytes(self) -> None:
        while self._send_queue:
            buffer = self._send_queue[0]
            byte_count = self.socket.send(buffer) if buffer else 0
            if byte_count < len(buffer):
                self._send_queue[0] = buffer[byte_count:]
            else:
                self._send_queue.popleft()

    def _receive_bytes(self) -> None:
        while self._receive_buffer:
            max_bytes = min(len(self._receive_buffer), _MAX_READ_BYTES)
            byte_count = self.socket.recv_into(self._receive_buffer, max_bytes)
            if not byte_count:
                raise ConnectionError("the connection was closed")
            self._receive_buffer = self._receive_buffer[byte_count:]
            if not self._receive_buffer and self._message is None:
                message_size = int.from_bytes(self._length_prefix, "little")
                self._message = allocate_aligned((message_size,), np.uint8)
                self._receive_buffer = self._message.data

    def close(self) -> None:
        self.socket.close()


def transfer_messages(
    outgoing: Mapping[Connection, Sequence[Any]],
    incoming: Sequence[Connection],
    on_idle: Callable[[], None] = lambda: None,
) -> list[np.ndarray]:
    """Send one message on each of `outgoing`, and return one uint8 message from each of `incoming`.

    `on_idle` is called whenever no socket is ready for `_POLL_SECONDS`, and may raise to abort.
    """
    for connection, buffers in outgoing.items():
        connection.start_send(buffers)
    for connection in incoming:
        connection.start_receive()
    with selectors.PollSelector() as selector:
        for connection in {*outgoing, *incoming}:
            if events := connection.transfer_bytes():
                selector.register(connection.socket, events, connection)
        while selector.get_map():
            ready_keys = selector.select(_POLL_SECONDS)
            if not ready_keys:
                on_idle()
            for key, _ in ready_keys:
                if events := key.data.transfer_bytes():
                    selector.modify(key.fileobj, events, key.data)
                else:
                    selector.unregister(key.fileobj)
    return [connection.pop_message() for connection in incoming]
