"""A real HDFS and YARN on loopback, from Hadoop's own test cluster."""

import contextlib
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import ROOT

#: The cluster, and the libraries that its classes refer to.
ARTIFACTS = (
    "org.apache.hadoop:hadoop-client-minicluster:3.5.0",
    "org.junit.jupiter:junit-jupiter-api:6.0.0",
    "org.opentest4j:opentest4j:1.3.0",
    "org.bouncycastle:bcprov-jdk18on:1.87",
    "org.bouncycastle:bcpkix-jdk18on:1.87",
    "org.bouncycastle:bcutil-jdk18on:1.87",
    "org.mockito:mockito-core:5.20.0",
)
SETTINGS = {
    "yarn.nodemanager.bind-host": "127.0.0.1",
    "yarn.resourcemanager.bind-host": "127.0.0.1",
    "yarn.nodemanager.vmem-check-enabled": "false",
    "yarn.nodemanager.pmem-check-enabled": "false",
    "yarn.nodemanager.disk-health-checker.enable": "false",
    "yarn.minicluster.yarn.nodemanager.resource.memory-mb": "8192",
    "yarn.resourcemanager.am.max-attempts": "1",
    "yarn.scheduler.capacity.root.queues": "default",
    "yarn.scheduler.capacity.root.default.capacity": "100",
    "yarn.scheduler.capacity.maximum-am-resource-percent": "1",
}


def find_jars():
    """Return the class path of the cluster. Maven fetches what pyspark does not have."""
    import pyspark

    directory = ROOT / ".tools" / "hadoop"
    if not shutil.which("mvn"):
        pytest.skip("needs Maven, to fetch Hadoop's test cluster")
    for artifact in ARTIFACTS:
        _, name, version = artifact.split(":")
        if not (directory / f"{name}-{version}.jar").exists():
            arguments = [f"-Dartifact={artifact}", f"-DoutputDirectory={directory}"]
            subprocess.run(["mvn", "-q", "-B", "dependency:copy", *arguments], check=True)
    return f"{Path(pyspark.__file__).parent}/jars/*:{directory}/*"


@contextlib.contextmanager
def run_hadoop(directory):
    """Start the cluster. Yield its `HADOOP_CONF_DIR` and the URL of its HDFS."""
    from py4j.java_gateway import JavaGateway

    gateway = JavaGateway.launch_gateway(
        classpath=find_jars(),
        javaopts=["-XX:TieredStopAtLevel=1", f"-Dtest.build.data={directory}"],
        die_on_exit=True,
        cwd=directory,
        enable_auth=True,
        redirect_stdout=(log := (directory / "hadoop.log").open("w")),
        redirect_stderr=log,
    )
    hadoop = gateway.jvm.org.apache.hadoop
    with contextlib.ExitStack() as stack:
        stack.callback(gateway.java_process.kill)
        stack.callback(gateway.shutdown)
        configuration = hadoop.yarn.conf.YarnConfiguration()
        for name, value in SETTINGS.items():
            configuration.set(name, value)
        hdfs = hadoop.hdfs.MiniDFSCluster.Builder(configuration).build()
        yarn = hadoop.yarn.server.MiniYARNCluster("test", 1, 1, 1)
        yarn.init(configuration)
        yarn.start()
        stack.callback(yarn.stop)
        # It names a class of the test cluster, which Spark's containers do not have.
        yarn.getConfig().unset("net.topology.node.switch.mapping.impl")
        configuration_directory = directory / "conf"
        configuration_directory.mkdir()
        writer = gateway.jvm.java.io.FileWriter(str(configuration_directory / "core-site.xml"))
        yarn.getConfig().writeXml(writer)
        writer.close()
        # A service's own defaults would override core-site.xml.
        for name in ("hdfs-site.xml", "yarn-site.xml"):
            shutil.copy(configuration_directory / "core-site.xml", configuration_directory / name)
        yield configuration_directory, hdfs.getURI().toString()
