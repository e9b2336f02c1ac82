"""A standalone Spark cluster in network namespaces, with a delay or a rate limit between them.

For a delay, the namespaces are joined by TUN devices and a relay in this process, since `tc netem`
needs a kernel module that containers often lack. For a rate limit, they are joined by a bridge.
"""

import contextlib
import fcntl
import os
import select
import struct
import subprocess
import threading
import time
from collections import deque

import psutil
import pytest

from tests.support import SPARK_SUBMIT, get_spark_environment

_TUNSETIFF, _TUN_WITHOUT_HEADER = 0x400454CA, 0x1001
_HOST_COUNT = 3


def _get_address(host):
    return f"10.77.0.{host + 1}"


def _get_namespace(host):
    return f"lw{os.getpid()}n{host}"


class Cluster:
    url = f"spark://{_get_address(0)}:7077"

    def __init__(self, directory, stack, host_count=_HOST_COUNT):
        self._directory, self._stack = directory, stack
        spark_class, package = SPARK_SUBMIT.with_name("spark-class"), "org.apache.spark.deploy"
        self.start_process(0, [spark_class, f"{package}.master.Master"])
        worker = [spark_class, f"{package}.worker.Worker", "--cores", "1", "--memory", "1g"]
        self.workers = [
            self.start_process(host, [*worker, "--work-dir", directory / str(host), self.url])
            for host in range(1, host_count)
        ]

    def start_process(self, host, command_line):
        environment = dict.fromkeys(("SPARK_LOCAL_IP", "SPARK_LOCAL_HOSTNAME"), _get_address(host))
        environment["SPARK_DAEMON_JAVA_OPTS"] = "-XX:TieredStopAtLevel=1"
        namespace_command = ["ip", "netns", "exec", _get_namespace(host), *command_line]
        process = subprocess.Popen(
            namespace_command, env=get_spark_environment() | environment, cwd=self._directory
        )
        self._stack.callback(_kill_process_tree, process)
        return process


def _kill_process_tree(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        for child in psutil.Process(process.pid).children(recursive=True):
            child.kill()
    process.kill()
    process.wait()


def _run_ip(command_line):
    subprocess.run(["ip", *command_line.split()], check=True, capture_output=True)


def _create_namespace(host, stack):
    name = _get_namespace(host)
    _run_ip(f"netns add {name}")
    stack.callback(_run_ip, f"netns delete {name}")
    _run_ip(f"-n {name} link set lo up")
    return name


def _create_tun_device(host, stack):
    name = _create_namespace(host, stack)
    device = os.open("/dev/net/tun", os.O_RDWR)
    stack.callback(os.close, device)
    fcntl.ioctl(device, _TUNSETIFF, struct.pack("16sH", name.encode(), _TUN_WITHOUT_HEADER))
    _run_ip(f"link set {name} netns {name}")
    _run_ip(f"-n {name} address add {_get_address(host)}/24 dev {name}")
    _run_ip(f"-n {name} link set {name} up mtu 60000")
    return device


def _relay_packets(devices, delay_seconds, stop_event):
    queued_packets = deque()
    while not stop_event.is_set():
        timeout_seconds = max(0, queued_packets[0][0] - time.monotonic()) if queued_packets else 0.1
        for device in select.select(devices, [], [], timeout_seconds)[0]:
            queued_packets.append((time.monotonic() + delay_seconds, os.read(device, 1 << 16)))
        while queued_packets and queued_packets[0][0] <= time.monotonic():
            _, packet = queued_packets.popleft()
            # The last byte of an IPv4 destination identifies the host.
            if packet[0] >> 4 == 4 and 1 <= packet[19] <= len(devices):
                os.write(devices[packet[19] - 1], packet)


@contextlib.contextmanager
def start_standalone_cluster(directory, delay_seconds):
    directory.mkdir()
    with contextlib.ExitStack() as stack:
        try:
            devices = [_create_tun_device(host, stack) for host in range(_HOST_COUNT)]
        except (OSError, subprocess.CalledProcessError) as error:
            pytest.skip(f"network namespaces need Linux, root and iproute2: {error}")
        stop_event = threading.Event()
        relay = threading.Thread(target=_relay_packets, args=(devices, delay_seconds, stop_event))
        relay.start()
        stack.callback(relay.join)
        stack.callback(stop_event.set)
        yield Cluster(directory, stack)


@contextlib.contextmanager
def start_bridged_cluster(directory, worker_count):
    """Yield a cluster, and the namespace of its switch, whose device `port<i>` leads to host i."""
    directory.mkdir()
    with contextlib.ExitStack() as stack:
        switch = _create_namespace("switch", stack)
        _run_ip(f"-n {switch} link add name bridge0 up type bridge")
        for host in range(worker_count + 1):
            name = _create_namespace(host, stack)
            peer = f"peer name eth0 netns {name}"
            _run_ip(f"-n {switch} link add name port{host} up master bridge0 type veth {peer}")
            _run_ip(f"-n {name} address add {_get_address(host)}/24 dev eth0")
            _run_ip(f"-n {name} link set eth0 up")
        yield Cluster(directory, stack, worker_count + 1), switch


def limit_link_rate(switch, host, bits_per_second):
    """Limit what `host` sends and receives, with a token bucket at each end of its link."""
    queue = f"root tbf rate {bits_per_second:.0f} burst 256k latency 100ms"
    for name, device in ((switch, f"port{host}"), (switch.replace("switch", str(host)), "eth0")):
        _run_ip(f"netns exec {name} tc qdisc replace dev {device} {queue}")
