"""A real Spark Connect server in another process, with two executors under dynamic allocation."""

import contextlib
import json
import socket
import subprocess
import urllib.request
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest

from tests.support import CLUSTER, ROOT, SPARK_SUBMIT, get_spark_environment, wait_until

_SERVER_CLASS = "org.apache.spark.sql.connect.service.SparkConnectServer"


class ConnectServer(NamedTuple):
    port: int
    ui_port: int
    process: subprocess.Popen

    @property
    def url(self):
        return f"sc://127.0.0.1:{self.port}"

    def list_jobs(self):
        """Return the server's Spark jobs, as its REST API describes them."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        url = f"http://127.0.0.1:{self.ui_port}/api/v1/applications"
        [application] = json.load(opener.open(url))
        return json.load(opener.open(f"{url}/{application['id']}/jobs"))


def _find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def start_connect_server(directory):
    """Yield a `ConnectServer` on loopback. It runs in `directory`, and logs to server.log."""
    import pyspark

    pytest.importorskip("grpc")
    if not list(Path(pyspark.__file__).parent.glob("jars/spark-connect_*.jar")):
        pytest.skip("this pyspark includes no Spark Connect server")
    port, ui_port = _find_free_port(), _find_free_port()
    settings = {
        "connect.grpc.binding.address": "127.0.0.1",
        "connect.grpc.binding.port": port,
        "ui.enabled": "true",
        "ui.port": ui_port,
        "sql.shuffle.partitions": 2,
        "dynamicAllocation.enabled": "true",
        "dynamicAllocation.shuffleTracking.enabled": "true",
        "dynamicAllocation.initialExecutors": 2,
        "dynamicAllocation.executorIdleTimeout": "1h",
    }
    command = [SPARK_SUBMIT, "--master", CLUSTER, "--class", _SERVER_CLASS]
    command += ["--properties-file", ROOT / "conf" / "spark-local.conf"]
    for name, value in settings.items():
        command += ["--conf", f"spark.{name}={value}"]
    with (directory / "server.log").open("w") as log:
        process = subprocess.Popen(
            [*command, "spark-internal"],
            env=get_spark_environment(),
            cwd=directory,
            stdout=log,
            stderr=log,
        )
    try:
        wait_until(lambda: _is_listening(port), process, timeout_seconds=600)
        yield ConnectServer(port, ui_port, process)
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            server = psutil.Process(process.pid)
            for member in [server, *server.children(recursive=True)]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    member.kill()
        process.wait()
