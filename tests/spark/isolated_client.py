"""Run a Spark Connect client in a network namespace in which it can reach only the server.

The namespace has only its own loopback device. A Unix socket, which is a file, carries the
connections of one port out of it. As a script: SOCKET_PATH SESSION_ID MODULE FUNCTION ARGUMENT...
"""

import contextlib
import functools
import importlib
import shutil
import socket
import subprocess
import sys
import tempfile
import threading

import pytest

from tests.support import get_spark_environment

_UNSHARE = ["unshare", "--net", "--map-root-user"]


def _copy_stream(source, target):
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)
    source.close()


def _start_relay(listener, connect):
    """Join each connection to `listener` with a new one from `connect`."""

    def accept_connections():
        with contextlib.suppress(OSError):
            while True:
                sockets = listener.accept()[0], connect()
                for pair in (sockets, sockets[::-1]):
                    threading.Thread(target=_copy_stream, args=pair, daemon=True).start()

    threading.Thread(target=accept_connections, daemon=True).start()


@contextlib.contextmanager
def start_isolated_client(server, session_id, function, *arguments):
    """Yield a process that calls `function(spark, *arguments)`, with the arguments as strings.

    `spark` joins the session `session_id`, since a new one would start new Python workers.
    """
    has_tools = shutil.which("unshare") and shutil.which("ip")
    if not has_tools or subprocess.run([*_UNSHARE, "true"], capture_output=True).returncode:
        pytest.skip("a network namespace needs Linux, iproute2 and the permission to unshare")
    with tempfile.TemporaryDirectory() as directory, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(socket_path := f"{directory}/server")
        listener.listen()
        _start_relay(
            listener, functools.partial(socket.create_connection, ("127.0.0.1", server.port))
        )
        command = [*_UNSHARE, sys.executable, "-m", __name__, socket_path, session_id]
        command += [function.__module__, function.__name__, *map(str, arguments)]
        with subprocess.Popen(command, env=get_spark_environment()) as process:
            try:
                yield process
            finally:
                process.kill()
                listener.shutdown(socket.SHUT_RDWR)


def _run_client(socket_path, session_id, module_name, function_name, *arguments):
    from pyspark.sql import SparkSession

    def connect_to_relay():
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(socket_path)
        return connection

    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    listener = socket.create_server(("127.0.0.1", 0))
    _start_relay(listener, connect_to_relay)
    url = f"sc://127.0.0.1:{listener.getsockname()[1]}/;session_id={session_id}"
    spark = SparkSession.builder.remote(url).getOrCreate()
    getattr(importlib.import_module(module_name), function_name)(spark, *arguments)


if __name__ == "__main__":
    _run_client(*sys.argv[1:])
